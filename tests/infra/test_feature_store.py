from contextlib import closing

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.base.errors import InputError
from components.data.feature_set import Features
from infra.stores import feature_store
from infra.stores.feature_store import ClipKey, StreamStore, read_entries
from infra.stores.parts import PartWriter

KEY = ClipKey("007", "a")
VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)


def read(store, keys):
    index = store.index()
    found = dict(read_entries([index[key] for key in keys]))
    return [found[position].values.tolist() for position in range(len(keys))]


@given(st.lists(st.lists(st.integers(1, 5), min_size=1), min_size=1, max_size=3), st.integers(1, 9))
def test_the_newest_row_of_each_clip_reads_back(tmp_path_factory, parts, width):
    store, random, newest = StreamStore(tmp_path_factory.mktemp("s")), np.random.default_rng(0), {}
    for lengths in parts:
        rows = {
            ClipKey(str(number), ""): Features(random.random((steps, width), np.float32))
            for number, steps in enumerate(lengths)
        }
        store.append(rows)
        newest |= rows
    assert read(store, list(newest)) == [row.values.tolist() for row in newest.values()]


def test_plain_pyarrow_reads_it(tmp_path):
    StreamStore(tmp_path).append({KEY: Features(VALUES, [0.0, 0.5])})
    [row] = pq.read_table(tmp_path).to_pylist()
    assert (row["clip"], row["seconds"], row["features"]) == ("007", [0, 0.5], VALUES.tolist())


def test_a_failed_write_leaves_nothing(tmp_path, monkeypatch):
    def full_disk(table, path, **_):
        path.write_bytes(b"PAR1")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pq, "write_table", full_disk)
    with pytest.raises(InputError, match=r"part-.*No space.*Free some"):
        StreamStore(tmp_path).append({KEY: Features(VALUES)})
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_writer_keeps_its_rows(tmp_path):
    store = StreamStore(tmp_path)
    with pytest.raises(KeyboardInterrupt), closing(PartWriter(store.append)) as writer:  # noqa: PT012
        writer.add(KEY, Features(VALUES))
        raise KeyboardInterrupt
    assert read(store, [KEY]) == [VALUES.tolist()]


def test_a_damaged_or_newer_part_is_named(tmp_path, monkeypatch):
    store = StreamStore(tmp_path)
    store.append({KEY: Features(VALUES)})
    [part] = store.parts()
    with monkeypatch.context() as patch, pytest.raises(InputError, match="format version 4"):  # noqa: PT012
        patch.setattr(feature_store, "READABLE_VERSIONS", range(3, 4))
        StreamStore(tmp_path).index()
    part.write_bytes(part.read_bytes().replace(VALUES.tobytes(), VALUES[::-1].tobytes()))
    with pytest.raises(InputError, match=f"{part.name} is damaged"):
        read(store, [KEY])
