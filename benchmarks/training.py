"""python -m benchmarks.captioner

Training and beam search of multi-attention, with random weights and features. It needs only
`components` and PyTorch, and uses a GPU if there is one.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import yaml
from torch.nn.utils.rnn import pad_sequence

from benchmarks.peers.captioner import END, START, PlainCaptioner
from benchmarks.timing import print_header, print_row, seconds
from components.decoding.captioning import generate_captions
from components.decoding.config import DecodeConfig
from components.extractors.feature_set import Features
from components.hardware import best_device
from components.models.captioner import Captioner
from components.models.configs import MultiAttentionConfig
from components.models.multi_attention import MultiAttention
from components.text.vocabulary import Vocabulary
from components.training.clips import ClipSet, Room, StreamTable
from components.training.config import TrainConfig
from components.training.loop import Trainer

RECIPE = Path(__file__).parents[1] / "workflows" / "recipes" / "multi-attention.yaml"
# size: (frames, their width, vocabulary, training steps, clips searched)
SIZES = {"small": (8, 768, 3000, 100, 140), "paper": (30, 4096, 10_000, 5, 16)}
SEARCH = DecodeConfig(beam=5, max_words=9)  # random weights never stop, so both write 9 words
DEVICE = best_device()


def random_clips(count: int, frames: int, width: int, words: int) -> ClipSet:
    """Twenty captions each, with about MSR-VTT's lengths (mean 9.3, deviation 4.2)."""
    random = np.random.default_rng(0)
    lengths = random.gamma(4.9, 1.9, (count, 20)).round().clip(3, 30).astype(int)
    captions = [[" ".join(map(str, random.integers(words, size=n))) for n in ns] for ns in lengths]
    arrays = random.standard_normal((count, frames, width), np.float32)
    table = StreamTable.of([Features(array) for array in arrays], Room(DEVICE))
    return ClipSet([str(number) for number in range(count)], {"image": table}, captions)


def time_training(
    model: Captioner, plain: PlainCaptioner, clips: ClipSet, config: TrainConfig, steps: int
) -> tuple[float, float]:
    """Seconds per step of `config.batch_captions`, each after a step to warm up."""
    Trainer(model, clips, None, replace(config, max_steps=1), 0).run()
    trained = Trainer(model, clips, None, replace(config, max_steps=steps), 0).run()

    frames = clips.batch(range(len(clips))).streams["image"].values
    rows = [
        (clip, torch.tensor([START, *model.tokenizer.encode(caption), END]))
        for clip, captions in enumerate(clips.references)
        for caption in captions
    ]
    kind = torch.optim.AdamW if config.optimizer == "adam" else torch.optim.Adadelta
    optimizer, random = kind(plain.parameters(), config.learning_rate), np.random.default_rng(0)

    def plain_steps(count: int) -> None:
        for _ in range(count):
            chosen = [rows[n] for n in random.choice(len(rows), config.batch_captions)]
            tokens = pad_sequence([row[1] for row in chosen], batch_first=True).to(DEVICE)
            loss = plain.loss(frames[[row[0] for row in chosen]], tokens)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(plain.parameters(), config.clip_norm)
            optimizer.step()
        loss.item()

    plain_steps(1)
    theirs = seconds(lambda: plain_steps(steps)) / steps
    return config.batch_captions / trained.captions_per_second, theirs


def time_search(model: Captioner, plain: PlainCaptioner, clips: ClipSet) -> tuple[float, float]:
    model.tokenizer.never_generated = (*model.tokenizer.never_generated, END)
    frames = clips.batch(range(len(clips))).streams["image"].values
    plain.eval()

    @torch.inference_mode()
    def plain_search() -> None:
        for clip in frames:
            plain.beam_search(clip, SEARCH.beam, SEARCH.max_words).tolist()

    return seconds(lambda: list(generate_captions(model, clips, SEARCH))), seconds(plain_search)


def main() -> None:
    recipe = yaml.safe_load(RECIPE.read_text())
    print_header()
    for size, (frames, width, words, steps, searched) in SIZES.items():
        changes = recipe.get(size, {})
        config = MultiAttentionConfig(**recipe["model"] | changes.get("model", {}))
        train = TrainConfig(**recipe["train"] | changes.get("train", {}))
        vocabulary = Vocabulary().extended(map(str, range(words)), 1)
        model = MultiAttention(config, {"image": width}, vocabulary).to(DEVICE)
        plain = PlainCaptioner(config, width, len(vocabulary)).to(DEVICE)

        clips = random_clips(320, frames, width, words)
        ours, theirs = time_training(model, plain, clips, train, steps)
        work = f"A training step of {train.batch_captions} captions, {size} size"
        print_row(work, ours, "a plain fp32 loop, padded", theirs)
        ours, theirs = time_search(model, plain, random_clips(searched, frames, width, words))
        work = f"Beam 5 over {searched} clips, {size} size"
        print_row(work, ours, "a clip at a time, no cache", theirs)


if __name__ == "__main__":
    main()
