"""LLaVA's, ShareGPT's and OpenAI's conversations, in which each answer is a caption."""

import re
from typing import Any

TURN_KEYS = ("conversations", "conversation", "messages")
_ASKING, _ANSWERING = ("human", "user"), ("gpt", "assistant", "model")
_PLACEHOLDER = re.compile(r"<(?:image|video)>")


def with_answers(record: dict[str, Any], key: str) -> dict[str, Any]:
    """Returns the record with a `prompt` and a `caption` for each answer, in place of its turns."""
    turns, prompt, answers, media = record.get(key), None, [], {}
    for turn in (t for t in turns if isinstance(t, dict)) if isinstance(turns, list) else ():
        speaker = str(turn.get("from") or turn.get("role")).lower()
        said = turn.get("value") or turn.get("content")
        if isinstance(said, list):
            parts = [part for part in said if isinstance(part, dict)]
            for part in (part for part in parts if "video" in str(part.get("type"))):
                media["video"] = _video_in(part)
            said = " ".join(str(part["text"]) for part in parts if part.get("text"))
        if speaker in _ASKING:
            prompt = _PLACEHOLDER.sub("", str(said or "")).strip()
        elif speaker in _ANSWERING:
            answers.append({"prompt": prompt, "caption": said})
    return media | record | {key: answers} if answers else record


def _video_in(part: dict[str, Any]) -> Any:
    named = next(filter(None, map(part.get, ("video", "path", "url", "video_url"))), None)
    named = named.get("url") if isinstance(named, dict) else named
    return named.removeprefix("file://") if isinstance(named, str) else None
