"""The settings that suit a dataset: 50 captions need other ones than 12,000."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import median

from components.data.clips import Clip
from components.prompting.styles import STYLES
from components.settings.trees import Tree, merge
from components.text.tokens import word_count

_ENOUGH_CAPTIONS, _MOST_EPOCHS = 600, 3  # a smaller set is gone over again
_MOST_WORDS_OF_A_SHORT_CAPTION = 20
_MANY_CLIPS, _MANY_CAPTIONS_PER_CLIP = 200, 4


def defaults_for(clips: Sequence[Clip]) -> Tree:
    lengths = [word_count(caption) for clip in clips for caption in clip.captions] or [1]
    # Other languages take more tokens a word than English does.
    most_bytes = max((len(text.encode()) for clip in clips for text in clip.captions), default=0)
    tree = {
        "features": "vlm",
        "model": {"neighbours": 0},
        "train": {"epochs": min(_MOST_EPOCHS, math.ceil(_ENOUGH_CAPTIONS / len(lengths)))},
        "decode": {"max_words": min(1024, max(STYLES["short"].max_words, most_bytes // 2))},
    }
    if prompts := Counter(prompt for clip in clips for prompt in clip.prompts if prompt):
        tree = merge(tree, {"model": {"usual_prompt": prompts.most_common(1)[0][0]}})
    # Consensus favours the commonest phrases, which would flatten a long caption.
    if median(lengths) > _MOST_WORDS_OF_A_SHORT_CAPTION:
        return merge(tree, {"model": {"style": "detailed"}})
    tree = merge(tree, {"model": {"neighbours": None}})
    if len(lengths) >= _MANY_CAPTIONS_PER_CLIP * len(clips) and len(clips) >= _MANY_CLIPS:
        many = {"samples": 48, "neighbour_share": 0.6, "novelty_penalty": 0.0}
        apart = {"frames_apart": True}
        return merge(tree, {"features": "vlm-voting", "model": apart, "decode": many})
    # Few captions leave the model's draws scattered, and their own vote less sure.
    few = {"samples": 24, "sample_temperature": 0.45, "neighbour_share": 0.5}
    return merge(tree, {"decode": few})
