"""A state that release 0.1.0 left in the middle of things opens whole.

In `format-1-busy`, InfluxDB refused the output of 6 May and was down from 7 to 10 May. One series is held by a
rollback, the other has a retune ready, and each has an open request.
"""

import gzip
import json
import math
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nilometerd.connectors.influx import points
from nilometerd.connectors.influx.format_1 import read_lines
from nilometerd.records import Changes, Event, PeriodReading
from nilometerd.state import checkpoints, migrations, outbox, requests, versions
from nilometerd.state import database as state
from nilometerd.state.repair import examine
from tests.support.daemon import FLOW, Site, daily, lines
from tests.support.running import forecasts, once

TOWN = 'north, "old" town'
SERIES = [
    FLOW | {"name": TOWN, "capacity": 560, "retune_every": 3, "unit": "m³"},
    FLOW | {"name": "held", "retune_every": 3},
]
READINGS = daily("2024-05-20", 300)
READINGS["2024-05-07"], READINGS["2024-04-20"] = 900, 9e6
NOW = "2024-05-10 06:00"


@pytest.fixture
def water(influx_server):
    created = influx_server.create_database("water")
    created.write(lines(READINGS["2024-04-01":]))  # The rest has expired, and is in the state alone.
    yield created
    created.drop()


@pytest.fixture
def site(tmp_path, water):
    site = Site(tmp_path, water.settings, SERIES)
    site.state_dir.mkdir()
    released = Path(__file__).with_name("released") / "format-1-busy.db.gz"
    (site.state_dir / state.FILE_NAME).write_bytes(gzip.decompress(released.read_bytes()))
    return site


def select(site, query):
    with closing(sqlite3.connect(site.state_dir / state.FILE_NAME, isolation_level=None)) as db:
        return db.execute(query).fetchall()


def migrate(site):
    state.connect(site.state_dir, create=True).close()


def queued_lines(site):
    rows = select(site, "SELECT lines FROM outbox WHERE issue IS NULL")
    return [line for (packed,) in rows for line in zlib.decompress(packed).splitlines()]


def test_every_queued_line_is_written_to_the_byte(site):
    before = queued_lines(site)
    assert {line.partition(b",")[0].decode() for line in before} == {
        *(points.FORECAST, points.READING, points.EVENT, points.IMPORTANCE)
    }
    issues = {number for (number,) in select(site, "SELECT issue FROM outbox WHERE issue NOT NULL")}
    migrate(site)
    with site.stored() as (db, _):
        records = {number: outbox.record(db, number) for (number,) in select(site, "SELECT id FROM outbox")}
        unrefused = [records[number] for number, _ in outbox.waiting(db)]
    waiting = [record for record in unrefused if not isinstance(record, Changes)]
    assert {record.issue.id for record in waiting} == issues
    converted = [record for record in records.values() if record not in waiting]
    assert sorted(line for record in converted for line in points.render(record)) == sorted(set(before))
    assert not examine(site.state_dir)


def test_the_hold_the_requests_and_the_output_all_come_through(site, water, influx_server, caplog):
    twin = influx_server.create_database("twin")
    with twin.client() as influx:
        influx.write("twin", b"\n".join(queued_lines(site)), precision="ns")
    issued = {name: site.issues(name) for name in (TOWN, "held")}
    assert once(site, NOW) == []
    for measurement in (points.FORECAST, points.READING, points.EVENT, points.IMPORTANCE):
        expected, found = (one.query(f"SELECT * FROM {measurement}") for one in (twin, water))
        assert expected and all(any(point.items() <= other.items() for other in found) for point in expected)
    twin.drop()

    delivered = forecasts(water)
    for name, before in issued.items():
        assert site.issues(name)[: len(before)] == before
        for issue in before[-4:]:
            assert delivered[name, issue.origin * 86_400, 1, 0]["forecast"] == issue.leads["forecast"][0]
    with site.stored("held") as (db, row):
        assert checkpoints.load(db, row, 0).history.window.values.tolist() == READINGS[:"2024-05-09"].tolist()
        assert [version.trigger for version in versions.of(db, row)] == ["rollback", "schedule", "first"]
        forced, held = (requests.get(db, number).items[0] for number in (2, 3))
        assert row.summary.held and "a rollback holds the settings" in held.outcome
        assert (forced.state, held.state) == ("done", "done")
    assert select(site, "PRAGMA user_version") == [(state.FORMAT,)]
    assert "damaged" not in caplog.text


def test_the_old_format_can_be_looked_at_and_backed_up_as_it_is(site):
    before = (site.state_dir / state.FILE_NAME).read_bytes()
    assert [row["held"] for row in site.status()["series"] if row["series_id"] == "held"] == [True]
    assert len(json.loads(site.command("models", "held", "--json").stdout)["versions"]) == 3
    assert ",900.0," in site.command("export", "--lead", 1).stdout
    site.command("backup", site.folder / "copy.db")
    assert (site.state_dir / state.FILE_NAME).read_bytes() == before


def test_a_migration_that_is_cut_short_changes_nothing(site, monkeypatch):
    before = queued_lines(site)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(migrations.outbox, "remove", lambda *_: 1 / 0)
        migrate(site)
    assert (queued_lines(site), select(site, "PRAGMA user_version")) == (before, [(1,)])
    assert once(site, NOW) == []


def test_a_damaged_row_of_the_old_outbox_costs_no_more_than_itself(site, water):
    select(site, "UPDATE outbox SET lines = x'00ff' WHERE id = 3")
    assert examine(site.state_dir)
    assert once(site, NOW) == []
    assert site.series("held").summary.held and len(forecasts(water)) >= 10 * 7


texts, numbers = st.text(st.characters(codec="utf-8"), min_size=1), st.floats(allow_infinity=False)
times_s = st.integers(-(4 * 10**9), 4 * 10**9)
readings = st.builds(
    PeriodReading,
    times_s,
    numbers,
    numbers,
    texts | st.just(""),
    st.lists(numbers, max_size=5),
    numbers,
    numbers,
)
events = st.builds(Event, times_s, st.just("unusual"), texts)


@given(
    st.builds(
        Changes,
        texts,
        st.integers(0, 4 * 10**9),
        st.lists(readings, max_size=3),
        st.lists(events, min_size=1, max_size=2),
        st.lists(numbers.filter(math.isfinite), max_size=14),
    )
)
def test_any_lines_are_read_back_into_a_record_that_writes_the_same(changes):
    written = points.render(changes)
    (again,), issues = read_lines(b"\n".join(written))
    assert (points.render(again), again.series_id, issues) == (written, changes.series_id, set())
