"""Writing to the files that users name, without destroying anything of theirs.

The home keeps a record for the hash of each file that reelcap wrote. So a file counts as
reelcap's wherever it is moved, and stops counting as soon as someone edits it.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from components.base.digest import digest
from components.base.errors import InputError
from components.base.progress import note, note_once
from components.io.files import read_record, sha256_of, write_record
from components.io.locations import Location, location
from components.io.transfer import require_writable_folder, written_atomically
from infra.home import home_name

FORMAT_VERSION = 1

Writer = Callable[[Path], object]  # of a draft


class Coverage(NamedTuple):
    """How much of its work a run did. Each name is of a video or a trial, and may repeat."""

    done: Counter[str]
    failed: frozenset[str]
    is_cut_short: bool  # it was interrupted, or something that it was given doesn't exist

    @classmethod
    def from_videos(
        cls, done: Iterable[Location], failed: Iterable[Location], is_finished: bool = True
    ) -> "Coverage":
        failed = set(failed)
        is_cut_short = not is_finished or not all(video.exists() for video in failed)
        return cls(Counter(map(_name, done)), frozenset(map(_name, failed)), is_cut_short)


def is_own_output(path: Location) -> bool:
    """Returns whether reelcap, with this home, wrote exactly this content."""
    with suppress(OSError):
        return _records().exists() and _record_of(path).exists()
    return False


def remember_sidecar(path: Location) -> None:
    """Makes `is_own_output` true of a caption that was just written beside its video."""
    write_record(_record_of(path), FORMAT_VERSION, {"holds": {}})


class Output:
    """One file. Making this checks that it may be written, so do that before the work."""

    def __init__(self, path: Location, overwrite: bool) -> None:
        self.path, self._overwrite = path, overwrite
        self._record: Location | None = None  # of what this run wrote last
        require_writable_folder(path.parent)
        self._require_free()

    def is_at_risk(self, coverage: Coverage) -> bool:
        """Returns whether the file holds something that the run lacks because it failed."""
        if not (coverage.failed or coverage.is_cut_short) or not self.path.exists():
            return False
        lacks_anything = coverage.is_cut_short or not coverage.done
        try:
            record = read_record(_record_of(self.path), range(1, FORMAT_VERSION + 1), "")
        except InputError:  # the user's own, so there is no telling what it holds
            return lacks_anything
        lost = Counter(record["holds"]) - coverage.done
        return bool(lost if lacks_anything else lost.keys() & coverage.failed)

    def note_kept(self) -> None:
        note(
            f"{self.path} is left as it was, since this run failed for some of what it holds. "
            "Mend that and run again, or write to another file."
        )

    @contextmanager
    def written(self, coverage: Coverage) -> Iterator[Path]:
        """Yields a draft's path. The draft replaces the file if the block finishes."""
        with written_atomically(self.path) as draft:
            yield draft
            self._require_free()  # again, since the work may have taken hours
            record = _record_of(draft)
            is_new = not record.exists()
            try:
                write_record(record, FORMAT_VERSION, {"holds": coverage.done})
            except InputError as error:
                note_once(f"To replace {self.path} later, you will need --overwrite: {error}")
        if record != self._record:
            if self._record:
                self._record.unlink(missing_ok=True)
            self._record = record if is_new else None

    def _require_free(self) -> None:
        if self.path.is_dir():
            raise InputError(f"{self.path} is a folder. Name a file.")
        if self._overwrite or not self.path.exists() or not self.path.stat().st_size:
            return
        if not is_own_output(self.path):
            raise InputError(
                f"{self.path} exists, and is not as reelcap wrote it. "
                "Name another place, or add --overwrite to replace it."
            )


def write_together(writers: Mapping[Output, Writer], coverage: Coverage) -> bool:
    """Returns False, and replaces none, if one of them holds what this run failed for."""
    if at_risk := [output for output in writers if output.is_at_risk(coverage)]:
        at_risk[0].note_kept()
        return False
    for output, write in writers.items():
        with output.written(coverage) as draft:
            write(draft)
    return True


def _records() -> Location:
    return location(home_name()) / "outputs"


def _record_of(path: Location) -> Location:
    # A sidecar's name counts too, since a person may write the same sentence of another video.
    content = sha256_of(path)
    return _records() / f"{digest([path.name, content]) if path.suffix == '.txt' else content}.json"


def _name(video: Location) -> str:
    return video.name.encode(errors="backslashreplace").decode()
