import torch
from hypothesis import given
from hypothesis import strategies as st

from components.data.batch import Steps
from components.layers.joining import join_roles, join_streams, places_in_clip
from reelcap.testing import make_clips


def stream(values, seconds=None, length=None):
    """Of one clip, and one number wide."""
    times = None if seconds is None else torch.tensor([seconds], dtype=torch.float32)
    lengths = torch.tensor([len(values) if length is None else length])
    return Steps(torch.tensor(values, dtype=torch.float32).view(1, -1, 1), lengths, times)


def test_without_timestamps_a_shorter_stream_is_stretched_over_the_longer():
    joined = join_streams({"long": stream([0, 1, 2, 3]), "short": stream([10, 20, 99], length=2)})
    assert joined.values[0].tolist() == [[0, 10], [1, 10], [2, 20], [3, 20]]


def test_each_frame_gets_what_happened_around_its_time():
    streams = {
        "audio": stream([10, 20, 30, 40, 80], [0.5, 2.5, 4.5, 6.5, 8.5]),
        "image": stream([1, 2, 3], [0, 0.2, 9]),  # by position, the second would be mid-clip
        "motion": stream([100, 200], [2.25, 6.75]),
    }
    joined = join_streams(streams)
    assert joined.values[0].tolist() == [[10, 1, 100], [20, 2, 100], [60, 3, 200]]
    assert torch.equal(joined.seconds, streams["image"].seconds)


def test_a_missing_stream_adds_nothing():
    streams = {"audio": stream([7], [0], length=0), "motion": stream([1, 2], [1, 3])}
    assert join_streams(streams).values[0].tolist() == [[0, 1], [0, 2]]


def test_only_the_networks_of_one_role_are_joined():
    roles = join_roles(
        {"image": stream([1]), "audio": stream([3], length=0), "image-2": stream([2])}
    )
    assert roles["image"].values.tolist() == [[[1, 2]]]
    assert (list(roles), roles["audio"].lengths.item()) == (["image", "audio"], 0)


def test_streams_of_different_rates_share_one_clock():
    places = places_in_clip({"image": stream([0, 0], [0, 2]), "audio": stream([0, 0], [2, 6])})
    assert [place.tolist() for place in places.values()] == [[[0, 0.25]], [[0.25, 0.75]]]


@given(st.integers(0, 10_000))
def test_no_step_is_lost_in_joining(seed):
    batch = make_clips(widths=(("image", 1), ("audio", 1)), seed=seed, timed=True).batch(range(6))
    audio = batch.streams["audio"]
    audio.values.requires_grad_()
    joined = join_streams(batch.streams)
    (joined.values * joined.mask()[..., None]).sum().backward()
    assert torch.equal(audio.values.grad[..., 0] > 0, audio.mask())
