import math

import flowjump
import pytest
from distributed import Client, LocalCluster


@pytest.fixture
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def check(results, areas):
    expected = [2 - 2 * math.exp(-5 / area) for area in areas]
    assert [result["level"][-1] for result in results] == pytest.approx(expected, abs=1e-4)


def test_each_worker_loads_the_model_once(tank, client):
    areas = range(1, 41)
    check(flowjump.sweep(tank, {"area": areas}, executor=client.get_executor()), areas)
    uses = client.run(lambda: tuple(flowjump._model._unpack.cache_info()[:2])).values()
    assert sum(hits + misses for hits, misses in uses) == 40
    assert max(misses for _, misses in uses) == 1


def test_a_worker_killed_midway_loses_no_run(tank, client):
    def die_at_the_fifth_task():
        import os

        from flowjump import _model

        unpack, calls = _model._unpack, iter(range(4))
        _model._unpack = lambda packed: os._exit(9) if next(calls, None) is None else unpack(packed)

    victim = min(client.nthreads())
    client.run(die_at_the_fifth_task, workers=[victim])
    areas = range(1, 101)
    check(flowjump.sweep(tank, {"area": areas}, executor=client.get_executor()), areas)
    assert victim not in client.nthreads()
