"""Workers that die, pause or look idle, on clusters of real processes."""

import os
import time
from itertools import count, repeat

import dask
import numpy as np
import psutil
import pytest
from clusters import assert_same_model, connected, leaving_nothing
from dask.distributed import Status
from partitions import N, claims, spread, tree, visits
from sklearn.base import clone
from tables import numeric

import csboost as cb
import csboost.dask
from csboost.dask._actor_pool import ActorPool
from csboost.dask._histograms import ClusterHistograms

X, Y = claims()
ADAC2 = cb.AdaC2Classifier(tree(), n_estimators=5)
COSTBOOST = cb.CostBoostClassifier(n_estimators=8)


@pytest.fixture
def cluster():
    """One for each test, since a nanny whose workers keep dying may give up for good."""
    # Only a test pauses these workers.
    with (
        dask.config.set({"distributed.worker.memory.pause": False}),
        connected(memory_limit="3GB") as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    with leaving_nothing(cluster):
        yield cluster
        set_status(cluster, None, Status.running)


def set_status(client, workers, status):
    client.run(lambda dask_worker: setattr(dask_worker, "status", status), workers=workers)
    seen = client.cluster.scheduler.workers
    until(lambda: all(seen[name].status == status for name in workers or seen))


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def kill(client, worker):
    psutil.Process(client.run(os.getpid, workers=[worker])[worker]).kill()


def before_calls(monkeypatch, act):
    """`act` gets the pool before each sending of calls, be it a first one or a replay."""
    send = ActorPool._send

    def preceded(actors, *call):
        act(actors)
        return send(actors, *call)

    monkeypatch.setattr(ActorPool, "_send", preceded)


def kill_once(monkeypatch, client, victims):
    """`victims` has a member's position for some calls' numbers, and is emptied as they die."""

    def act(actors):
        if actors._number in victims:
            kill(client, actors._members[victims.pop(actors._number)].worker)

    before_calls(monkeypatch, act)


def check(estimator, X=X, y=Y, **by_row):
    cuts = np.linspace(0, len(y), 9, dtype=int)
    given = {name: spread(values, cuts) for name, values in ({"X": X, "y": y} | by_row).items()}
    assert_same_model(cb.dask.fit(estimator, **given), clone(estimator).fit(X, y, **by_row), X)


def test_a_worker_killed_while_the_table_is_read_leaves_the_same_model(client, tmp_path):
    def fatal(part):
        if len(part) == 499 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            psutil.Process().kill()
        return part

    X, y = numeric(N)
    found = cb.dask.fit(ADAC2, spread(X).map_blocks(fatal, meta=X[:0]), spread(y))
    assert (tmp_path / "killed").exists()
    assert_same_model(found, clone(ADAC2).fit(X, y), X)


def test_costboost_outlives_the_worker_that_adds_up_and_then_another(client, monkeypatch):
    kill_once(monkeypatch, client, victims := {12: 0, 40: -1})
    X, y, by_row = visits()
    check(cb.CostBoostClassifier(n_estimators=15), X, y, **by_row)
    assert not victims


@pytest.mark.parametrize(
    "by_row", [{}, {"sample_cost": np.linspace(0.7, 1, N)}], ids=["classes", "rows"]
)
def test_a_booster_outlives_a_worker_in_mid_tree(client, monkeypatch, by_row):
    def fatal(source, splits, wanted, parents):
        if parents.min() >= 7 and next(levels) == 2:  # deep in a later tree
            killed.append(kill(client, source._actors._members[-1].worker))
        return histograms(source, splits, wanted, parents)

    histograms, levels, killed = ClusterHistograms.histograms, count(), []
    monkeypatch.setattr(ClusterHistograms, "histograms", fatal)
    check(cb.AdaC2Classifier(tree(max_depth=5), n_estimators=4), **by_row)
    assert killed


def test_survivors_share_the_rows_of_a_worker_that_never_returns(monkeypatch):
    monkeypatch.setattr("csboost.dask._actor_pool._RESTART_TIMEOUT", 0)
    estimator, holders = cb.RealBoostClassifier(tree(), n_estimators=5), []
    with connected(3) as client:
        for nanny in client.cluster.workers.values():
            nanny.process.on_exit = None  # or it would start another
        before_calls(
            monkeypatch, lambda actors: holders.append([m.worker for m in actors._members])
        )
        kill_once(monkeypatch, client, {9: 1})
        check(estimator)
    assert (len(holders[-1]), len(set(holders[-1]))) == (4, 2)


def test_rows_that_have_changed_are_not_rebuilt(client, monkeypatch, tmp_path):
    def act(actors):
        if actors._number == 5 and not (tmp_path / "changed").exists():
            (tmp_path / "changed").touch()
            kill(client, actors._members[0].worker)

    before_calls(monkeypatch, act)
    X, y = numeric(N)
    rows = spread(X).map_blocks(lambda part: part + (tmp_path / "changed").exists(), meta=X[:0])
    with pytest.raises(ValueError, match="changed between two readings"):
        cb.dask.fit(COSTBOOST, rows, spread(y))


@pytest.mark.parametrize("is_memory", [False, True])
def test_a_fault_that_keeps_recurring_names_its_cause(client, monkeypatch, is_memory):
    def act(actors):
        if actors._number < 3:
            return
        (victim,) = (member for member in actors._members if 0 in member.parts)
        if not is_memory:
            return kill(client, victim.worker)
        (nanny,) = (n for n in client.cluster.workers.values() if n.worker_address == victim.worker)
        pid = nanny.pid
        with monkeypatch.context() as patch:
            patch.setattr(nanny.memory_manager, "memory_limit", 1)
            # No longer, or the nanny would kill the next worker as it starts, and give up.
            until(lambda: nanny.memory_manager._last_terminated_pid == pid)
        until(lambda: victim.actor.status != "finished")

    before_calls(monkeypatch, act)
    error, message = (MemoryError, "memory limit") if is_memory else (RuntimeError, "keep dying")
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        pytest.raises(error, match=message),
    ):
        check(COSTBOOST)


