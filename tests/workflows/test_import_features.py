import h5py
import numpy as np
import pytest

from components.base.errors import InputError
from infra.stores.feature_catalog import FeatureCatalog
from tests.workflows.test_extract import stored_values
from workflows.commands.import_features import import_features

ARRAYS = {"007": np.ones((2, 3), np.float16), "b": np.arange(3.0)}


def annotate(folder):
    folder.mkdir()
    (folder / "c.csv").write_text("video,caption\n007.mp4,x\nb.mp4,y\nc.mp4,z\n")
    return folder


def save(path, arrays):
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update({f"group/{name}": array for name, array in arrays.items()})
    else:
        path.mkdir()
        for name, array in arrays.items():
            np.save(path / f"{name}.mp4.npy", array)
    return path


@pytest.fixture
def annotations(tmp_path):
    return annotate(tmp_path / "first")


@pytest.mark.parametrize("name", ["f.npz", "f.h5", "folder"])
def test_each_form_imports_without_any_video(annotations, tmp_path, name):
    report = import_features(annotations, save(tmp_path / name, ARRAYS), "mine")
    assert (report["imported"], report["missing_clips"]) == (2, ["c.mp4"])
    values = [array.tolist() for array in stored_values(annotations, "mine")]
    assert values == [[[1, 1, 1], [1, 1, 1]], [[0, 1, 2]]]


def test_datasets_with_the_same_ids_keep_their_own_features(annotations, tmp_path):
    second = annotate(tmp_path / "second")
    import_features(annotations, save(tmp_path / "1.npz", ARRAYS), "mine")
    import_features(second, save(tmp_path / "2.npz", {"007": np.zeros(3)}), "mine")
    assert stored_values(annotations, "mine")[0].all()
    assert not stored_values(second, "mine")[0].any()


def test_streams_can_be_added_but_keep_their_width(annotations, tmp_path):
    wide = save(tmp_path / "2.npz", {"b": np.ones((4, 9))})
    import_features(annotations, save(tmp_path / "1.npz", ARRAYS), "mine")
    with pytest.raises(InputError, match="width is 3"):
        import_features(annotations, wide, "mine")
    import_features(annotations, wide, "mine", "motion")
    assert [row["stream"] for row in FeatureCatalog().summary()] == ["image", "motion"]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.array([1, np.nan, 2]), "entry 'c' holds NaN"),
        (np.ones((2, 2, 3)), r"entry 'c' has shape \(2, 2, 3\)"),
        (np.ones((0, 3)), "entry 'c' has shape"),
        (np.ones(4), "c.mp4 has shape"),
        (np.array([{"a": 1}]), "entry 'c' is not an array of numbers"),
    ],
)
def test_one_bad_array_stores_nothing(annotations, tmp_path, bad, message):
    with pytest.raises(InputError, match=message):
        import_features(annotations, save(tmp_path / "f.npz", ARRAYS | {"c": bad}), "mine")
    assert FeatureCatalog().summary() == []


@pytest.mark.parametrize(
    ("name", "arrays", "message"),
    [
        ("siglip", ARRAYS, "a set that reelcap extracts"),
        ("../up", ARRAYS, "can't name a feature set"),
        ("mine", {"video1": np.ones(3)}, "names no clip"),
    ],
)
def test_refusals(annotations, tmp_path, name, arrays, message):
    with pytest.raises(InputError, match=message):
        import_features(annotations, save(tmp_path / "f.npz", arrays), name)
