"""Fit the coefficients that hourly demand starts from, and write models/auto/prior.json.

    python tools/fit_prior.py DISTRICT.csv ...

Each file has the columns `time` (every hour, with its UTC offset) and `value`. The shipped coefficients come from
districts 1, 2, 4, 5, 7, 8 and 10 of the Battle of Water Demand Forecasting, without their last 6,000 hours, so that
no figure in the docs is measured on readings that went into them.
"""

import argparse
import json
from pathlib import Path
from unittest.mock import patch
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from nilometer.holidays import public_holidays
from nilometer.learners.committee import Equations, Member, median_weights
from nilometer.models.auto import prior, rhythm
from nilometer.models.auto.inputs import Table, linear_terms
from nilometer.models.auto.training import Lessons
from nilometer.periods import HOUR, HOUR_S
from nilometer.window import Window

CREDIT = "Fitted to data of Alvisi et al. (2025), Battle of Water Demand Forecasting, CC BY 4.0"
ZONE, COUNTRY, LEFT_OUT = ZoneInfo("Europe/Rome"), "IT", 6000
YOUNG, YOUNG_EVERY = 1000, 3000
"""Stretches of so many hours are also taken for new meters, which need the coefficients most."""
ROUNDS = 6


def windows(path):
    table = pd.read_csv(path)[:-LEFT_OUT]
    times, values = pd.to_datetime(table["time"], utc=True), table["value"].to_numpy(float)
    holidays = np.array(public_holidays(COUNTRY, None, times.iloc[0].year, times.iloc[-1].year))
    whole = Window(HOUR, int(times[0].timestamp()) // HOUR_S, values, holidays=holidays, zone=ZONE)
    yield whole.before(whole.end, len(values))
    for end in range(whole.start + YOUNG_EVERY, whole.end, YOUNG_EVERY):
        young = whole.before(end, YOUNG)
        if np.isfinite(young.values).sum() > YOUNG / 2:
            yield young


def fit(views, band):
    lessons = [Lessons.of_band(view, band) for view in views]
    inputs = lessons[0].pairs.rows.inputs
    linear = np.concatenate([Table.of(each.pairs.rows.inputs).linear[:, 1:] for each in lessons])
    targets = errors = np.concatenate([each.targets for each in lessons])
    weights = np.concatenate([each.weights for each in lessons]) / len(lessons)
    member = Member(0, linear_terms(inputs)[0][1:] ** -2.0)
    for _ in range(ROUNDS):
        robust = median_weights(errors, weights, rhythm.Rhythm.learning.softness)
        coefficients = Equations(linear, targets, robust, [member]).solve()[:, 0]
        errors = targets - linear @ coefficients
    return [each.name for each in inputs if each.slope for _ in range(each.width)], coefficients


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    view = rhythm.Rhythm
    views = [view.studied(one, view.powers[0]) for path in parser.parse_args().files for one in windows(path)]
    with patch.object(
        rhythm, "expected_effects", lambda _, __, bands: np.zeros((len(prior.PARTS), len(bands)))
    ):
        fits = [fit(views, band) for band in range(len(view.bands))]
    names, table = np.array(fits[0][0]), np.column_stack([found for _, found in fits]).round(3)
    lines = [f"  {json.dumps(name)}: {table[names == name].tolist()}" for name in dict.fromkeys(fits[0][0])]
    body = ",\n".join(lines)
    Path(prior.__file__).with_suffix(".json").write_text(
        f'{{\n "credit": "{CREDIT}",\n "{view.name}": {{\n{body}\n }}\n}}\n'
    )


if __name__ == "__main__":
    main()
