import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize

from components.data.feature_set import Stream
from components.matching import vector_index
from components.matching.clip_search import ClipSearch
from components.matching.flags import cut_off, duplicate_clips, loops, near_duplicates
from components.matching.frames import ClipFrames
from components.matching.text_encoder import TextEncoder
from tests import networks


def random_frames(counts, seed=0, width=32):
    random = np.random.default_rng(seed)
    clips = [random.normal(size=(1, width)) + random.normal(size=(n, width)) for n in counts]
    rivals = normalize(torch.tensor(random.normal(size=(5, width)), dtype=torch.float32))
    return clips, rivals, ClipFrames(counts, enumerate(clips), rivals)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.integers(0, 99))
def test_a_clips_fit_is_the_plain_formulas_whatever_the_other_clips(counts, seed):
    clips, rivals, frames = random_frames(counts, seed)
    text = normalize(rivals[:1] + rivals[1:2])

    def cosine(clip, vector):
        own = normalize(torch.tensor(clip, dtype=torch.float32))
        return normalize((own @ vector / 0.05).softmax(0) @ own, dim=0) @ vector

    for clip, fit in zip(clips, frames.fits(torch.arange(len(counts)), text), strict=True):
        usual = 0.02 * torch.stack([cosine(clip, r) / 0.02 for r in rivals]).exp().mean().log()
        assert fit.item() == pytest.approx(float(cosine(clip, text[0]) - 0.6 * usual), abs=3e-3)


def test_a_caption_of_another_clip_matches_worse():
    _, _, frames = random_frames([4] * 20)
    clips, texts = torch.arange(20).repeat(2), frames.means()
    matches = frames.fits_of_pairs(clips, torch.cat([texts, texts.roll(1, 0)]))
    assert matches[:20].min() > matches[20:].max()


@pytest.mark.parametrize("most_exact", [10**6, 0], ids=["exact", "coded"])
def test_search_finds_what_scoring_every_clip_would(monkeypatch, most_exact):
    monkeypatch.setattr(vector_index, "MOST_EXACT", most_exact)
    _, _, frames = random_frames([3] * 1500)
    search = ClipSearch(frames, [()] * len(frames))
    for text in frames.means()[:10]:
        expected = frames.fits(torch.arange(len(frames)), text[None])[:, 0].topk(5).indices
        assert [clip for clip, _ in search.best("x", text, 5)] == expected.tolist()


def test_a_rare_word_of_a_caption_decides_between_equal_pictures():
    clips, rivals, _ = random_frames([2])
    frames = ClipFrames([2] * 3, enumerate(clips * 3), rivals)
    search = ClipSearch(frames, [["a man is in the room"], [], ["Zanzibar's beaches"]])
    found = search.best("a beach in zanzibar", frames.means()[0], 9)
    assert [clip for clip, _ in found] == [2, 0, 1]


def test_a_long_text_is_read_to_its_end():
    start = "a dog runs in the rain " * 20
    first, second, alone = TextEncoder(Stream(networks.siglip()))([start, f"{start} zebra", "a"])
    assert np.linalg.norm(alone) == pytest.approx(1) and not np.allclose(first, second, atol=1e-4)


def test_loops_and_cut_off_endings_are_told_from_ordinary_captions():
    looping = [
        "a man and a man and a man and a man",
        "a a a a dog",
        "A dog runs far. A dog runs far.",
    ]
    broken = ["a man is holding a", "she stirs the soup,", "A dog runs. Then it", "他在跑步，"]
    sound = ["a woman talks to her", "he turns it on", "ha ha ha", "Dr. Who walks in", "plan A"]
    assert list(map(loops, looping + sound)) == [True] * 3 + [False] * 5
    assert cut_off(broken + sound) == [True] * 4 + [False] * 5
    assert cut_off(["A dog runs."] * 4 + ["A man is hold"]) == [False] * 4 + [True]


@given(st.lists(st.sets(st.sampled_from("bcdefghjk"), min_size=4), max_size=12))
def test_near_duplicates_are_those_that_comparing_every_pair_finds(sets):
    def are_near(a, b):
        return a != b and len(sets[a] & sets[b]) >= 0.8 * len(sets[a] | sets[b])

    found, rows = near_duplicates([" ".join(words) for words in sets]), range(len(sets))
    assert set(found) == {a for a in rows for b in rows if are_near(a, b)}
    assert all(are_near(*pair) for pair in found.items())


def test_a_copy_of_a_clip_is_found():
    means = random_frames([2] * 6)[2].means()
    assert duplicate_clips(torch.cat([means, means[3:4]])) == {3: 6, 6: 3}
    assert duplicate_clips(means[:1]) == {}
