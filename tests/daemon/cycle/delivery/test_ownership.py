"""One writer to an output, and an output that loses what was written."""

import shutil
from datetime import timedelta

import pandas as pd
import pytest

from nilometerd.cycle.deliver import Delivery
from nilometerd.cycle.ownership import OutputTakenError, writer_for
from tests.support.daemon import Site, daily, lines, today
from tests.support.running import QUICK, Clock, Daemon, forecasts, once, worker

NOW = pd.Timestamp("2024-05-10 03:00")
READINGS = daily("2024-05-20")


@pytest.fixture
def output(influx_server, database):
    database.write(lines(READINGS))
    yield (made := influx_server.create_database(f"{database.name}_out"))
    made.drop()


@pytest.fixture
def sites(tmp_path, database, output):
    settings = database.settings | {"output_database": output.name}
    return [Site(tmp_path / name, settings, [QUICK]) for name in ("first", "second")]


def later(**span):
    return NOW + timedelta(**span)


def test_a_second_daemon_refuses_and_names_the_first(sites, database, output):
    first, second = sites
    database.write(lines(daily(today() - timedelta(days=1))))
    with Daemon(first, pd.Timestamp.now("UTC")) as daemon:
        daemon.rest()
        before = forecasts(output)
        second.configure(series=[QUICK | {"model": "naive"}])
        for once_only in ([], ["--once"]):
            assert str(first.state_dir) in second.command("run", *once_only, expect=1).stderr
        assert forecasts(output) == before


def test_it_takes_over_once_the_first_is_silent_and_rewrites_nothing(sites, output):
    first, second = sites
    second.configure(series=[QUICK | {"model": "naive"}])
    clock = Clock(NOW)
    with worker(first, clock) as working:
        working.cycle()
        before = forecasts(output)
        with pytest.raises(OutputTakenError, match="first"):
            once(second, later(minutes=59))
        assert once(second, later(minutes=61)) == []
        clock.set(later(minutes=62))
        with pytest.raises(OutputTakenError, match="second"):
            working.cycle()
    assert before.items() < forecasts(output).items()


def test_a_copied_state_takes_over_at_once_and_the_original_stays_out(sites):
    first, second = sites
    once(first, NOW)
    shutil.copytree(first.state_dir, second.state_dir)
    clock = Clock(later(minutes=1))
    with worker(first, clock) as working:
        working.cycle()
        assert once(second, later(seconds=30)) == []
        clock.set(later(minutes=20))
        with pytest.raises(OutputTakenError, match="second"):
            working.cycle()
    with pytest.raises(OutputTakenError, match="second"):
        once(first, later(minutes=21))
    assert once(second, later(minutes=22)) == []


@pytest.mark.parametrize("cloned", [False, True], ids=["its own state", "a clone"])
def test_of_two_machines_with_one_name_and_folder_only_one_writes(sites, monkeypatch, cloned):
    def namesake(*arguments, **options):
        return writer_for(*arguments, **options)._replace(place="scada:/var/lib/nilometer")

    monkeypatch.setattr("nilometerd.cycle.worker.writer_for", namesake)
    first, second = sites
    once(first, NOW)
    if cloned:
        shutil.copytree(first.state_dir, second.state_dir)
    clock = Clock(later(minutes=1))
    with worker(first, clock) as working:
        working.cycle()
        assert once(second, later(minutes=2)) == []
        clock.set(later(minutes=20))
        with pytest.raises(OutputTakenError):
            working.cycle()
    with pytest.raises(OutputTakenError):
        once(first, later(minutes=21))
    assert once(second, later(minutes=22)) == []


def test_a_daemon_is_not_ousted_by_what_it_wrote_ahead_of_time_under_another_name(sites, monkeypatch):
    once(sites[0], later(days=2))
    monkeypatch.setattr("socket.gethostname", lambda: "another container")
    clock = Clock(NOW)
    with worker(sites[0], clock) as working:
        for now in (NOW, later(days=2, minutes=5)):
            clock.set(now)
            working.cycle()
        assert working.undone() == []


