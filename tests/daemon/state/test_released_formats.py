"""A state written by each released format opens whole. The files in `released/` are never made again.

Each `format-N` came from `live`, below, run by the release that introduced its format.
From format 3 on, there is an adjustment too.
"""

import gzip
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nilometer.engine.step import step
from nilometerd.config import load
from nilometerd.definition import Definition
from nilometerd.records import Action
from nilometerd.state import checkpoints, events, requests, versions
from nilometerd.state import database as state
from nilometerd.state.repair import examine
from tests.support.daemon import FLOW, Site, daily, lines

RELEASED = Path(__file__).with_name("released")
SERIES = [
    FLOW | {"capacity": 560, "retune_every": 3, "covariates": {"temp": {"measurement": "weather"}}},
    FLOW | {"name": "monthly", "period": "month", "unit": "m3"},
    FLOW | {"name": "study", "model": "lcm-elm", "window": 200},
]
READINGS = daily("2024-05-20", 1100)

every_release = pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("format-?.db.gz")), ids=lambda path: path.name
)


@pytest.fixture
def water(influx_server):
    created = influx_server.create_database("water")
    created.write(lines(daily("2024-05-30", 1110, seed=1, level=20), "weather", "temp"))
    yield created
    created.drop()


def site_in(folder, water):
    return Site(folder, water.settings | {"output_database": "water"}, SERIES, country="IT")


def restored(path, folder, water):
    site = site_in(folder, water)
    site.state_dir.mkdir()
    (site.state_dir / state.FILE_NAME).write_bytes(gzip.decompress(path.read_bytes()))
    return site


def live(site, water):
    water.write(lines(READINGS))
    for day in pd.date_range("2024-05-03 04:00", "2024-05-09 04:00"):
        site.cycle(day)


def test_the_present_format_has_its_file():
    assert (RELEASED / f"format-{state.FORMAT}.db.gz").exists()


KILLED_MIGRATION = """
import os, pathlib, signal, sys
from nilometerd.state import database, migrations
last = migrations.MIGRATIONS[database.FORMAT - 1]
def cut_short(db):
    db.execute("PRAGMA cache_size = 0")  # So that its pages reach the disk.
    last(db)
    os.kill(os.getpid(), signal.SIGKILL)
migrations.MIGRATIONS[database.FORMAT - 1] = cut_short
database.connect(pathlib.Path(sys.argv[1]), create=True)
"""


@every_release
def test_a_migration_keeps_every_issue_even_after_a_kill(path, tmp_path, water):
    site = restored(path, tmp_path, water)

    def contents():
        with site.stored() as (db, row):
            found, meta = state.format_of(db), sorted(db.execute("SELECT * FROM meta"))
            window = checkpoints.load(db, row, 0).history.window.values.tolist()
        return found, meta, window, [site.issues(entry["name"]) for entry in SERIES]

    found, *before = contents()
    if found < state.FORMAT:
        killed = subprocess.run([sys.executable, "-c", KILLED_MIGRATION, site.state_dir])
        assert killed.returncode == -signal.SIGKILL
        assert contents() == (found, *before)
    assert not examine(site.state_dir)
    assert contents() == (state.FORMAT, *before) and all(before[-1])


@every_release
def test_stored_coefficients_mean_what_they_did_or_are_refitted(path, tmp_path, water):
    """If a change to a model fails this, raise COEFFICIENTS_FORMAT."""
    site = restored(path, tmp_path, water)
    config = load(site.path)
    for entry in config.series:
        definition = Definition(config, entry)
        with site.stored(entry.name) as (db, row):
            loaded = checkpoints.load(db, row, 0)
        if loaded.keys.rules == definition.rules_key:
            history = definition.with_holidays(loaded.history.window, loaded.step.origin)
            _, outlook = step(definition.spec, loaded.engine, history, loaded.step.origin)
            stored = site.issues(entry.name)[-1].leads["forecast"]
            assert outlook.numbers[:, 0].tolist() == pytest.approx(stored, rel=1e-5)


@every_release
def test_it_goes_on_where_that_release_left_off(path, tmp_path, water, caplog):
    site = restored(path, tmp_path, water)
    water.write(lines(READINGS["2024-04-01":]))  # The rest has expired, and is in the state alone.
    config = load(site.path)
    with site.stored() as (db, row):
        refits = checkpoints.load(db, row, 0).keys.rules != Definition(config, config.series[0]).rules_key
    assert site.cycle("2024-05-10 04:00") == []
    with site.stored() as (db, row):
        assert checkpoints.load(db, row, 0).history.window.values.tolist() == READINGS[:"2024-05-09"].tolist()
        # Where the upgrade refits the model, the retune that was about to serve is planned again.
        triggers = ["first", "schedule"] if refits else ["first", "schedule", "schedule"]
        assert [version.trigger for version in versions.of(db, row)][::-1] == triggers
        assert not refits or checkpoints.load(db, row, 0).engine.job.trigger == "schedule"
        adjusted = path.name >= "format-3"
        assert [text.endswith(": A fair") for text in row.summary.adjustments] == [True] * adjusted
        assert len(events.between(db, row, 0, 2**40)) == len(triggers) + adjusted
        assert row.summary.scored == 7
        rollback = requests.submit(db, Action("rollback", version=1), [row.id], 0)
    assert site.cycle("2024-05-10 05:00") == []
    with site.stored() as (db, _):
        assert requests.get(db, rollback).state == "done"
    assert sum(issue.of_record for issue in site.issues()) == 8
    assert [site.series(name).summary.model for name in ("demand", "monthly", "study")] == [
        "auto",
        "auto",
        "lcm-elm",
    ]
    assert "damaged" not in caplog.text


@every_release
def test_a_stored_monthly_series_gains_the_days_that_its_source_still_has(path, tmp_path, water):
    site = restored(path, tmp_path, water)
    water.write(lines(READINGS["2022":]))
    assert site.cycle("2024-05-10 04:00") == []
    with site.stored("monthly") as (db, row):
        window = checkpoints.load(db, row, 0).history.window
    np.testing.assert_allclose(window.values, READINGS["2021-06":"2024-04"].resample("MS").sum())
    lost = 7 if path.name < "format-3" else 0  # Since then, the state has kept them.
    assert np.isnan(window.finer).any(axis=1).tolist() == [True] * lost + [False] * (35 - lost)
