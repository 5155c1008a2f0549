import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.base.errors import InputError
from infra.ray.budget import (
    Pool,
    Resources,
    extraction_pools,
    is_outgrown,
    launcher_pool,
    training_pool,
    trial_pool,
)

NODES = st.lists(st.integers(1, 64), min_size=1, max_size=6)


def fits(pools, nodes):
    """Whether workers of one size can be placed, none across two nodes."""
    cpus = [pool.cpus for pool in pools if pool.cpus for _ in range(pool.workers)]
    return not cpus or sum(node // max(cpus) for node in nodes) >= len(cpus)


@given(NODES, st.integers(0, 8), st.integers(0, 2**40), st.integers(1, 999), st.booleans())
def test_extraction_always_fits(nodes, gpus, memory, batches, apart):
    pools = extraction_pools(Resources(sum(nodes), gpus, memory, tuple(nodes)), batches, apart)
    assert len(pools) == 1 + (apart or gpus > 0) and all(pool.workers >= 1 for pool in pools)
    assert fits(pools, nodes)
    assert sum(p.workers * p.cpus for p in pools) <= sum(nodes)
    assert sum(pool.workers * pool.gpus for pool in pools) == min(gpus, batches)


@given(NODES, st.data())
def test_no_trainer_or_trial_is_larger_than_a_node(nodes, data):
    resources = Resources(sum(nodes), 0, 2**40, tuple(nodes))
    workers = data.draw(st.integers(1, sum(nodes)))
    for pool in (training_pool(resources, workers), trial_pool(resources, workers, 1)):
        assert pool.cpus >= 1 and fits([pool], nodes)


@pytest.mark.parametrize(
    ("cpus", "gpus", "memory", "grows"),
    [(0, 0, 99, False), (3, 0, 99, False), (4, 0, 99, True), (4, 0, 16, False)],
)
def test_pools_start_again_only_for_much_more(cpus, gpus, memory, grows):
    whole = Resources(8 + cpus, gpus, memory * 2**30)
    assert is_outgrown([Pool(8, 0.5)] * 2, whole, Resources(cpus, gpus, 0), 999) == grows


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


@pytest.mark.parametrize(("cpus", "gpus"), [(4, 2), (32, 8), (96, 8), (6, 8)])
def test_trials_of_two_workers_can_fill_every_gpu(cpus, gpus):
    resources = Resources(cpus, gpus, 2**38)
    at_once, each = launcher_pool(resources, 2).workers, training_pool(resources, 2)
    assert at_once * 2 == gpus and at_once * 2 * each.cpus <= cpus


@pytest.mark.parametrize(("cpus", "gpus", "at_once"), [(2, 0, 1), (64, 0, 2), (128, 4, 2)])
def test_no_more_trials_of_two_workers_start_than_can_all_get_them(cpus, gpus, at_once):
    assert launcher_pool(Resources(cpus, gpus, 2**36), 2) == Pool(at_once, 0)
