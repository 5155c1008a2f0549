"""Where an unfinished training keeps its checkpoint, so that the same command continues it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from components.base.errors import InputError
from components.io.files import read_json, write_json
from components.io.locations import Location
from components.io.transfer import copy_file, remove_folder
from infra.home import home
from infra.locks import exclusively


@dataclass(frozen=True)
class Workspace:
    folder: Location
    first_phase: Location | None = None  # a checkpoint of its end, which other trainings share

    def take_up_first_phase(self) -> None:
        """A training that hasn't begun then starts from where another's first phase ended."""
        if self.first_phase and self.first_phase.exists() and not self.checkpoint.exists():
            copy_file(self.first_phase, self.checkpoint, link=True)

    @property
    def checkpoint(self) -> Location:
        return self.folder / "checkpoint.safetensors"

    @property
    def model(self) -> Location:
        return self.folder / "model"

    @property
    def outcome(self) -> Location:
        """It is written last, so it says that the model is complete."""
        return self.folder / "outcome.json"

    def run_id(self) -> str | None:
        path = self.folder / "run.json"
        with suppress(InputError):  # without it, the training goes on in a new run
            return str(read_json(path))
        return None

    def keep_run_id(self, run_id: str) -> None:
        write_json(self.folder / "run.json", run_id)


@contextmanager
def workspace(key: str) -> Iterator[Workspace]:
    """Yields a workspace that is deleted when the block finishes, and kept when it doesn't."""
    folder = home() / "checkpoints" / key
    busy = f"The same training is already running (in {folder}). Wait for it, or change the seed."
    with exclusively(folder / "lock", InputError(busy)):
        yield Workspace(folder)
        remove_folder(folder)
