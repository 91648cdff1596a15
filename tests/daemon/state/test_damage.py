"""A damaged state is set aside, never deleted, and forecasts go on."""

import random
import sqlite3
from contextlib import closing

import pytest

from nilometerd.state import versions
from nilometerd.state.folder import StateError
from tests.support.faults import FaultyProxy
from tests.support.running import forecasts

NOW, LATER = "2024-05-09 01:00", "2024-05-10 01:00"


def execute(site, script):
    with closing(sqlite3.connect(site.state_dir / "state.db")) as db:
        db.executescript(script)


def set_aside(site):
    return [path for path in site.state_dir.glob("state.db.damaged-*") if path.name[-1].isdigit()]


FILE_DAMAGE = {
    "rubbish": lambda data: random.Random(0).randbytes(len(data)),
    "cut short": lambda data: data[: len(data) // 2],
    "zeroed pages": lambda data: data[:8192] + bytes(len(data) - 8192),
    "a column's name": lambda data: data.replace(b"readings_key TEXT", b"readings_kex TEXT", 1),
    "a time zone": lambda data: data.replace(b"dayUTC", b"dayUTA"),
    "no format": lambda data: data[:60] + bytes(4) + data[64:],
    "an unknown layout": lambda data: data[:47] + b"\x44" + data[48:],
}


@pytest.mark.parametrize("damage", FILE_DAMAGE)
def test_a_damaged_file_is_set_aside(site, database, caplog, damage):
    site.cycle(NOW)
    before, path = forecasts(database), site.state_dir / "state.db"
    path.write_bytes(damaged := FILE_DAMAGE[damage](path.read_bytes()))
    assert site.cycle(LATER) == []
    (kept,) = set_aside(site)
    assert damage in ("a column's name", "a time zone") or kept.read_bytes()[100:] == damaged[100:]
    assert kept.name in caplog.text
    assert before.items() < forecasts(database).items()


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE outbox SET changes = x'00ff' WHERE changes IS NOT NULL",
        "UPDATE outbox SET issue = 999 WHERE issue IS NOT NULL",
        "UPDATE issues SET fields = '[['",
        "UPDATE issues SET numbers = x'00'",
        "UPDATE series SET summary = '{\"origin'",
        "UPDATE series SET detail = cast(x'ff' AS TEXT)",
        "UPDATE meta SET value = '{'",
    ],
)
def test_a_damaged_row_costs_no_more_than_itself(site, database, script):
    with FaultyProxy(database.url) as proxy:
        proxy.fail("503", only="/write")
        site.configure(influxdb=site.settings["influxdb"] | {"url": proxy.url})
        site.cycle(NOW)
        proxy.heal()
        execute(site, script)
        assert site.cycle(LATER) == []
    assert len(set_aside(site)) == 1
    assert len(forecasts(database)) in (7, 14)
    with site.stored() as (db, row):
        assert [version.last for version in versions.of(db, row)] == ["2024-05-08"]


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE engines SET state = x'00'",
        "UPDATE fits SET fit = x'00'",
        "DELETE FROM fits",
        "UPDATE windows SET ledger = 'text'",
    ],
)
def test_a_damaged_model_or_window_is_made_again(site, database, script):
    site.cycle(NOW)
    execute(site, script)
    assert site.cycle(LATER) == []
    assert len(forecasts(database)) == 14
    with site.stored() as (db, row):
        assert [version.trigger for version in versions.of(db, row)] == ["first", "first"]


def test_a_fault_in_the_code_is_not_taken_for_damage(site, monkeypatch):
    site.cycle(NOW)
    monkeypatch.setattr("nilometerd.cycle.worker.Worker.cycle", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        site.cycle(LATER)
    assert set_aside(site) == []


def test_nor_is_an_sqlite_that_is_too_old(site, monkeypatch):
    site.cycle(NOW)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(StateError, match="or later"):
        site.cycle(LATER)
    assert set_aside(site) == []
