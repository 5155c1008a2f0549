"""No command destroys what its user made, or leaves less than there was."""

import json
import shutil
from pathlib import Path

import pytest

import reelcap
from components.base.errors import InputError
from components.model_folder import folder as model_folder
from components.model_folder.folder import copy_model
from infra.stores.outputs import Output
from tests.helpers import TINY_RECIPE, reelcap_json
from tuning.ledger import Trial
from workflows.captioning.video_captioner import VideoCaptioner
from workflows.commands.caption import caption
from workflows.commands.keyframes import keyframes
from workflows.commands.train import train
from workflows.sweeping.report_folder import ReportFolder


@pytest.mark.parametrize("name", ["captions.csv", "a.jsonl", "a.parquet", "a.srt", "a.vtt"])
def test_only_its_own_output_is_replaced_unasked(tiny_model, dataset, name):
    out, video = dataset / name, [dataset / "videos/clip000.mp4"]
    out.write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        caption(tiny_model, video, out)
    assert out.read_text() == "mine"
    caption(tiny_model, video, out, overwrite=True)
    longer = out.read_bytes()
    caption(tiny_model, video, out, ["decode.max_words=1"])
    assert out.read_bytes() != longer
    out.write_bytes(out.read_bytes() + b"my correction")
    with pytest.raises(InputError, match="--overwrite"):
        caption(tiny_model, video, out)


@pytest.mark.parametrize("name", ["film.srt", "film.csv"])
def test_a_typo_empties_nothing(tiny_model, shapes, tmp_path, name):
    caption(tiny_model, [shapes / "videos/clip000.mp4"], out := tmp_path / name)
    before = out.read_bytes()
    for overwrite in (False, True):
        assert "error" in caption(tiny_model, ["flim.mp4"], out, overwrite=overwrite)[0]
        assert out.read_bytes() == before
    caption(tiny_model, ["flim.mp4"], tmp_path / "new.srt")
    assert not (tmp_path / "new.srt").exists()


def test_a_failed_run_never_shortens_a_table(tiny_model, dataset, tmp_path, monkeypatch):
    videos, out = dataset / "videos", tmp_path / "out.csv"
    (videos / "always broken.mp4").write_text("no video")
    caption(tiny_model, [videos], out)
    whole, results = out.read_text(), VideoCaptioner.results

    def interrupted(*arguments):
        yield from list(results(*arguments))[:4]
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(VideoCaptioner, "results", interrupted)
        caption(tiny_model, [videos], out, ["decode.max_words=1"])
    assert out.read_text() == whole
    (videos / "clip003.mp4").write_text("broken since")
    caption(tiny_model, [videos], out)
    assert out.read_text() == whole
    (videos / "clip003.mp4").unlink()
    caption(tiny_model, [videos], out)
    assert len(out.read_text().splitlines()) == len(whole.splitlines()) - 1


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    output = Output(tmp_path / "a.csv", overwrite=False)
    output.path.write_text("mine")
    with pytest.raises(InputError, match="--overwrite"), output.written(None) as draft:
        draft.write_text("ours")
    assert output.path.read_text() == "mine"


def test_a_contact_sheet(shapes, tmp_path):
    videos, sheet = [shapes / f"videos/clip00{n}.mp4" for n in range(2)], tmp_path / "a.png"
    sheet.write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        keyframes(videos, sheet)
    reelcap_json("keyframes", *videos, "--sheet", sheet, "--overwrite")
    both = sheet.read_bytes()
    keyframes([videos[0], "typo.mp4"], sheet)
    assert sheet.read_bytes() == both
    keyframes(videos[:1], sheet)
    assert sheet.read_bytes() != both


def test_a_sweeps_report(tmp_path):
    def report(*names):
        (folder := tmp_path / "-".join(names)).mkdir()
        for name in names:
            (folder / name).write_text(f"{name} of {names}")
        return folder

    out, done, failed = tmp_path / "out", Trial({}, 0, "finished"), Trial({}, 0, "failed")
    assert ReportFolder(out, False).replace(report("table.csv", "plot_a.png"), [done])
    (out / "notes.txt").write_text("mine")
    assert not ReportFolder(out, False).replace(report("table.csv"), [failed])
    assert ReportFolder(out, False).replace(report("table.csv", "plot_b.png"), [done])
    assert {path.name for path in out.iterdir()} == {"table.csv", "plot_b.png", "notes.txt"}
    (out / "table.csv").write_text("mine")
    with pytest.raises(InputError, match=r"table\.csv exists"):
        ReportFolder(out, False)


def test_a_model_is_replaced_whole_and_the_users_files_stay(tiny_model, shapes, tiny_set, tmp_path):
    out = tmp_path / "model"
    train(
        "multi-attention", shapes, tiny_set, "small", None, out, [*TINY_RECIPE, "decode.samples=4"]
    )
    assert (out / "neighbours.json").exists()
    (out / "README.md").write_text("mine")
    copy_model(Path(tiny_model), out)
    assert {p.name for p in out.iterdir()} == {p.name for p in Path(tiny_model).iterdir()} | {
        "README.md"
    }
    (out / "recipe.yaml").write_text("my notes")
    with pytest.raises(InputError, match=r"recipe\.yaml is not as reelcap wrote it"):
        train("multi-attention", shapes, tiny_set, out=out)


def replace_and_fail_everywhere(old, new, out, monkeypatch):
    """Stops the replacement at each of its copies in turn. One whole model must be left."""
    copy_file, left, found = model_folder.copy_file, 0, []

    def failing(*arguments, **options):
        nonlocal left
        if (left := left - 1) < 0:
            raise OSError(28, "No space left on device")
        copy_file(*arguments, **options)

    for copies in range(2 * len(list(new.iterdir()))):
        copy_model(old, out)
        with monkeypatch.context() as patch:
            patch.setattr(model_folder, "copy_file", failing)
            left = copies
            with pytest.raises((InputError, OSError), match="No space"):
                copy_model(new, out)
        model_folder.require_intact(model_folder.whole_model(out))
        found.append(model_folder.weights_digest(out))
    before, after = map(model_folder.weights_digest, (old, new))
    assert found == [before] * (len(found) // 2) + [after] * (len(found) // 2)


def test_a_full_disk_leaves_one_whole_model(tiny_model, released, tmp_path, monkeypatch):
    old, out = Path(released["flagship"]["model"]), tmp_path / "out"
    replace_and_fail_everywhere(old, Path(tiny_model), out, monkeypatch)
    video = released["flagship"]["raw"][0]["video"]
    assert reelcap.load(out).caption(video) == reelcap.load(tiny_model).caption(video)


def test_every_file_of_a_model_is_checked(tiny_model, tmp_path):
    for path in Path(tiny_model).iterdir():
        folder = shutil.copytree(tiny_model, tmp_path / path.name)
        data = bytearray(path.read_bytes())
        data[data.rindex(b"true") if path.name == "model.json" else -2] ^= 1
        (folder / path.name).write_bytes(data)
        with pytest.raises(InputError, match=f"{path.name} is missing, damaged or altered"):
            reelcap.load(folder)
    manifest = json.loads(Path(tiny_model, "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(manifest | {"timestamps": False}))
    with pytest.raises(InputError, match=r"model\.json is missing, damaged or altered"):
        reelcap.load(folder)
