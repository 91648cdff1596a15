"""How accurate the default model is on a folder of real series, and what each of its learners earns.

FOLDER holds series.csv (file, steps, country, covariates) and peers.csv (file, peer, mae, wis: each as a share of the
MAE of repeating the last reading). Each file has the columns date and value, then its covariates, with a row for
every period. Its subfolder is its group. Series are combined by geometric mean.

table     replays the last `steps` periods as the daemon would, beside each group's best peer, for each part.
leads     scores the first and the longest lead, against repeating the last reading.
battle    scores the four weeks of the Battle of Water Demand Forecasting, on the files named bwdf_*.
ablation  takes learners out of the model. For speed it tunes once and refits seldom.
months    forecasts the last 120 months of each daily file in FOLDER itself, with and without their last days.
"""

import argparse
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import nilometer
from nilometer import scores
from nilometer.api import _prepare
from nilometer.columns import COLUMNS
from nilometer.models.auto.model import Auto
from nilometer.progress import silent

CONFIRMATION = (
    r"barcelona|murcia|salvador|au_murr|de_fulda|fr_(A605|H622|Y643)|us_(03439|06623|08189|11143|11451|12175|02296)"
    r"|ca_CA(05|17|23|35|37|42|49|56)|nablus|macau|ons_(g_p|jirau|masc|passo|pimental|b_esp|paraibuna)"
    r"|tsdl_(current|james|mad\.|neches|north|richelieu|skunk|wolf|judith)"
)
"""The utilities and river systems that played no part in choosing the model's inputs and constants."""
BATTLE_WEEKS = pd.to_datetime(["2022-07-25", "2022-10-31", "2023-01-16", "2023-03-06"])
MONTHS_SCORED = 120
SUMMARY = {"series": ("mae", len), "mae": ("mae", gmean), "wis": ("wis", gmean)}
SUMMARY |= {name: (name, pd.Series.mean) for name in ("in_80", "in_95")}


class Case(NamedTuple):
    row: str
    file: str
    steps: int
    readings: pd.Series
    options: dict


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, parse_dates=["date"], index_col="date")


def cases(folder: Path, only: str, every: int) -> Iterator[Case]:
    rows: dict[str, list[Case]] = {}
    for series in pd.read_csv(folder / "series.csv", keep_default_na=False).itertuples():
        table, plain = read(folder / series.file), {"country": series.country}
        tracks = {"readings": plain}
        if series.covariates:
            tracks["weather"] = plain | {"covariates": table[series.covariates.split(",")]}
        for track, options in tracks.items():
            if re.search(only, f"{series.file}/{track}"):
                row = f"{Path(series.file).parent}/{track}"
                rows.setdefault(row, []).append(Case(row, series.file, series.steps, table["value"], options))
    return (case for row in rows.values() for case in row[::every])


def scored(issued: pd.DataFrame, readings: pd.Series, lead: int = 1) -> dict[str, float]:
    """On every reading, as the peers were, and not only on those that screening passes."""
    issued = issued[issued["lead"] == lead]
    naive = readings.ffill().shift(lead).reindex(issued.index).to_numpy(float)
    card = scores.Scorecard(issued["reading"].to_numpy(), issued[list(COLUMNS)].to_numpy(), naive)
    errors = {"mae": card.mae / card.naive_mae, "wis": card.interval_score / card.naive_mae}
    return errors | {"in_80": card.coverage(80), "in_95": card.coverage(95)}


def replayed(case: Case, horizon: int = 1) -> pd.DataFrame:
    return nilometer.backtest(case.readings, case.steps, horizon, **case.options)


def beside_peers(runs: pd.DataFrame, peers: pd.DataFrame, confirmation: str) -> pd.DataFrame:
    """The best peer is that of the whole row. `worst` is one series' highest ratio to its MAE."""
    rows, peers = {}, peers.dropna().assign(weather=lambda table: table["peer"].str.endswith("_weather"))
    for row, ours in runs.set_index("file").groupby("row"):
        rivals = peers[peers["file"].isin(ours.index) & (row.endswith("weather") | ~peers["weather"])]
        rivals = rivals[rivals.groupby("peer")["file"].transform("size") == len(ours)]
        best = rivals.groupby("peer")[["mae", "wis"]].agg(gmean).idxmin()
        each = rivals.set_index(["peer", "file"]).sort_index()
        ours = ours.assign(**{name: ours[name] / each.loc[peer, name] for name, peer in best.items()})
        held = np.array([bool(re.search(confirmation, file)) for file in ours.index])
        for part, chosen in {"development": ours[~held], "confirmation": ours[held], "all": ours}.items():
            if len(chosen):
                summary = {name: how(chosen[column]) for name, (column, how) in SUMMARY.items()}
                rows[row, part] = {"peer": best["mae"], **summary, "worst": chosen["mae"].max()}
    return pd.DataFrame.from_dict(rows, orient="index")


