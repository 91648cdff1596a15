"""Rerun the two studies' protocols on every CSV file under a folder, and see whether their findings hold.

Monthly series get the runoff paper's: three lags, 83 training and 20 test months, four kernels. Daily series get
the demand slides': one fit, then the last 365 days. Errors are RMSE as a share of that of repeating the last
reading, combined per subfolder by geometric mean.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean, spearmanr
from threadpoolctl import threadpool_limits

from nilometer import scores
from nilometer.analysis import LONGEST
from nilometer.analysis.importance import importance
from nilometer.analysis.trial import Split
from nilometer.dynamics.surrogates import surrogate_test
from nilometer.errors import NilometerError
from nilometer.models.studies import er_elm, lcm_elm, paper_lssvm
from nilometer.periods import DAY, MONTH
from nilometer.window import Window
from nilometerd.cli.target import open_target

VARIANTS = {
    "": {},
    " modwt": {"inputs": "modwt"},
    " a-trous db2": {"inputs": "a-trous", "wavelet": "db2"},
    " emd": {"inputs": "emd"},
    " bootstrap": {"members": 50},
    " modwt bootstrap": {"inputs": "modwt", "members": 50},
}


def paper_protocol(window: Window, spans: int) -> list[dict]:
    """Twenty test months say little, so earlier spans of 106 months are run too."""
    runs = []
    for end in range(window.end, window.start + 105, -106)[:spans]:
        split = Split(window.before(end, 106), held_out=20, training=86)
        naive, trials = scores.rmse(split.actual, split.naive), split.kernels(paper_lssvm(dimension=3))
        rbf = trials["rbf"].scores
        run = {f"error {name}": trial.scores["rmse"] / naive for name, trial in trials.items()}
        runs.append(
            run | {"rbf correlation": rbf["correlation"], "rbf relative error": rbf["mean_relative_error"]}
        )
    return runs


def slides_protocol(window: Window) -> list[dict]:
    split = Split(window, held_out=365, training=LONGEST)
    recipes = {
        name + variant: factory(**options)
        for name, factory in {"lcm": lcm_elm, "er": er_elm}.items()
        for variant, options in VARIANTS.items()
    } | {"lcm greedy": lcm_elm(lcm_mode="greedy")}
    trials = {name: split.trial(recipe) for name, recipe in recipes.items()}
    naive, lags = scores.rmse(split.actual, split.naive), len(trials["lcm"].settings["lags"])
    run = {f"error {name}": trial.scores["rmse"] / naive for name, trial in trials.items()}
    ranking = importance(split.past, lags, members=50)
    return [
        run
        | {
            "lcm efficiency": trials["lcm"].scores["efficiency"],
            "er efficiency": trials["er"].scores["efficiency"],
            "lcm window": lags,
            "er dimension": len(trials["er"].settings["lags"]),
            "importance correlation": ranking.agreement,
            "importance rank correlation": spearmanr(ranking.sensitivity, ranking.cmi)[0]
            if lags > 3
            else None,
            "same strongest lag": bool(ranking.sensitivity.argmax() == ranking.cmi.argmax()),
            "nonlinear": bool(surrogate_test(window.values, DAY).p_value <= 0.05),
        }
    ]


def summarise(group: str, runs: pd.DataFrame) -> None:
    runs = runs.dropna(axis=1, how="all")
    errors = runs.filter(like="error ").rename(columns=lambda name: name.removeprefix("error "))
    bases = {
        name: "rbf" if "rbf" in errors else "lcm" if name == "er" else name.split()[0] for name in errors
    }
    print(f"\n{group}: {runs['file'].nunique()} series, {len(runs)} runs")
    for name, base in bases.items():
        wins = f"beats {base} in {(errors[name] < errors[base]).sum()}" if name != base else ""
        print(f"  {name:28}{gmean(errors[name]):6.3f}  {wins}")
    for name in runs.columns.drop(["group", "file", *runs.filter(like="error ")]):
        column = runs[name].dropna().infer_objects()
        print(
            f"  {name:28}"
            + (f"in {column.sum()}" if column.dtype == bool else f"{np.median(column):6.3f}  median")
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--spans", type=int, default=5, help="spans of 106 months per monthly series")
    parser.add_argument("--out", type=Path, help="write every run to this CSV file")
    arguments = parser.parse_args()
    rows = []
    for path in sorted(path for folder in arguments.folders for path in folder.rglob("*.csv")):
        try:
            target = open_target(str(path), None, {})
            window = (
                replace(target.definition.spec, window=LONGEST)
                .screened(target.window, target.window.end)
                .sound
            )
            runs = (
                paper_protocol(window, arguments.spans) if window.period == MONTH else slides_protocol(window)
            )
        except NilometerError as reason:
            print(f"Skipped {path}: {reason}")
            continue
        if not runs:
            print(f"Skipped {path}: it is shorter than 106 months.")
        rows += [{"group": f"{path.parent.name} ({window.period}s)", "file": path.name} | run for run in runs]
    if not rows:
        raise SystemExit("No series could be run.")
    table = pd.DataFrame(rows)
    for group, runs in table.groupby("group"):
        summarise(group, runs)
    if arguments.out:
        table.to_csv(arguments.out, index=False)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