def test_an_error_on_any_worker_is_raised_as_it_is(client, monkeypatch):
    def break_rows(dask_worker):
        for actor in dask_worker.state.actors.values():
            del actor._shards[0]._stages

    def act(actors):
        if actors._number == 1:
            client.run(break_rows, workers=[actors._members[-1].worker])

    before_calls(monkeypatch, act)
    with pytest.raises(AttributeError, match="_stages"):
        check(COSTBOOST)


def test_a_broken_connection_is_tried_again_but_not_for_ever(client, monkeypatch):
    async def unreliable(*call):
        result = await ask(*call)  # so the workers have made the call already
        if next(is_broken):
            raise OSError("no route")
        return result

    ask = csboost.dask._actor_pool.ask
    monkeypatch.setattr("csboost.dask._actor_pool.ask", unreliable)
    monkeypatch.setattr("csboost.dask._actor_pool._NOTICE_TIMEOUT", 0)
    is_broken = (number in (1, 9) for number in count())
    check(COSTBOOST)
    is_broken = repeat(True)
    with pytest.raises(ConnectionError, match="none has died: no route"):
        check(COSTBOOST)


def test_a_paused_worker_is_left_out(client):
    set_status(client, [min(client.nthreads())], Status.paused)
    check(COSTBOOST)


def test_a_worker_that_pauses_with_tasks_to_do(client, tmp_path):
    def pause(part):
        if not (tmp_path / "paused").exists():
            (tmp_path / "paused").touch()
            worker = dask.distributed.get_worker()
            worker.loop.add_callback(setattr, worker, "status", Status.paused)
            time.sleep(0.5)
        return part

    X, y = numeric(N)
    found = cb.dask.fit(ADAC2, spread(X).map_blocks(pause, meta=X[:0]), spread(y))
    assert len(client.cluster.scheduler.running) == 1
    assert_same_model(found, clone(ADAC2).fit(X, y), X)


def test_a_worker_that_pauses_as_it_is_given_its_rows(client, monkeypatch):
    def assign(*arguments):
        chosen = assign_workers(*arguments)
        if len(client.cluster.scheduler.running) == 2:
            set_status(client, chosen[:1], Status.paused)
        return chosen

    assign_workers = csboost.dask._actor_pool.assign_workers
    monkeypatch.setattr("csboost.dask._actor_pool.assign_workers", assign)
    monkeypatch.setattr("csboost.dask._actor_pool._RESTART_TIMEOUT", 0)
    check(COSTBOOST)


def test_a_worker_that_pauses_between_rounds_goes_on(client, monkeypatch):
    def act(actors):
        if actors._number == 5:
            set_status(client, [actors._members[0].worker], Status.paused)

    before_calls(monkeypatch, act)
    check(COSTBOOST)


def test_every_worker_paused_is_an_error(client, monkeypatch):
    monkeypatch.setattr("csboost.dask._tasks._TIMEOUT", 0)
    monkeypatch.setattr("csboost.dask._tasks.PAUSE_TIMEOUT", 0)
    set_status(client, None, Status.paused)
    with pytest.raises(MemoryError, match="paused the workers"):
        check(COSTBOOST)


def test_an_adaptive_cluster_with_an_idle_timeout_keeps_its_workers(monkeypatch):
    def act(actors):
        if actors._number == 0:
            client.cluster.scheduler.idle_timeout = 0.5
            client.cluster.adapt(minimum=0, maximum=2, interval="100ms", wait_count=1)
        if actors._number == 5:
            time.sleep(3)
            assert client.nthreads().keys() == workers
            client.cluster.scheduler.idle_timeout = None
            waited.append(True)

    waited = []
    before_calls(monkeypatch, act)
    with connected() as client:
        workers = client.nthreads().keys()
        check(COSTBOOST)
        until(lambda: not client.nthreads())  # and afterwards they may go
    assert waited
