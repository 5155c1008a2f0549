import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.errors import InputError
from infra.budget import Resources, extraction_pools, training_pool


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
