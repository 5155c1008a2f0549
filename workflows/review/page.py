"""One self-contained page of clips with their frames and captions, to sort and filter."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from components.data.clips import Clip
from components.data.frame_rule import FrameRule
from workflows.review.thumbnails import thumbnails

MOST_CLIPS = 5000


class Card(NamedTuple):
    """What a page shows of one clip."""

    clip: Clip
    captions: list[dict[str, Any]]  # with `caption` and `score`, and perhaps `flags` and `note`
    references: Sequence[str] = ()
    explanation: dict[str, Any] | None = None

    @property
    def score(self) -> float:
        return float(min(caption["score"] or 0 for caption in self.captions))


def clips_page(
    title: str,
    summary: str,
    measure: str,
    cards: Sequence[Card],
    sides: Sequence[str] = (),
    rule: FrameRule | None = None,
) -> str:
    """`measure` names the score. With `sides`, each card has a caption from each, side by side."""
    cards = sorted(cards, key=lambda card: card.score)
    if len(cards) > MOST_CLIPS:
        best = MOST_CLIPS // 10
        summary += f" The page shows the worst {MOST_CLIPS - best:,} and the best {best:,}."
        cards = cards[: MOST_CLIPS - best] + cards[-best:]
    frames = thumbnails({card.clip.footage for card in cards if card.clip.footage}, rule)
    shown = [
        {"clip": clip.id, "captions": captions, "references": references}
        | (frames[clip.footage] if clip.footage else {"problem": "There is no video file."})
        | (explanation or {})
        for clip, captions, references, explanation in cards
    ]
    data = {"title": title, "summary": summary, "measure": measure, "sides": sides, "cards": shown}
    script = _text("page.js")
    return Template(_text("page.html")).substitute(
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without a "<", no text can end the element that holds it.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _text(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