def table(chosen: list[Case], folder: Path, confirmation: str) -> pd.DataFrame:
    runs = [{"row": case.row, "file": case.file} | scored(replayed(case), case.readings) for case in chosen]
    return beside_peers(pd.DataFrame(runs), pd.read_csv(folder / "peers.csv"), confirmation)


def leads(chosen: list[Case]) -> pd.DataFrame:
    runs = []
    for case in chosen:
        longest = _prepare(case.readings, 1, {})[0].period.spans.longest_horizon
        issued = replayed(case, longest)
        runs += [{"row": case.row, "lead": at} | scored(issued, case.readings, at) for at in (1, longest)]
    return pd.DataFrame(runs).groupby(["row", "lead"]).agg(**SUMMARY)


def battle(chosen: list[Case]) -> pd.DataFrame:
    weeks = []
    for case in (case for case in chosen if "bwdf_" in case.file and case.row.endswith("weather")):
        issued = replayed(case, 7)
        weeks.append(
            issued[(issued.index - pd.to_timedelta(issued["lead"] - 1, "D")).isin(BATTLE_WEEKS).array]
        )
    errors = pd.concat(weeks).eval("error = abs(forecast - reading)").groupby("lead")["error"].mean()
    return pd.DataFrame({"day_1_mae": [errors[1]], "days_1_to_7_mae": [errors.mean()]})


def ablation(chosen: list[Case]) -> pd.DataFrame:
    """The change in MAE, in percent."""
    runs = []
    for case in chosen:
        spec, history, *_ = _prepare(case.readings, 1, case.options)
        window = spec.screened(history, history.end, 1).sound
        settings = Auto().tune(window.before(window.end - case.steps, spec.window), silent)

        def error(model: Auto, case=case, window=window, settings=settings) -> float:
            forecast = model.hindcast(window, settings, case.steps, 1).forecast[:, 0]
            return scores.mae(case.readings.to_numpy(float)[-case.steps :], forecast)

        errors = {"LSSVM alone": error(Auto(("lssvm",))), "ELM alone": error(Auto(("elm",)))}
        if settings["view"] == "flow":
            errors["no network"] = error(Auto(("lssvm", "elm")))
        if settings["view"] == "flow" and "covariates" in case.options:
            with patch("nilometer.models.auto.flow.mean_rain", lambda _: None):
                errors["no runoff model"] = error(Auto())
        whole = error(Auto())
        runs += [{"row": case.row, "variant": name, "mae": mae / whole} for name, mae in errors.items()]
    return 100 * (pd.DataFrame(runs).pivot_table("mae", "variant", "row", aggfunc=gmean, sort=False) - 1)


def months(folder: Path) -> pd.DataFrame:
    runs = []
    for path in sorted(folder.glob("*.csv")):
        days = read(path)["value"]
        by_month = days.resample("MS")
        means = by_month.mean().where(by_month.count() == by_month.size())
        for source, readings in {"days": days, "months": means}.items():
            issued = nilometer.backtest(readings, MONTHS_SCORED, period="month", reading="rate")
            runs.append({"from": source} | scored(issued.assign(reading=means), means))
    return pd.DataFrame(runs).groupby("from").agg(**SUMMARY)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", choices=["table", "leads", "battle", "ablation", "months"])
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--only", default="", help="keep runs whose 'group/name.csv/track' matches this pattern"
    )
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="keep every N-th series of each row"
    )
    parser.add_argument("--confirmation", default=CONFIRMATION, help="the pattern of that part's file names")
    args = parser.parse_args()
    warnings.simplefilter("ignore", nilometer.ReadingsWarning)
    chosen = [] if args.work == "months" else list(cases(args.folder, args.only, args.every))
    works = {
        "table": lambda: table(chosen, args.folder, args.confirmation),
        "leads": lambda: leads(chosen),
        "battle": lambda: battle(chosen),
        "ablation": lambda: ablation(chosen).round(1),
        "months": lambda: months(args.folder),
    }
    with threadpool_limits(1):
        print(works[args.work]().round(3).to_string())


if __name__ == "__main__":
    main()
