"""The parts of a forecast add up to it, and each finds the effect that was put into made-up readings."""

from dataclasses import replace

import numpy as np
import pytest

from nilometer.engine.advance import advance_one
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState
from nilometer.periods import DAY, MONTH
from nilometer.window import Window
from tests.support.systems import autoregression

DAYS = 1000
LEVEL, WEEKEND, HOLIDAY, PER_DEGREE = 500, -40, -60, 4
HOLIDAY_LEAD, HOT_LEAD, HOT_DEGREES = 2, 5, 8


def is_weekend(days):
    return (days + 3) % 7 >= 5


def town(effects=True):
    """Its last reading is of a Sunday. The coming Wednesday is a holiday, and Saturday is hot."""
    days = np.arange(DAYS + 7) + 18_009
    assert is_weekend(days[DAYS:]).tolist() == [False] * 5 + [True] * 2
    rng = np.random.default_rng(0)
    holidays = np.append(
        np.sort(rng.choice(days[:DAYS][~is_weekend(days[:DAYS])], 30, replace=False)),
        days[DAYS + HOLIDAY_LEAD],
    )
    warmth = 3 * autoregression(DAYS + 7, 1, 0.5)
    warmth[DAYS - 14 :] = 0
    warmth[DAYS + HOT_LEAD] = HOT_DEGREES
    added = WEEKEND * is_weekend(days) + HOLIDAY * np.isin(days, holidays) + PER_DEGREE * warmth
    values = LEVEL + 3 * autoregression(DAYS + 7, 2, 0.6) + effects * added
    return Window(DAY, int(days[0]), values[:DAYS], 15 + warmth[:, None], holidays)


def outlook(window, /, **settings):
    return advance_one(Spec.of(window.period, **settings), EngineState(), window, window.end)[1]


@pytest.fixture(scope="module")
def parts():
    return outlook(town()).parts


def test_the_weekend_shows_in_the_weekday_part(parts):
    assert parts["weekday"][5:].mean() - parts["weekday"][:2].mean() == pytest.approx(WEEKEND, rel=0.25)


def test_a_holiday_shows_on_its_own_day(parts):
    assert parts["holiday"][HOLIDAY_LEAD] == pytest.approx(HOLIDAY, rel=0.25)
    assert np.abs(np.delete(parts["holiday"], [HOLIDAY_LEAD, HOLIDAY_LEAD + 1])).max() < 0.2 * abs(HOLIDAY)


def test_the_day_after_a_holiday_shows_no_effect_that_it_does_not_have(parts):
    assert abs(parts["holiday"][HOLIDAY_LEAD + 1]) < 0.2 * abs(HOLIDAY)
    assert np.ptp(parts["recent"]) < 0.3 * abs(WEEKEND)


def test_a_hot_day_shows_in_the_weather_part(parts):
    rise = parts["weather"][HOT_LEAD] - parts["weather"][0]
    assert rise == pytest.approx(PER_DEGREE * HOT_DEGREES, rel=0.3)


def test_recent_readings_hold_the_level_and_none_of_the_effects(parts):
    recent = np.delete(parts["recent"], HOLIDAY_LEAD + 1)
    assert recent == pytest.approx(LEVEL + 2 / 7 * WEEKEND, rel=0.04)
    assert np.ptp(recent) < 0.3 * abs(WEEKEND)


def test_causes_without_an_effect_get_next_to_nothing():
    found = outlook(town(effects=False)).parts
    assert all(np.abs(part).max() < 0.01 * LEVEL for name, part in found.items() if name != "recent")


def test_a_rivers_wet_months_show_in_the_season_part():
    months = np.arange(360 + 12)
    season = 60 * np.sin(np.pi * months / 6)
    found = outlook(Window(MONTH, 0, (200 + season + 5 * autoregression(372))[:360]), horizon=12).parts
    assert np.corrcoef(found["season"], season[360:])[0, 1] > 0.95
    assert np.ptp(found["season"]) == pytest.approx(120, rel=0.25)


@pytest.mark.parametrize("model", ["auto", "lssvm", "elm", "lcm-elm", "naive", "seasonal-naive"])
@pytest.mark.parametrize("kind", ["whole", "late", "running dry"])
def test_the_parts_add_up_to_the_forecast(model, kind):
    window = town()
    values = {
        "whole": window.values,
        "late": np.append(window.values[:-3], [np.nan] * 3),
        "running dry": np.maximum(window.values - np.linspace(0, 520, DAYS), 0),
    }
    found = outlook(replace(window, values=values[kind]), model=model, window=200)
    assert set(found.parts) <= {"recent", "weekday", "season", "holiday", "weather"}
    assert sum(found.parts.values()) == pytest.approx(found.numbers[:, 0], abs=1e-9)
