"""An hourly meter's state stays small however long it runs."""

import numpy as np
import pandas as pd

from nilometer.columns import COLUMNS
from nilometerd.state import abridging, issues, outbox
from nilometerd.state.database import transaction
from tests.support.daemon import Site
from tests.support.running import once

PARTS = ("recent", "hour", "weekday", "season", "holiday", "weather")


def test_a_meter_with_two_years_of_hours_stays_within_two_megabytes(tmp_path):
    times = pd.date_range(end="2024-06-05T11:00Z", periods=2 * 8800, freq="h", name="time")
    noise = np.random.default_rng(0).normal(0, 1, (5, len(times)))
    daily = np.sin(2 * np.pi * times.hour.to_numpy() / 24)
    table = {"flow": 50 + 20 * daily + noise[0], "temp": 15 + 5 * daily + noise[1], "rain": noise[2].clip(0)}
    table |= {"sun": daily.clip(0) * noise[3] ** 2, "wind": noise[4] ** 2}
    pd.DataFrame(table, times).to_csv(tmp_path / "flow.csv")
    entry = {
        "name": "demand",
        "file": "flow.csv",
        "value": "flow",
        "period": "hour",
        "reading": "rate",
        "horizon": 168,
    }
    entry |= {
        "capacity": 90,
        "minimum": 10,
        "covariates": {name: {} for name in table if name != "flow"},
    }
    site = Site(tmp_path, series=[entry], timezone="Europe/Rome")
    assert once(site, "2024-06-05T12:01Z") == []
    (real,) = site.issues()
    assert site.series().summary.night_flow, "it is watched"
    whole = real._replace(leads=real.leads | {f"from_{part}": real.leads["forecast"] for part in PARTS})
    last = real.origin + abridging.KEPT + 50
    with site.stored() as (db, series):
        with transaction(db):
            for origin in range(real.origin + 1, last + 1):
                late = whole._replace(origin=origin, data_age=1)
                number = issues.add(db, series, late)
                issues.add(db, series, late._replace(revision=1, data_age=0))
                if origin == real.origin + 1:
                    outbox.add_issue(db, number, 0)
                if (last - origin) % 3 == 0:
                    abridging.abridge(db, [series], origin)
        pages, free, size = (
            db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        assert (pages - free) * size < 1_850_000
        undelivered, *kept = issues.between(db, series, 0, last)

    assert undelivered.leads == whole.leads == kept[-1].leads and kept[-1].days == whole.days
    record = [one for one in kept if one.of_record]
    assert [one.origin for one in record] == list(range(last - abridging.KEPT + 1, last + 1))
    assert all(one.numbers(0) == whole.numbers(0) for one in record)
    assert all(one.leads == {name: whole.leads[name] for name in COLUMNS} for one in record[-24:-1])
    midnights = [one for one in record[:-24] if series.calendar.start(one.origin).hour == 0]
    assert [one for one in record[:-24] if one.days] == midnights
    assert [one for one in record[:-24] if one.horizon > 1] == midnights[-20:]


def test_an_unreadable_issue_stops_no_forecast_and_no_other_meter(tmp_path, caplog):
    times = pd.date_range(end="2024-06-05T13:00Z", periods=400, freq="h", name="time")
    pd.DataFrame({"flow": 50.0 + times.hour}, times).to_csv(tmp_path / "flow.csv")
    entry = {"file": "flow.csv", "period": "hour", "reading": "total", "model": "seasonal-naive"}
    site = Site(tmp_path, series=[entry | {"name": "a"}, entry | {"name": "b"}])
    assert once(site, "2024-06-05T12:01Z") == []
    with site.stored("a") as (db, series):
        db.execute("UPDATE issues SET numbers = x'00' WHERE series = ?", (series.id,))
    assert once(site, "2024-06-05T13:01Z") == []
    assert "a: its earlier issues cannot be cut down" in caplog.text
    assert ["total" in one.overall for one in site.issues("b")] == [False, True]
