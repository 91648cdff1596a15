"""Named events in the daemon and the commands, and previews of other weather."""

import io
import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from nilometer.columns import COLUMNS
from nilometer.errors import ConfigError
from nilometerd import what_if
from nilometerd.config import load
from tests.support import open_meteo
from tests.support.daemon import FLOW, Site, daily, lines, nilometer
from tests.support.open_meteo import OpenMeteoServer
from tests.support.planning import PER_DEGREE, WARMED, run, warmed_zones
from tests.support.running import QUICK, Clock, forecasts, once, worker

FAIRS = ["2023-10-06 to 2023-10-07", "2024-01-16 to 2024-01-17", "2024-05-12 to 2024-05-13"]


def test_the_daemon_forecast_and_backtest_agree_on_a_festival(tmp_path, database):
    readings = daily("2024-05-15", 300)
    for span in FAIRS:
        readings[slice(*span.split(" to "))] *= 1.25
    database.write(lines(readings))
    site = Site(tmp_path, database.settings, [FLOW | {"events": {"fair": FAIRS}}])
    for day in pd.date_range("2024-05-10 04:00", "2024-05-15 04:00"):
        assert once(site, day) == []
        assert site.series().status == "ok"
    issued = np.array([issue.numbers(ahead) for issue in site.issues() for ahead in range(7)])
    run(
        site,
        "backtest",
        "demand",
        "--now",
        "2024-05-16T04:00",
        "--last",
        6,
        "--horizon",
        7,
        "--out",
        tmp_path / "a.csv",
    )
    np.testing.assert_allclose(pd.read_csv(tmp_path / "a.csv")[list(COLUMNS)], issued, rtol=1e-6)

    readings[:"2024-05-09"].to_csv(tmp_path / "demand.csv", index_label="date")
    printed = nilometer("forecast", tmp_path / "demand.csv", "--event", "fair=" + ",".join(FAIRS))
    np.testing.assert_allclose(pd.read_csv(io.StringIO(printed.stdout))[list(COLUMNS)], issued[:7], rtol=1e-6)
    assert "learnt from 2 occasions" in printed.stderr

    point = forecasts(database)["demand", int(pd.Timestamp("2024-05-12").timestamp()), 3, 0]
    assert point["from_event"] / (point["forecast"] - point["from_event"]) == pytest.approx(0.25, abs=0.05)
    assert "learnt from 3 occasions" in site.series().summary.events[0]


def test_a_first_ban_as_a_covariate_is_told_of_and_as_an_event_takes_effect(tmp_path, database):
    ban = pd.Series([0] * 201 + [1] * 6, pd.date_range(end="2024-05-16", periods=207))
    database.write(lines(daily("2024-05-09")) + lines(ban, "rules", "ban") + lines(ban, "plans", "ban"))
    quick = FLOW | {"model": "seasonal-naive"}
    site = Site(
        tmp_path,
        database.settings,
        [quick | {"covariates": {"ban": {"measurement": "rules", "forecast": {"measurement": "plans"}}}}],
    )
    site.cycle("2024-05-10 04:00")
    assert "no effect of ban" in site.series().detail and "`events`" in site.series().detail
    site.configure(series=[quick | {"events": {"ban": {"dates": "2024-05-11 to 2024-08", "percent": -10}}}])
    site.cycle("2024-05-10 05:00")
    first, second = site.issues()
    assert np.divide(second.leads["forecast"], first.leads["forecast"]) == pytest.approx([1, *[0.9] * 6])
    assert site.series().status == "ok"


@pytest.mark.parametrize(
    ("events", "words"),
    [
        (["2024-05-11"], "a name and its dates"),
        ({"fair": "11 May"}, "not a date"),
        ({"fair": {"date": "2024-05-11"}}, "Did you mean dates"),
        ({"fair": {"dates": "2024-05-11", "percent": -100}}, "For a shutdown"),
    ],
)
def test_a_wrong_event_is_explained(tmp_path, events, words):
    with pytest.raises(ConfigError, match=words):
        load(Site(tmp_path, {"url": "http://127.0.0.1:1", "database": "w"}, [FLOW | {"events": events}]).path)


