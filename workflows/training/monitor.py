"""What training reports, turned into a progress bar and MLflow's curves."""

from contextlib import ExitStack
from statistics import fmean

from components.base.progress import Bar, note, progress
from components.training.loop import EpochDone, StepsDone
from infra.tracking.runs import Run
from workflows.training.recording import record_epoch
from workflows.training.training import Event


class Monitor(ExitStack):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run = run
        self._bar: Bar | None = None
        self._steps = 0

    def __call__(self, event: Event) -> None:
        if isinstance(event, StepsDone):
            self._show(event)
        else:
            self._record(event)

    def _show(self, event: StepsDone) -> None:
        if self._bar:
            self._bar.advance(event.steps - self._steps)
        else:
            if event.steps:
                note(f"Continuing from the checkpoint at step {event.steps}")
            self._bar = self.enter_context(progress("Training", event.of, "steps", event.steps))
        self._steps = event.steps

    def _record(self, event: EpochDone) -> None:
        record_epoch(self._run, event)
        cider = f", validation CIDEr {event.validation['CIDEr']:.1f}" if event.validation else ""
        note(f"Epoch {event.epoch}: loss {fmean(event.losses):.3f}{cider}")
