"""What `--out` names for a report that has several forms."""

from collections.abc import Callable, Collection, Mapping
from pathlib import PurePath

from components.base.errors import InputError
from components.io.locations import Location
from infra.stores.outputs import Coverage, Output, Writer, write_together


class ReportFiles:
    """A folder gets every form, and a file the one that its ending names.

    Making this checks that they may be written, so do that before the work.
    """

    def __init__(self, out: Location, names: Collection[str], overwrite: bool) -> None:
        paths = {name: out / name for name in names}
        if out.suffix[1:].isalpha() and not out.is_dir():
            endings = {PurePath(name).suffix: name for name in names}
            if out.suffix.lower() not in endings:
                raise InputError(
                    f"Can't write {out}. Name a folder, or a file that ends in "
                    f"{', '.join(endings)}."
                )
            paths = {endings[out.suffix.lower()]: out}
        self._outputs = {name: Output(path, overwrite) for name, path in paths.items()}

    def write(self, writers: Mapping[str, Writer], coverage: Coverage) -> list[str]:
        """Returns their paths. None is replaced if one holds what this run failed for."""
        own = {output: writers[name] for name, output in self._outputs.items()}
        return [str(output.path) for output in own] if write_together(own, coverage) else []


def text_writer(make_text: Callable[[], str]) -> Writer:
    return lambda path: path.write_text(make_text(), "utf-8", "backslashreplace")