def test_a_daemon_whose_cycles_all_fail_does_not_pass_for_alive(sites, output, monkeypatch):
    monkeypatch.setattr("nilometerd.cycle.pipeline.begin", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        once(sites[0], NOW)
    assert [point.get("alive") for point in output.query("SELECT * FROM forecast_daemon")] == [None]


def contents(output):
    readings = """SELECT top(written_at, 1), value, forecast FROM forecast_reading
        WHERE time >= '2024-02-14' AND time < '2025-01-01' GROUP BY time(12h) fill(none)"""
    return (
        forecasts(output),
        [(row["value"], row["forecast"]) for row in output.query(readings)],
        [row["text"] for row in output.query("SELECT text FROM forecast_event")],
        output.query("SELECT last(status) FROM forecast_status")[0]["last"],
        len(output.query("SELECT last(lag_01) FROM forecast_importance")),
    )


@pytest.mark.parametrize("restarted", [False, True])
def test_a_dropped_output_is_refilled(sites, output, influx_server, restarted, caplog):
    site, clock = sites[0], Clock(NOW)
    with worker(site, clock) as working:
        for days in range(5):
            clock.set(later(days=days))
            working.cycle()
        before = contents(output)
        assert "refilled" not in caplog.text
        output.drop()
        influx_server.create_database(output.name)
        clock.set(later(days=4, minutes=16))
        if not restarted:
            working.cycle()
    if restarted:
        assert once(site, later(days=4, minutes=16)) == []
    assert contents(output) == before
    assert caplog.text.count("refilled") == 1


def test_also_one_that_is_made_anew_in_the_middle_of_a_delivery(sites, output, influx_server, monkeypatch):
    def made_anew(*_):
        monkeypatch.undo()
        output.drop()
        influx_server.create_database(output.name)

    clock = Clock(NOW)
    with worker(sites[0], clock) as working:
        working.cycle()
        before = contents(output)
        monkeypatch.setattr(Delivery, "_send_outbox", made_anew)
        clock.set(later(minutes=16))
        working.cycle()
    assert contents(output) == before


def test_an_output_put_back_to_a_backup_gets_what_came_since(sites, output):
    for days in range(5):
        once(sites[0], later(days=days))
    before = contents(output)
    output.query("DELETE FROM forecast_daemon WHERE time > '2024-05-12'")
    output.query("DELETE FROM forecast WHERE time > '2024-05-18'")
    once(sites[0], later(days=4, hours=1))
    assert contents(output) == before


@pytest.mark.parametrize("ahead", [1, 2, 9])
def test_what_was_issued_ahead_of_time_never_hides_a_later_forecast(sites, database, output, ahead):
    database.query("DELETE FROM flow WHERE time >= '2024-05-10'")
    once(sites[0], NOW)
    once(sites[0], later(days=ahead, hours=12))
    for days in range(1, 11):
        database.write(lines(READINGS[: later(days=days - 1)]))
        once(sites[0], later(days=days))
        span = f"time >= '{later(days=days):%Y-%m-%d}' AND time < '{later(days=days + 7):%Y-%m-%d}'"
        query = f'SELECT top(issued_at, 1), data_age, "lead" FROM forecast WHERE {span} GROUP BY time(12h) fill(none)'
        assert [(row["lead"], row["data_age"]) for row in output.query(query)] == [
            (str(n), 0) for n in range(1, 8)
        ]


def test_a_status_written_ahead_of_time_is_superseded_when_its_time_comes(sites, output):
    clock = Clock(later(days=30))
    with worker(sites[0], clock) as working:
        for now in (later(days=30), NOW, later(days=30, minutes=-1), later(days=30, seconds=2)):
            clock.set(now)
            working.cycle()
    assert output.query("SELECT last(status) FROM forecast_status")[0]["time"] == clock()
