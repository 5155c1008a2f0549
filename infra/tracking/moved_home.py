"""Pointing MLflow's SQLite file at its artifacts again, after their home was moved or copied.

MLflow stores absolute addresses, and has no call that changes them.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from infra.home import home, tracking_uri

_ADDRESSES = {
    "experiments": ("artifact_location",),
    "runs": ("artifact_uri",),
    "logged_models": ("artifact_location",),
    "model_versions": ("source", "storage_location"),
}


def follow_moved_home() -> None:
    uri, folder = tracking_uri(), home()
    database = Path(uri.removeprefix("sqlite:///"))
    if not (uri.startswith("sqlite:///") and isinstance(folder, Path) and database.is_file()):
        return
    artifacts = folder / "artifacts"
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for (root,) in connection.execute("SELECT artifact_location FROM experiments").fetchall():
            if _has_moved(connection, root, database, artifacts):
                _rewrite(connection, root, artifacts)


def _has_moved(connection: sqlite3.Connection, root: str, database: Path, artifacts: Path) -> bool:
    if not root or not root.startswith("file:") or (old := _path(root)).name != artifacts.name:
        return False
    if old.resolve() == artifacts.resolve():
        return False
    if database.parent == artifacts.parent and not old.exists():
        return True
    # The old folder may be a copy's original, or another home that shares this database.
    runs = connection.execute("SELECT artifact_uri FROM runs").fetchall()
    within = (uri.removeprefix(f"{root}/") for (uri,) in runs if uri.startswith(f"{root}/"))
    return any((artifacts / name).exists() for name in within)


def _rewrite(connection: sqlite3.Connection, root: str, artifacts: Path) -> None:
    def moved(address: str | None) -> str | None:
        if address is None or not f"{address}/".startswith(f"{root}/"):
            return address
        new = artifacts.as_uri() + address.removeprefix(root)
        # What is only in the old folder stays there.
        return (
            new
            if address == root or _path(new).exists() or not _path(address).exists()
            else address
        )

    connection.create_function("moved", 1, moved)
    for table, columns in _ADDRESSES.items():
        for column in columns:
            connection.execute(f"UPDATE {table} SET {column} = moved({column})")


def _path(address: str) -> Path:
    return Path(url2pathname(urlparse(address).path))
