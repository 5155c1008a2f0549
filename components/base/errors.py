"""Errors that are the user's to fix, the wording they share, and bugs, which are ours."""

import difflib
import traceback
from collections.abc import Iterable, Sequence


class InputError(Exception):
    """Bad input. The message names the file, the place and the remedy."""


class VideoError(InputError):
    """One video can't be read. A batch reports it and goes on."""

    @staticmethod
    def describe(video: object, error: OSError | InputError) -> str:
        """Returns the line that reports `video`, for an error from reading its file."""
        if isinstance(error, InputError):
            return str(error)
        return f"{video}: {error.strerror or error}. Check the path."


class DamageError(InputError):
    """Something that reelcap stored is no longer as it was written."""


class BugError(Exception):
    """An exception that nothing expected, from another process, with its traceback as text."""


def for_another_process(error: Exception) -> InputError | BugError:
    """Returns the error in a form that can be pickled, and raised again where the command runs."""
    if isinstance(error, InputError | BugError):
        return error
    lines = "".join(traceback.format_exception(error))
    return BugError(f"a worker failed, through no fault of the input:\n{lines}")


def suggest(wrong: str, known: Iterable[str]) -> str:
    """Returns a sentence that offers the nearest known name, or all of them."""
    names = sorted(known)
    nearest = difflib.get_close_matches(wrong, names, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."


def name_some(names: Sequence[str], most: int = 5, between: str = ", ") -> str:
    """Returns the first few names, and how many more there are."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return between.join(names[:most]) + rest
