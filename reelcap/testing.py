"""The contract that every model keeps, as tests to run on your own.

    from reelcap.testing import CaptionerContract

    class TestMine(CaptionerContract):
        captioner = Mine
        settings = {"width": 16}

Run that file with pytest. The settings are `model` fields: choose a tiny size, without dropout.
"""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from components.data.batch import Batch, CaptionedBatch, Steps
from components.data.feature_set import Features, FeatureSet, Stream
from components.data.loaded_clips import FeatureMemory, LoadedClips, StreamTable
from components.decoding.config import DecodeConfig
from components.decoding.search import beam_search, greedy_search
from components.hardware.devices import autocast
from components.methods.registry import find_method
from components.model_folder.recipe import Recipe
from components.model_folder.saved_model import SavedModel
from components.models.building import build_captioner
from components.models.captioner import Captioner
from components.models.captioning import generate_captions
from components.training.batches import CaptionBatches
from components.training.config import TrainConfig
from components.training.engine import Engine
from components.training.loop import Trainer

CPU = torch.device("cpu")
SENTENCES = (
    "a dog runs",
    "a cat sleeps on the warm floor",
    "two people dance",
    "someone slices a ripe tomato",
    "rain falls",
    "a man's car isn't moving",
)

QUICK = TrainConfig(epochs=3, batch_captions=6, captions_per_clip=2, precision="fp32")
STREAMS = (("image", 12), ("image-2", 3), ("audio", 5))


def make_clips(
    references: Sequence[Sequence[str]] = (),
    widths: Sequence[tuple[str, int]] = (("image", 12),),
    seed: int = 0,
    memory: FeatureMemory | None = None,
    timed: bool = False,
) -> LoadedClips:
    """Returns random clips of 1 to 5 steps, which differ between streams. Some have no audio."""
    references = references or [(sentence,) for sentence in SENTENCES]
    random, streams = np.random.default_rng(seed), {}
    for offset, (name, width) in enumerate(widths):
        clips = []
        for number in range(len(references)):
            length = 0 if name == "audio" and number % 3 == 1 else 1 + (2 * number + offset) % 5
            seconds = sorted(random.uniform(0, 9, length)) if timed else None
            clips.append(Features(random.normal(3, 2, (length, width)).astype(np.float32), seconds))
        streams[name] = StreamTable.from_features(clips, memory or FeatureMemory(CPU))
    return LoadedClips([f"clip{number}" for number in range(len(references))], streams, references)


CLIPS = make_clips(widths=STREAMS, timed=True)


def whole_batch(model: Captioner, clips: LoadedClips = CLIPS) -> CaptionedBatch:
    """Returns all of the clips and their captions as one training batch."""
    batches = CaptionBatches(clips, model.tokenizer, QUICK, QUICK.admits)
    return batches.batch([group for step in batches.epoch([0]) for group in step], CPU)


def first_logits(model: Captioner, batch: Batch) -> Tensor:
    """Returns the logits of each clip's first word."""
    start = torch.full((len(batch.clip_ids),), model.tokenizer.start)
    return model.step(start, model.encode(batch))[0]


