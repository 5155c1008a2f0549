"""A captioner ready to train: new, or continuing from another."""

from itertools import chain

import torch

from components.base.errors import InputError
from components.data.loaded_clips import LoadedClips
from components.models.captioner import Captioner
from components.models.config import ModelConfig


def build_captioner(
    kind: type[Captioner],
    config: ModelConfig,
    training: LoadedClips,
    seed: int,
    initial: Captioner | None = None,
) -> Captioner:
    sentences = chain(*training.references, training.assets.wording() if training.assets else ())
    tokenizer = kind.make_tokenizer(config, sentences, initial.tokenizer if initial else None)
    torch.manual_seed(seed)
    model = kind(config, initial.widths if initial else training.widths, tokenizer)
    model.prepare(training)
    if len(tokenizer) > (len(initial.tokenizer) if initial else 0):
        model.load_pretrained()
    if initial:
        _inherit(model, initial)
    return model


def _inherit(model: Captioner, initial: Captioner) -> None:
    """Takes over all weights and feature statistics. Only the rows of new words stay as built."""
    weights, given = model.state_dict(), initial.state_dict()
    new_words = len(model.tokenizer) - len(initial.tokenizer)
    for name in weights.keys() | given.keys():
        fits = (
            name in weights and name in given and weights[name].shape[1:] == given[name].shape[1:]
        )
        if fits and weights[name].shape == given[name].shape:
            weights[name].copy_(given[name])
        elif fits and len(weights[name]) == len(model.tokenizer) == len(given[name]) + new_words:
            weights[name][: len(given[name])] = given[name]
        else:
            raise InputError(
                f"The model to start from has another shape ({name}). "
                "With --init, leave its variant and widths as they are."
            )
