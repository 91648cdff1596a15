"""How accurate the default model is on a folder of real series, and what each of its parts earns.

The folder holds `series.csv` (file, steps, country, covariates) and, for `table`, `peers.csv` (file, peer, mae,
wis: each as a share of the MAE of repeating the last reading). Each file has the columns date and value, then its
covariates, with a row for every period. Its subfolder is its group. Series are combined by geometric mean.

table     replays the last `steps` periods as the daemon would, beside the best peer of each group.
spans     does the same on an earlier span, beside AutoETS. Needs statsforecast.
leads     scores each lead up to the longest horizon, against repeating the last reading.
battle    scores the four weeks of the Battle of Water Demand Forecasting, on the files named bwdf_*.
ablation  takes parts out of the model, or adds the studies' models to it. For speed it tunes once and refits seldom.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from nilometer import scores
from nilometer.engine.advance import replay
from nilometer.engine.backtest import Backtest
from nilometer.engine.spec import Spec
from nilometer.holidays import public_holidays
from nilometer.models.auto.model import VIEWS, Auto
from nilometer.models.contract import Model
from nilometer.models.studies import er_elm, lcm_elm, paper_lssvm
from nilometer.periods import DAY, MONTH
from nilometer.progress import silent
from nilometer.window import Window


class Case(NamedTuple):
    row: str
    file: str
    steps: int
    window: Window


def cases(folder: Path, only: str) -> Iterator[Case]:
    for series in pd.read_csv(folder / "series.csv", keep_default_na=False).itertuples():
        table = pd.read_csv(folder / series.file, parse_dates=["date"], index_col="date")
        period = DAY if (table.index[1] - table.index[0]).days == 1 else MONTH
        start = int(table.index.to_numpy().astype(period.dtype)[0].astype(int))
        years = table.index[0].year, table.index[-1].year
        holidays = np.unique(public_holidays(series.country, None, *years) if series.country else [])
        window = Window(period, start, table["value"].to_numpy(float), holidays=holidays.astype(np.int64))
        tracks = {"readings": window}
        if series.covariates:
            tracks["weather"] = replace(
                window, covariates=table[series.covariates.split(",")].to_numpy(float)
            )
        for track, chosen in tracks.items():
            if only in f"{series.file}/{track}":
                yield Case(f"{Path(series.file).parent}/{track}", series.file, series.steps, chosen)


def backtest(window: Window, steps: int, horizon: int = 1) -> Backtest:
    """Scored on every reading, as the peers were, and not only on those that screening passes."""
    spec = Spec.of(window.period, horizon=horizon)
    result = Backtest.of(spec, window, replay(spec, window, steps))
    padded = np.append(window.values, np.full(horizon, np.nan))
    naive = pd.Series(window.values).ffill().to_numpy()[result.origins - window.start - 1]
    return replace(
        result, readings=padded[result.origins[:, None] - window.start + np.arange(horizon)], naive=naive
    )


def one_step(window: Window, steps: int) -> dict[str, float]:
    lead = backtest(window, steps).scorecards()[0]
    share = 1 - lead.skill
    return {
        "mae": share,
        "wis": share * lead.interval_score / lead.mae,
        "in_80": lead.coverage(80),
        "in_95": lead.coverage(95),
    }


def table(chosen: list[Case], folder: Path) -> pd.DataFrame:
    peers, rows = pd.read_csv(folder / "peers.csv").dropna(), {}
    runs = pd.DataFrame(
        [{"row": case.row, "file": case.file} | one_step(case.window, case.steps) for case in chosen]
    )
    for row, ours in runs.groupby("row"):
        rivals = peers[
            peers["file"].isin(ours["file"])
            & (row.endswith("weather") | ~peers["peer"].str.endswith("weather"))
        ]
        by_peer = rivals.groupby("peer")
        best = by_peer[["mae", "wis"]].agg(gmean)[by_peer.size() == len(ours)]
        ratios = (ours[["mae", "wis"]].agg(gmean) / best.min()).add_suffix("_vs_best")
        rows[row] = {
            "series": len(ours),
            "peer": best["mae"].idxmin(),
            **ratios,
            **ours[["in_80", "in_95"]].mean(),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def ets_error(window: Window, steps: int) -> float:
    """AutoETS, fitted once before the span and updated at every step, as a share of the naive error.

    It sometimes finds a weekly cycle in a river, so it gets the better of its results with and without a season.
    """
    from statsforecast.models import AutoETS

    values = window.values[-steps - {DAY: 1095, MONTH: 600}[window.period] :]
    filled = pd.Series(values).ffill().bfill().to_numpy()
    models = [
        AutoETS(season_length=length).fit(filled[:-steps]) for length in (window.period.spans.season, 1)
    ]
    fits = [model.forward(filled, h=1, fitted=True)["fitted"][-steps:] for model in models]
    return min(1 - scores.skill(values[-steps:], fit, filled[-steps - 1 : -1]) for fit in fits)


def spans(chosen: list[Case], back: int) -> pd.DataFrame:
    """The last span and the one `back` spans before it, for the series that are long enough."""
    runs = []
    for case in (case for case in chosen if len(case.window.values) >= (back + 2) * case.steps):
        for earlier in (0, back):
            window = case.window.before(case.window.end - earlier * case.steps, len(case.window.values))
            run = one_step(window, case.steps)
            runs.append(
                {"row": case.row, "back": earlier, "vs_ets": run["mae"] / ets_error(window, case.steps)} | run
            )
    summary = {
        "series": ("mae", "size"),
        "mae_vs_ets": ("vs_ets", gmean),
        "in_80": ("in_80", "mean"),
        "in_95": ("in_95", "mean"),
    }
    return pd.DataFrame(runs).groupby(["row", "back"]).agg(**summary)


def leads(chosen: list[Case]) -> pd.DataFrame:
    runs = [
        {
            "row": case.row,
            "lead": number,
            "mae": 1 - lead.skill,
            "in_80": lead.coverage(80),
            "in_95": lead.coverage(95),
        }
        for case in chosen
        for number, lead in enumerate(
            backtest(case.window, case.steps, case.window.period.spans.longest_horizon).scorecards(), 1
        )
    ]
    return pd.DataFrame(runs).groupby(["row", "lead"]).agg({"mae": gmean, "in_80": "mean", "in_95": "mean"})


def battle(chosen: list[Case]) -> pd.DataFrame:
    mondays = np.array(["2022-07-25", "2022-10-31", "2023-01-16", "2023-03-06"], "datetime64[D]").astype(int)
    errors = []
    for case in (case for case in chosen if "bwdf_" in case.file and case.row.endswith("weather")):
        result = backtest(case.window, case.steps, 7)
        errors += list(np.abs(result.numbers[..., 0] - result.readings)[np.isin(result.origins, mondays)])
    return pd.DataFrame({"day_1_mae": [np.mean(errors, axis=0)[0]], "days_1_to_7_mae": [np.mean(errors)]})


def changed(change) -> Auto:
    """`auto` with `change(view)`, a mapping of fields, applied to every view."""
    return Auto(None, {period: tuple(replace(v, **change(v)) for v in VIEWS[period]) for period in VIEWS})


def each_term(view, **fields) -> dict:
    return {"terms": tuple(terms._replace(**fields) for terms in view.terms)}


def hindcast(model: Model, case: Case, length: int | None = None, **settings: object) -> np.ndarray:
    spec = Spec.of(case.window.period, window=(length or case.window.period.spans.window) + case.steps)
    window = spec.screened(case.window, case.window.end, 1).sound
    tuned = model.tune(window.before(window.end - case.steps, spec.window), silent)
    return model.hindcast(window, tuned | settings, case.steps, 1).forecast[:, 0]


def with_member(ours: np.ndarray, member: Model, case: Case) -> np.ndarray:
    """At each period the member gets the share, up to a half, that would have done best in the span so far."""
    theirs = hindcast(member, case, {DAY: 1095, MONTH: 600}[case.window.period])
    blends = ours + np.linspace(0, 0.5, 11)[:, None] * np.nan_to_num(theirs - ours)
    errors = np.nan_to_num(np.abs(blends - case.window.values[-case.steps :]))
    shares = (errors.cumsum(axis=1) - errors).argmin(axis=0)
    shares[: case.steps // 6] = 0
    return blends[shares, np.arange(case.steps)]


def ablation(chosen: list[Case]) -> pd.DataFrame:
    """The change in MAE, in percent."""
    models = {
        "filter alone": changed(lambda view: each_term(view, freedom=1e-6, expected=0.0)),
        "no expected coefficients": changed(lambda view: each_term(view, expected=0.0)),
        "no calendar terms": changed(
            lambda view: {"terms": tuple(t for t in view.terms if t.group != "calendar")}
        ),
        "plain scale": changed(lambda view: {"powers": (1.0,)}),
        "habit view only": Auto(views=VIEWS | {DAY: VIEWS[DAY][:1]}),
        "exact LSSVM alone": Auto(1.0),
        "ELM alone": Auto(0.0),
    }
    members = {
        "+ paper-lssvm": paper_lssvm(),
        "+ lcm-elm": lcm_elm(),
        "+ er-elm": er_elm(),
        "+ lcm-elm on wavelets": lcm_elm(inputs="modwt"),
    }
    runs = []
    for case in chosen:
        ours, actual = hindcast(Auto(), case), case.window.values[-case.steps :]
        variants = {
            name: hindcast(model, case, **({"bend": 1e-3} if name == "filter alone" else {}))
            for name, model in models.items()
        }
        with patch("nilometer.models.auto.learning.median_weights", lambda errors, weights, _: weights):
            variants["least squares"] = hindcast(Auto(), case)
        variants["linear terms only"] = hindcast(Auto(), case, bend=1e-3)
        variants["no holidays"] = hindcast(
            Auto(), case._replace(window=replace(case.window, holidays=np.empty(0, np.int64)))
        )
        variants["2 years or 20"] = hindcast(Auto(), case, {DAY: 730, MONTH: 240}[case.window.period])
        if case.row.endswith("readings"):
            variants |= {name: with_member(ours, member, case) for name, member in members.items()}
        runs += [
            {"row": case.row, "variant": name, "mae": 1 - scores.skill(actual, forecast, ours)}
            for name, forecast in variants.items()
        ]
    return 100 * (pd.DataFrame(runs).pivot_table("mae", "variant", "row", aggfunc=gmean, sort=False) - 1)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", choices=["table", "spans", "leads", "battle", "ablation"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="keep runs whose 'group/name.csv/track' holds this text")
    parser.add_argument("--back", type=int, default=3, help="how many spans earlier, for `spans`")
    args = parser.parse_args()
    chosen = list(cases(args.folder, args.only))
    works = {
        "table": lambda: table(chosen, args.folder),
        "spans": lambda: spans(chosen, args.back),
        "leads": lambda: leads(chosen),
        "battle": lambda: battle(chosen),
        "ablation": lambda: ablation(chosen).round(1),
    }
    with threadpool_limits(1):
        print(works[args.work]().round(3).to_string())


if __name__ == "__main__":
    main()
