"""A model's gallery: its caption of every scored clip, and what it looked at."""

from collections.abc import Sequence
from typing import Any

import torch

from components.data.batch import Batch
from components.data.clips import Clip
from components.data.loaded_clips import LoadedClips
from components.decoding.neighbours import kept_rows
from components.model_folder.saved_model import SavedModel
from workflows.review.page import Card, clips_page

EXPLAINED_AT_EACH_END = 100  # each costs a pass through the model
_SHOWN_NEIGHBOURS = 3


def gallery_page(
    saved: SavedModel,
    table: Sequence[Clip],
    clips: LoadedClips,
    report: dict[str, Any],
    training: Sequence[Clip] = (),
) -> str:
    """With the clips that it was trained on, a model that keeps neighbours shows the nearest."""
    cards, clips = _cards(table, report), saved.with_muted(clips)
    order = sorted(range(len(cards)), key=lambda row: cards[row].score)
    with torch.inference_mode():
        for row in {*order[:EXPLAINED_AT_EACH_END], *order[-EXPLAINED_AT_EACH_END:]}:
            clip, caption = clips.batch([row]), report["captions"][row]["caption"]
            explanation = _explained(saved, clip, caption) | _neighbours(saved, clip, training)
            cards[row] = cards[row]._replace(explanation=explanation)
    title = f"{saved.recipe.method} on {saved.features.name}"
    return clips_page(title, _summary(report), "CIDEr", cards, rule=saved.features.frames)


def plain_gallery_page(title: str, table: Sequence[Clip], report: dict[str, Any]) -> str:
    """It is for a model that can't say what it looked at."""
    return clips_page(title, _summary(report), "CIDEr", _cards(table, report))


def _cards(table: Sequence[Clip], report: dict[str, Any]) -> list[Card]:
    return [
        Card(clip, [{"caption": row["caption"], "score": row["CIDEr"]}], row["references"])
        for clip, row in zip(table, report["captions"], strict=True)
    ]


def _summary(report: dict[str, Any]) -> str:
    score = "undefined" if (cider := report["scores"]["CIDEr"]) is None else f"{cider:.1f}"
    return f"CIDEr {score} on {report['clips']} {report['split']} clips."


def _explained(saved: SavedModel, clip: Batch, caption: str) -> dict[str, Any]:
    tokenizer = saved.model.tokenizer
    if not (tokens := tokenizer.encode(caption)):
        return {}
    attention, draft, retrieved = saved.model.explain(clip, tokens, saved.recipe.decode)
    matches = [(sentence, f"{weight:.2f}") for sentence, weight in retrieved]
    explanation: dict[str, Any] = {"draft": draft, "retrieved": matches or None}
    if attention:
        weights = torch.cat([part.weights for part in attention.values()], 1).double()
        words = (tokenizer.decode([token]) for token in tokens)
        explanation["attention"] = list(zip(words, weights.round(decimals=3).tolist(), strict=True))
        explanation["streams"] = [
            (name, [round(s, 1) for s in seconds] if seconds else [None] * part.shape[1])
            for name, (part, seconds) in attention.items()
        ]
    return explanation


def _neighbours(saved: SavedModel, clip: Batch, training: Sequence[Clip]) -> dict[str, Any]:
    if not (training and (neighbours := saved.model.neighbours)):
        return {}
    rows = kept_rows(len(training), len(neighbours.keys))
    cosines, places = neighbours.cosines(clip)[0].topk(min(len(rows), _SHOWN_NEIGHBOURS))
    nearest = zip((training[rows[n]] for n in places.tolist()), cosines.tolist(), strict=True)
    return {"neighbours": [(c.captions[0], f"{c.id}, cosine {cos:.2f}") for c, cos in nearest]}
