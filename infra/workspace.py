"""Where an unfinished training keeps its checkpoint, so that the same command continues it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from components.errors import InputError
from components.files import read_json, write_json
from infra.home import home


@dataclass(frozen=True)
class Workspace:
    folder: Path

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def model(self) -> Path:
        return self.folder / "model"

    def run_id(self) -> str | None:
        path = self.folder / "run.json"
        return str(read_json(path)) if path.exists() else None

    def keep_run_id(self, run_id: str) -> None:
        write_json(self.folder / "run.json", run_id)


@contextmanager
def workspace(key: str) -> Iterator[Workspace]:
    """Deleted when the block finishes, and kept when it doesn't."""
    folder = home() / "checkpoints" / key
    busy = f"The same training is already running (in {folder}). Wait for it, or change the seed."
    with exclusively(folder / "lock", InputError(busy)):
        yield Workspace(folder)
        shutil.rmtree(folder)


@contextmanager
def exclusively(lock_file: Path, if_taken: InputError) -> Iterator[None]:
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(lock_file).acquire(blocking=False)
    except Timeout:
        raise if_taken from None
    with lock:
        yield
