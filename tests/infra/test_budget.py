import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.errors import InputError
from infra.budget import Pool, Resources, extraction_pools, launcher_pool, training_pool, trial_pool


@given(st.integers(1, 256), st.integers(0, 8), st.integers(0, 2**40), st.integers(1, 999))
def test_extraction_always_fits(cpus, gpus, memory, batches):
    pools = extraction_pools(Resources(cpus, gpus, memory), batches)
    assert all(pool.workers >= 1 for pool in pools)
    assert sum(pool.workers * pool.cpus for pool in pools) <= cpus
    assert sum(pool.workers * pool.gpus for pool in pools) == min(gpus, batches)


def test_more_trainers_than_fit_is_an_error_and_not_a_wait():
    assert training_pool(Resources(8, 0, 0), 2).threads == 4
    with pytest.raises(InputError, match=r"train\.workers=1"):
        training_pool(Resources(8, 1, 0), 2)


@pytest.mark.parametrize(
    ("cpus", "gpus", "trainings", "expected"),
    [
        (2, 0, 12, (2, 1, 0)),
        (16, 0, 2, (2, 8, 0)),
        (64, 0, 99, (10, 6, 0)),  # as many as memory holds
        (16, 2, 12, (6, 2, 0.333)),
        (16, 2, 2, (2, 8, 1)),
        (1, 4, 12, (1, 1, 1)),
    ],
)
def test_trials_share_cores_and_gpus(cpus, gpus, trainings, expected):
    assert trial_pool(Resources(cpus, gpus, 32 * 2**30), trainings, 3) == Pool(*expected)


@pytest.mark.parametrize(("cpus", "gpus", "at_once"), [(2, 0, 1), (64, 0, 2), (128, 4, 2)])
def test_no_more_trials_of_two_workers_start_than_can_all_get_them(cpus, gpus, at_once):
    assert launcher_pool(Resources(cpus, gpus, 2**36), 2) == Pool(at_once, 0)