def test_other_weather_is_previewed_for_a_zone_and_for_the_sum(tmp_path, database):
    database.write(warmed_zones("2024-05-09"))
    site = Site(tmp_path, database.settings, [WARMED])
    site.cycle("2024-05-10 04:00")
    stored, found = (site.state_dir / "state.db").read_bytes(), {}
    for name in ("demand/north", "demand/south", "network"):
        both = json.loads(run(site, "what-if", name, "--add", "temperature=5", "--set", "rain=0", "--json"))
        present, found[name] = (
            [lead["forecast"] for lead in both[one]["leads"]] for one in ("present", "preview")
        )
        assert "Where rain has no forecast" in both["remarks"][0]
        assert present == site.issues(name)[-1].leads["forecast"]
        assert np.divide(found[name], present)[:-1] == pytest.approx(1 + 5 * PER_DEGREE, abs=0.03)
    np.testing.assert_allclose(found["network"], np.add(found["demand/north"], found["demand/south"]))
    assert "it guesses" in run(
        site, "what-if", "demand/north", "--set", "temperature=50", "--from", "2024-05-11"
    )
    assert "It has 'temperature', 'rain'" in run(site, "what-if", "network", "--add", "wind=1", expect=1)
    assert "reaches only to" in run(
        site, "adjust", "network", "--from", "2024-07-01", "--add", 1, "--preview"
    )
    assert "+10.0%" in run(site, "adjust", "network", "--from", "2024-05-11", "--percent", 10, "--preview")
    assert (site.state_dir / "state.db").read_bytes() == stored


def column(issue):
    return [lead["forecast"] for lead in issue["leads"]]


def test_a_zones_preview_gives_the_sum_that_the_adjustment_then_does(tmp_path, database, monkeypatch):
    database.write(lines(daily("2024-05-09"), "flow,zone=a") + lines(daily("2024-05-06"), "flow,zone=b"))
    entry = QUICK | {"group_by": "zone", "sum_as": {"name": "network", "capacity": 1050}}
    site, change = Site(tmp_path, database.settings, [entry]), ("--from", "2024-05-11", "--percent", 60)
    site.cycle("2024-05-10 09:00")
    monkeypatch.setattr(what_if, "MOST_ZONES", 1)  # No zone is forecast again for either.
    assert "+60.0%" in run(site, "adjust", "network", *change, "--preview")
    assert "1,050: over 99%, against" in run(site, "adjust", "demand/a", *change, "--preview")
    whole = json.loads(run(site, "adjust", "demand/a", *change, "--preview", "--json"))["sum"]
    run(site, "adjust", "demand/a", *change, "--reason", "Fair")
    for side, issue in zip(("present", "preview"), site.issues("network"), strict=True):
        for name in (*COLUMNS, "capacity_chance"):
            assert [lead[name] for lead in whole[side]["leads"]] == pytest.approx(issue.leads[name])
    monkeypatch.setattr(what_if, "MOST_ADDED", 1)
    assert "Its sum is left out" in run(site, "adjust", "demand/a", *change, "--preview")


def test_newer_weather_is_on_both_sides_of_a_preview_and_is_backed_up(tmp_path, database):
    warmth = (
        open_meteo.truth("2023-04-01", "2024-05-09")["temperature"].resample("D").mean().tz_localize(None)
    )
    for seed, zone in enumerate("ab"):
        database.write(lines(daily("2024-05-09", 400, seed) * (1 + PER_DEGREE * warmth), f"flow,zone={zone}"))
    with OpenMeteoServer(clock := Clock("2024-05-10 04:00")) as server:
        entry = FLOW | {"group_by": "zone", "sum_as": "network", "weather": server.place}
        with worker(site := Site(tmp_path, database.settings, [entry]), clock) as working:
            working.cycle()
            server.warming = 6
            clock.set("2024-05-10 09:00")
            working.cycle()
    both = json.loads(run(site, "what-if", "network", "--add", "temperature=0", "--json"))
    (issued,) = site.issues("network")
    assert column(both["present"]) == column(both["preview"]) != issued.leads["forecast"]
    assert what_if.NEWER in both["remarks"]

    kept = {path: path.read_bytes() for path in site.state_dir.glob("weather/*/*.gz")}
    run(site, "backup", tmp_path / "copy.db")
    shutil.rmtree(site.state_dir / "weather")
    subprocess.run(["tar", "-xf", tmp_path / "copy-weather.tar", "-C", site.state_dir], check=True)
    assert len(kept) == 2 and all(path.read_bytes() == content for path, content in kept.items())


def test_a_months_weather_is_said_to_be_a_predictor(tmp_path, database):
    database.write(lines(daily("2024-04-30", 400), "flow,zone=a"))
    with OpenMeteoServer(Clock("2024-05-10 04:00")) as server:
        entry = QUICK | {"period": "month", "group_by": "zone", "sum_as": "network", "weather": server.place}
        (site := Site(tmp_path, database.settings, [entry])).cycle("2024-05-10 04:00")
    assert "That is a predictor" in run(site, "what-if", "network", "--set", "rain=0", expect=1)