class CaptionerContract:
    """Base a test class on this, and set its `captioner` and `settings`."""

    captioner: ClassVar[type[Captioner]]
    settings: ClassVar[Mapping[str, Any]] = {}

    @property
    def method(self) -> str:
        """The model's name in a recipe."""
        return self.captioner.method_name

    def build(self, clips: LoadedClips = CLIPS, initial: Captioner | None = None) -> Captioner:
        """Returns a new model for these clips, which continues from `initial` if there is one."""
        config = find_method(self.method).config(**self.settings)
        return build_captioner(self.captioner, config, clips, 0, initial)

    def build_with_dropout(self, clips: LoadedClips) -> Captioner:
        """Override this to check that dropout is off when the model captions."""
        return self.build(clips)

    def test_it_learns_a_tiny_set_by_heart(self) -> None:
        config = replace(QUICK, epochs=200, learning_rate=0.01)
        trained = Trainer(self.build(), CLIPS, None, config, seed=0).run().model
        for beam in (1, 3):
            captions = tuple(
                generate_captions(trained, CLIPS, replace(trained.greedy(), beam=beam))
            )
            assert captions == SENTENCES, f"with a beam of {beam}, it says {captions}"

    def test_steps_equal_the_teacher_forced_pass(self) -> None:
        batch = whole_batch(model := self.build().eval())
        tokens, lengths, clip_rows = batch.captions
        state, stepped = model.encode(batch).select(clip_rows), []
        for position in range(int(lengths.max())):
            logits, state = model.step(tokens[:, position], state)
            stepped.append(logits[position < lengths])
        forced = model.teacher_forced(model.encode(batch), batch.captions)
        torch.testing.assert_close(torch.cat(stepped), forced, atol=1e-4, rtol=1e-4)

    def test_padding_and_batch_mates_change_nothing(self) -> None:
        for timed in (True, False):
            clips = make_clips(widths=STREAMS, timed=timed)
            model, batch = self.build_with_dropout(clips).eval(), clips.batch(range(len(clips)))
            spoiled = {name: _with_odd_padding(steps) for name, steps in batch.streams.items()}
            with torch.inference_mode():
                together = first_logits(model, Batch(batch.clip_ids, spoiled))
                alone = [first_logits(model, clips.batch([n])) for n in range(len(clips))]
            torch.testing.assert_close(together, torch.cat(alone), atol=1e-4, rtol=1e-4)

    def test_a_beam_of_one_equals_greedy(self) -> None:
        model, batch = self.build().eval(), CLIPS.batch(range(len(CLIPS)))
        with torch.inference_mode():
            beam, greedy = (
                search(model, model.encode(batch), len(CLIPS), DecodeConfig(max_words=6))
                for search in (beam_search, greedy_search)
            )
        assert beam == greedy, "the state's select doesn't reorder all of it"

    def test_every_parameter_gets_a_gradient(self) -> None:
        for bf16 in (False, True):
            batch = whole_batch(model := self.build())
            Engine(model, QUICK).step([partial(model.loss, batch)], 0.01)  # adapters start at 0
            with autocast(CPU, bf16):
                loss = model.loss(batch)
            torch.autograd.backward(loss)
            gradients = {name: p.grad for name, p in model.named_parameters() if p.requires_grad}
            for name, gradient in gradients.items():
                assert gradient is not None and gradient.any(), f"{name} gets no gradient"
                assert gradient.isfinite().all(), f"the gradient of {name} is not finite"

    def test_one_clip_of_one_frame_trains(self) -> None:
        model = self.build(lone := make_clips([("rain",)]))
        assert model.loss(whole_batch(model, lone)).isfinite()

    def test_a_clip_that_lacks_the_only_stream_still_gets_a_caption(self) -> None:
        model = self.build(heard := make_clips(widths=(("audio", 5),), timed=True))
        torch.autograd.backward(model.loss(whole_batch(model, heard)))
        assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)
        with torch.inference_mode():
            assert first_logits(model.eval(), heard.batch([1])).isfinite().all()

    def test_a_saved_model_is_the_same_model(self) -> None:
        model, batch = self.build().eval(), CLIPS.batch(range(len(CLIPS)))
        features = FeatureSet("set", {stream: Stream() for stream in CLIPS.streams}, imported=True)
        decode = find_method(self.method).decode(max_words=5)
        recipe = Recipe(self.method, "set", model=model.config, decode=decode)
        saved = SavedModel(model, recipe, features)
        with tempfile.TemporaryDirectory() as folder:
            saved.save(Path(folder))
            loaded = SavedModel.load(Path(folder), CPU)
        assert (loaded.recipe, loaded.features) == (recipe, features)
        assert torch.equal(first_logits(loaded.model, batch), first_logits(model, batch))
        assert list(loaded.captions(CLIPS)) == list(saved.captions(CLIPS))

    def test_fine_tuning_keeps_the_weights_and_learns_new_words(self) -> None:
        other = make_clips([("a zebra runs",), ("rain falls",)], STREAMS, seed=5, timed=True)
        model = self.build(other, initial := self.build())
        tokenizer, weights = model.tokenizer, model.state_dict()
        assert tokenizer.encode(SENTENCES[1]) == initial.tokenizer.encode(SENTENCES[1])
        assert tokenizer.decode(tokenizer.encode("zebra")) == "zebra"
        for name, given in initial.state_dict().items():
            kept = weights[name][: len(given)] if given.dim() else weights[name]
            assert torch.equal(kept, given), f"{name} is not taken over"


def _with_odd_padding(steps: Steps) -> Steps:
    padding = ~steps.mask()
    seconds = None if steps.seconds is None else steps.seconds.masked_fill(padding, 4.5)
    return Steps(steps.values.masked_fill(padding[..., None], 99), steps.lengths, seconds)
