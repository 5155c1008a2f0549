"""Errors that are the user's to fix, and the wording they share."""

import difflib
from collections.abc import Iterable, Sequence


class InputError(Exception):
    """Bad input. The message names the file, the place and the remedy."""


class VideoError(InputError):
    """One video can't be read. A batch reports it and goes on."""

    @staticmethod
    def describe(video: object, error: Exception) -> str:
        """The line that reports `video`, whatever went wrong with it."""
        if isinstance(error, OSError) and error.strerror:
            return f"{video}: {error.strerror}. Check the path."
        return str(error) if isinstance(error, InputError) else f"{video}: {error!r}"


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or all of them."""
    names = sorted(known)
    nearest = difflib.get_close_matches(wrong, names, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."


def name_some(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
