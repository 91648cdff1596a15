"""Hours and the watch where they meet weather, notifications and a lost output, in a half-hour zone."""

import numpy as np
import pandas as pd

from nilometer.columns import COLUMNS
from tests.support.daemon import Site, lines
from tests.support.hours import HOURLY, flows, written
from tests.support.open_meteo import OpenMeteoServer
from tests.support.recipients import Webhook
from tests.support.running import Clock, once, worker

HOUR, MINUTE = pd.Timedelta("1h"), pd.Timedelta("1min")
ZONE = "Australia/Adelaide"
BEGAN = pd.Timestamp("2024-04-06T03:00", tz=ZONE)
"""A day before the clocks go back."""


def test_two_bursts_at_once_are_told_and_written_again_to_a_lost_output(tmp_path, database):
    output = database.server.create_database(f"{database.name}_output")
    readings, second = flows(BEGAN + 60 * HOUR, days=35, zone=ZONE, every="5min"), BEGAN + 40 * HOUR
    readings += 12 * (readings.index >= BEGAN) + 25 * readings.index.to_series().between(
        second, second + 8 * HOUR, "left"
    )
    database.write(lines((0.3 * readings).cumsum().shift(fill_value=0).round(3)))
    with Webhook() as hook:
        (tmp_path / "urls").write_text(hook.url)
        site = Site(
            tmp_path,
            database.settings | {"output_database": output.name},
            [HOURLY | {"reading": "counter", "unit": "m3", "output_unit": "L/s"}],
            timezone=ZONE,
            notify={"urls_file": "urls"},
        )
        with worker(site, clock := Clock(BEGAN)) as working:
            for hours in (-1, 6, 45, 58):
                clock.set(BEGAN + hours * HOUR + MINUTE)
                working.cycle()
                working.notifier.wait(30)
    assert hook.titles == ["burst (demand)", "burst (demand)", "burst ended (demand)"]
    one, two, ended = (message["message"] for message in hook.received)
    assert "Burst 1" in one and "since 6 Apr 2024, 03:00" in one
    assert "Burst 2" in two and "since 7 Apr 2024, 18:00" in two
    assert "Burst 2 is over, but not burst 1." in ended
    assert site.series().status == "burst"

    def stored():
        episodes = {row["number"]: row for row in output.query("SELECT * FROM forecast_episode")}
        nights = output.query("SELECT flow FROM forecast_night_flow")
        return {number: (row["state"], row["started_at"]) for number, row in episodes.items()}, nights

    episodes, nights = stored()
    assert list(episodes.values()) == [("open", BEGAN.timestamp()), ("returned", second.timestamp())]
    assert {pd.Timestamp(night["time"], unit="s", tz=ZONE).strftime("%H:%M") for night in nights} == {"00:00"}
    output.drop()
    database.server.create_database(output.name)
    for minutes in (5, 7):
        once(site, BEGAN + 58 * HOUR + minutes * MINUTE)
    assert stored() == (episodes, nights)


def test_hours_with_fetched_weather_are_those_of_the_backtest(tmp_path, database):
    hours = pd.date_range(BEGAN + 22 * HOUR, periods=3, freq="h")
    database.write(lines(flows(hours[-1] + HOUR, days=40, zone=ZONE)))
    with OpenMeteoServer(clock := Clock(hours[0])) as server:
        entry = HOURLY | {"model": "auto", "weather": server.place}
        site = Site(tmp_path, database.settings, [entry], timezone=ZONE)
        with worker(site, clock) as working:
            for hour in hours:
                clock.set(hour + MINUTE)
                working.cycle()
        assert (site.series().status, site.series().summary.missing_covariates) == ("ok", [])
        assert "from_weather" in site.issues()[-1].leads
        replay = ["--now", (hours[-1] + HOUR).isoformat(), "--last", 3, "--horizon", 48]
        site.command("backtest", "demand", *replay, "--out", tmp_path / "hours.csv")
    live = sorted(written(database).values(), key=lambda point: (point["issued_at"], int(point["lead"])))
    expected = pd.read_csv(tmp_path / "hours.csv")
    np.testing.assert_allclose(pd.DataFrame(live)[list(COLUMNS)], expected[list(COLUMNS)], rtol=1e-9)
