"""What imported features are stored under: an annotation file, and a clip's id in it."""

from contextlib import suppress

from components.base.errors import InputError
from components.data.clips import Clip, Dataset
from components.datasets.layout import find_layout
from components.io.locations import real_path
from infra.stores.feature_store import ClipKey, Entry, StreamStore
from infra.stores.outputs import is_own_output


def imported_key(clip: Clip) -> ClipKey:
    return ClipKey(f"{clip.table}#{clip.id}", "")


def imported_entries(dataset: Dataset, store: StreamStore) -> dict[ClipKey, Entry]:
    """Returns the entries of the dataset's clips, by their `imported_key`.

    reelcap 0.4.0 stored them under the annotations' folder. Such rows serve a table that has had
    nothing imported since, and fill the gaps of one that is the only dataset in its folder.
    """
    index, keys = store.index(), list(map(imported_key, dataset.clips))
    by_table = {key: index[key] for key in keys if key in index}
    folder = real_path(dataset.files[0].parent)
    older = (index.get(ClipKey(f"{folder}#{clip.id}", "")) for clip in dataset.clips)
    by_folder = {key: entry for key, entry in zip(keys, older, strict=True) if entry}
    return by_folder | by_table if by_folder and (not by_table or _is_alone(dataset)) else by_table


def _is_alone(dataset: Dataset) -> bool:
    with suppress(InputError):
        found = find_layout(dataset.files[0].parent, is_own_output).annotations
        return set(found) == set(dataset.files)
    return False
