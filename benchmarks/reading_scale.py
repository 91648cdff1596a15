"""How reading a file grows with its size, and its speed beside pandas, which is told the file's layout.

python benchmarks/reading_scale.py [--rows 525600]
"""

import argparse
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from nilometerd.connectors.files import Layout, read_table

SPELLINGS = {
    "ISO, commas": ("%Y-%m-%d %H:%M:%S", {"sep": ",", "decimal": "."}),
    "31.01.2024, semicolons": ("%d.%m.%Y %H:%M", {"sep": ";", "decimal": ","}),
}

# Linux's own high-water mark, since the one in `resource` starts at the size of the parent process.
WHOLE_COMMAND = """
import atexit, re, sys, time
from nilometerd.cli import main
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(time.process_time(), peak(), file=sys.stderr))
main()
"""


def write(path: Path, rows: int, stamp: str, marks: dict[str, str]) -> None:
    """One-minute readings from 2010 on."""
    days = pd.date_range("2010-01-01", periods=rows // 1440 + 1).strftime(stamp.split()[0])
    minutes = pd.date_range("2010-01-01", periods=1440, freq="min").strftime(stamp.split()[1])
    times = [f"{day} {minute}" for day in days for minute in minutes.tolist()][:rows]
    flows = np.random.default_rng(0).gamma(9, 10, rows).round(2)
    pd.DataFrame({"time": times, "flow": flows}).to_csv(path, index=False, **marks)


def least_cpu_s(work: Callable[[], object], repeats: int) -> float:
    spent = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        spent.append(time.process_time() - began)
    return min(spent)


def peak_mb(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def whole_command(path: Path) -> str:
    command = [sys.executable, "-c", WHOLE_COMMAND, "read", str(path), "--reading", "rate"]
    cpu_s, peak_kb = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()[-2:]
    return f"{float(cpu_s):.2f} s, {int(peak_kb) / 1e3:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=525_600, help="a usual size; default: a year of minutes")
    usual = parser.parse_args().rows
    print(
        "| File | Rows | Size | `read_table` | Its memory | `pandas.read_csv` | Ratio | Whole `nilometer read` |"
    )
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "readings.csv")
        for name, (stamp, marks) in SPELLINGS.items():
            for rows in (usual // 100, usual, 10 * usual):
                write(path, rows, stamp, marks)
                ours = partial(read_table, path, Layout())
                theirs = partial(pd.read_csv, path, parse_dates=["time"], date_format=stamp, **marks)
                table, frame = ours(), theirs()
                assert np.array_equal(table.times_s, frame["time"].to_numpy("M8[s]").view(np.int64))
                assert np.allclose(table.values, frame["flow"], rtol=1e-14)
                del table, frame
                our_s, their_s = (least_cpu_s(work, 2 if rows > usual else 5) for work in (ours, theirs))
                print(
                    f"| {name} | {rows:,} | {path.stat().st_size / 1e6:.3g} MB | {our_s:.3g} s | "
                    f"{peak_mb(ours):.0f} MB | {their_s:.3g} s | {their_s / our_s:.1f} | {whole_command(path)} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
