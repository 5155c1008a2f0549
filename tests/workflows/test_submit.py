import pytest

from reelcap.submission import for_cluster


@pytest.fixture
def send(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")  # so no look at a bucket succeeds
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")

    def send(*words):
        return for_cluster(list(words))

    return send


def test_paths_become_absolute_and_other_words_stay(send, tmp_path):
    (tmp_path / "work/test").mkdir()
    sent, job_files = send(
        "evaluate", "a" * 32, "test", "--split", "test", "decode.beam=3", "--json"
    )
    clips = tmp_path / "work/test"
    assert sent == ["evaluate", "a" * 32, str(clips), "decode.beam=3", "--split=test", "--json"]
    assert job_files.read == [clips]
    sent, job_files = send("caption", "s3://b/m", "s3://b/v; $(id)", "seed=1", "--out", "c.csv")
    assert sent[1:4] == ["s3://b/m", "s3://b/v; $(id)", "seed=1"]
    assert (job_files.read, job_files.written) == ([], [tmp_path / "work/c.csv"])
    assert send("features", "remove", "siglip")[0] == ["features", "remove", "siglip"]


def test_a_study_travels_with_the_files_that_it_names(send, tmp_path):
    (tmp_path / "work/study.yaml").write_text("grid: {recipe: [../mine.yaml, stacked-lstm]}")
    (tmp_path / "mine.yaml").write_text("model: {word_vectors: glove.txt}  # not my-glove.txt")
    (tmp_path / "work/glove.txt").touch()
    sent, job_files = send("sweep", "study.yaml", "s3://b/clips")
    [recipe] = job_files.files.keys() - {sent[1]}
    assert job_files.files["study.yaml"] == f"grid: {{recipe: [{recipe}, stacked-lstm]}}"
    vectors = tmp_path / "work/glove.txt"
    assert job_files.files[recipe] == f"model: {{word_vectors: {vectors}}}  # not my-glove.txt"
    assert job_files.read == [vectors]
