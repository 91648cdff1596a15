"""The engine in memory, in CPU time on one core. Figures are means over the series."""

import time
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
from benchmarks.speed.measuring import Row, slices, timed
from scipy.signal import lfilter
from scipy.special import expit

from nilometer.engine import schedule
from nilometer.engine.advance import advance, advance_one, replay
from nilometer.engine.spec import Spec
from nilometer.engine.state import EngineState, Job
from nilometer.engine.step import Outlook
from nilometer.engine.training import train
from nilometer.periods import DAY
from nilometer.window import Window

START = 15_000
SPEC = Spec.of(DAY)
FLEET, TIMED_DAYS = 1000, 9
CONTEXT, LEVELS = 1024, [0.025, 0.1, 0.5, 0.9, 0.975]
WEATHER = ["temp_c", "rain_mm"]


def auto_ets():
    from statsforecast.models import AutoETS

    return AutoETS(season_length=7)


def screen_and_train(spec, history, job):
    return train(spec, spec.screened(history, job.cutoff).sound, job)


def retune(series):
    """A whole scheduled retune: tuning, the trial against the champion, and the fit."""
    for days in (1095, 365):
        times = []
        for values in slices(series, len(series) + 1, days):
            window = Window(DAY, START, values)
            champion = screen_and_train(SPEC, window, Job("first", window.end - 30)).choice
            job = Job("schedule", window.end, champion)
            times.append([timed(screen_and_train, SPEC, window, job), timed(auto_ets().fit, values)])
        ours, theirs = np.mean(times[1:], axis=0)
        yield Row(f"Retune `auto`, {days:,} days", ours, "AutoETS fit", theirs)


def river_retune(_):
    """The dearest retune: a made-up river with rain and temperature, on the whole default window."""
    days, generator = SPEC.window, np.random.default_rng(0)
    rain = generator.exponential(6, days) * (generator.random(days) < 0.35)
    heat = 10 * np.sin(2 * np.pi * np.arange(days) / 365.25) + generator.normal(0, 3, days)
    flow = (2 + lfilter([0.1, 0.5], [1, -0.85], rain * expit(-heat / 10))) * generator.lognormal(
        0, 0.02, days
    )
    window = Window(DAY, START, flow, np.column_stack([heat, rain]))
    job = Job("schedule", window.end, screen_and_train(SPEC, window, Job("first", window.end - 30)).choice)
    yield Row("Retune `auto`, 30 years of a river with weather", timed(screen_and_train, SPEC, window, job))


def chronos_year(values, weather=None):
    """Chronos-2's CPU time for the last year, a day ahead. It does not depend on the values, so a sample is scaled."""
    import torch

    def inputs(end):
        past = {"target": values[end - CONTEXT : end]}
        if weather is None:
            return past["target"]
        for key, days in {"past": slice(end - CONTEXT, end), "future": slice(end, end + 1)}.items():
            past[f"{key}_covariates"] = {str(at): column[days] for at, column in enumerate(weather.T)}
        return past

    def forecast(last):
        contexts = [inputs(end) for end in range(len(values) - last, len(values))]
        chronos().predict_quantiles(contexts, prediction_length=1, quantile_levels=LEVELS, batch_size=32)

    torch.set_num_threads(1)
    forecast(2)
    sample = 96 if weather is None else 40
    return timed(forecast, sample) * 365 / sample


@cache
def chronos():
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


def replayed_year(windows):
    """The mean time, first tuning included."""
    spec = Spec.of(DAY, horizon=1)
    list(replay(spec, windows[0], 20))
    return np.mean([timed(list, replay(spec, window, 365)) for window in windows])


def backtest(series):
    stretches = list(slices(series, len(series), 1095 + 365))
    ours = replayed_year([Window(DAY, START, values) for values in stretches])
    yield Row("A year's backtest of daily demand", ours, "Chronos-2", chronos_year(stretches[0]))


def river_backtest(folder):
    """Every fifth river, with all of its history."""
    tables = [pd.read_csv(path) for path in sorted(folder.glob("*.csv"))]
    tables = [table for table in tables if set(WEATHER) <= set(table)][::5]
    rivers = [
        Window(DAY, START, one["value"].to_numpy(float), one[WEATHER].to_numpy(float)) for one in tables
    ]
    theirs = chronos_year(rivers[0].values, rivers[0].covariates)
    yield Row(
        "A year's backtest of a river with rain", replayed_year(rivers), "Chronos-2 with weather", theirs
    )


def one_step(series):
    """A fleet that has run long enough to be watched for drift. Its training is done apart, as in the daemon."""
    panel = [Window(DAY, START, values) for values in slices(series, FLEET, 1095 + TIMED_DAYS)]
    first, states, times = START + 1095 - DAY.spans.drift, [EngineState()] * FLEET, []
    peers = [(auto_ets().fit(window.values[:1095]), window.values) for window in panel[:40]]
    for origin in range(first, START + 1095 + TIMED_DAYS):
        for at, (state, window) in enumerate(zip(states, panel, strict=True)):
            if job := schedule.needed(state, origin):
                states[at] = schedule.finish(state, screen_and_train(SPEC, window, job))
        began = time.process_time()
        advanced = advance(SPEC, states, panel, origin)
        ours, day = (time.process_time() - began) / FLEET, origin - START
        assert all(isinstance(one.outlook, Outlook) for one in advanced)
        if day >= 1095:
            alone = np.mean(
                [timed(advance_one, SPEC, *one, origin) for one in zip(states[:40], panel, strict=False)]
            )
            theirs = [
                timed(ets.forward, values[day - 1095 : day], h=7, level=[80, 95]) for ets, values in peers
            ]
            times.append([ours, alone, np.mean(theirs)])
        states = [one.state for one in advanced]
    ours, alone, theirs = np.median(times, axis=0)
    work = "One reading to a 7-day forecast with intervals"
    yield Row(f"{work}, per series of {FLEET:,}", ours, "AutoETS `forward`", theirs)
    yield Row("The same for a series alone", alone, "AutoETS `forward`", theirs)


def long_window(series):
    for years in (3, 10, 30):
        window = Window(DAY, START, np.resize(series[0], 365 * years))
        arguments = (Spec.of(DAY, window=365 * years), window, Job("first", window.end))
        tracemalloc.start()
        screen_and_train(*arguments)
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        yield Row(
            f"First tuning on a window of {years} years (peak {peak_mb:.0f} MB)",
            timed(screen_and_train, *arguments),
        )
