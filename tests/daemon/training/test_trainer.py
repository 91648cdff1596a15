"""The same training on a thread, on processes and on a real Dask cluster of worker processes."""

import multiprocessing
import os
import signal

import pytest
from distributed import Client

from nilometer.engine.spec import Spec
from nilometer.engine.state import Job
from nilometer.errors import TooFewReadingsError
from nilometer.periods import DAY
from nilometer.window import Window
from nilometerd.state import checkpoints
from nilometerd.training import link
from nilometerd.training.tasks import Task, learn
from nilometerd.training.trainer import MANY, Trainer
from tests.support.clusters import start_cluster
from tests.support.daemon import FLOW, Site, daily, lines
from tests.support.influx import free_port
from tests.support.systems import demand

TASKS = [Task(n, Spec.of(DAY), Window(DAY, 0, demand(300, n)), Job("first", 300), 0, "") for n in range(16)]


def as_bytes(learned):
    return checkpoints._PACKER.pack(learned)


@pytest.fixture(scope="module")
def expected():
    return [as_bytes(learn(task)) for task in TASKS]


@pytest.fixture(scope="module")
def cluster():
    with start_cluster(2) as started:
        yield started


def run(trainer, midway=lambda: None, tasks=TASKS):
    """Each task's outcome, and whether all were handed to processes or the cluster."""
    trainer.prepare(MANY)
    for task in tasks:
        trainer.submit(task)
    away, results = all(running.away for running in trainer.running.values()), []
    while trainer.running:
        results += (fresh := trainer.finished(0.01))
        if fresh and len(fresh) == len(results):
            midway()
    trainer.close()
    outcomes = [result.result for result in sorted(results, key=lambda result: result.task.series)]
    return [outcome if isinstance(outcome, Exception) else as_bytes(outcome) for outcome in outcomes], away


def test_processes_give_the_same_as_the_thread(expected):
    assert run(Trainer(1, None, lambda: None)) == (expected, False)
    assert run(Trainer(2, None, lambda: None)) == (expected, True)


def test_a_killed_process_loses_nothing(expected, caplog):
    others = set(multiprocessing.active_children())
    outcome = run(
        Trainer(2, None, lambda: None), lambda: (set(multiprocessing.active_children()) - others).pop().kill()
    )
    assert outcome == (expected, True)
    assert "training goes on within the daemon" in caplog.text


def test_a_cluster_gives_the_same_and_a_killed_worker_loses_nothing(cluster, expected, caplog):
    with Client(cluster, set_as_default=False) as client:
        victim = min(client.run(os.getpid).values())
    trainer = Trainer(1, cluster.scheduler_address, lambda: None)
    assert run(trainer, lambda: os.kill(victim, signal.SIGKILL)) == (expected, True)
    assert "training is local" not in caplog.text


def test_a_series_without_readings_does_not_discredit_the_cluster(cluster, caplog):
    empty = TASKS[0]._replace(history=Window(DAY, 0, demand(0)))
    (outcome,), _ = run(Trainer(1, cluster.scheduler_address, lambda: None), tasks=[empty])
    assert isinstance(outcome, TooFewReadingsError)
    assert "training is local" not in caplog.text


def test_a_cluster_that_goes_away_midway_loses_nothing(expected, caplog, monkeypatch):
    with start_cluster(1) as doomed:

        def vanish():
            monkeypatch.setattr(link, "PATIENCE_S", 2.0)
            doomed.close()

        assert run(Trainer(1, doomed.scheduler_address, lambda: None), vanish) == (expected, True)
    assert "training is local" in caplog.text


def test_the_daemon_issues_the_same_with_a_cluster_without_one_and_with_one_that_is_down(
    tmp_path, database, cluster
):
    for zone in range(3):
        database.write(lines(daily("2024-05-09", seed=zone), f"flow,zone={zone}"))
    addresses = {"local": None, "up": cluster.scheduler_address, "down": f"tcp://127.0.0.1:{free_port()}"}
    issued = []
    for name, address in addresses.items():
        site = Site(
            tmp_path / name, database.settings, [FLOW | {"group_by": ["zone"]}], dask_scheduler=address
        )
        talk = site.command("run", "--once", "--now", "2024-05-10T01:00").stderr
        assert ("so training is local" in talk) == (name == "down")
        issued.append([site.issues(f"demand/{zone}")[0].leads for zone in range(3)])
    assert issued[0] == issued[1] == issued[2]
