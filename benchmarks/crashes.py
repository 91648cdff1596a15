"""Kill the daemon at random moments, and compare what it wrote with an undisturbed run.

python -m benchmarks.crashes [--kills 200] [--seed 0]

Needs influxd and the dev extra. It fails if a forecast is missing, added, different or rewritten.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.support.influx import InfluxServer
from tests.support.trials import FAULTS, crash


@click.command(help=__doc__)
@click.option("--kills", type=click.IntRange(2, 1000), default=200)
@click.option("--seed", default=0)
def main(kills: int, seed: int) -> None:
    with TemporaryDirectory() as name, InfluxServer(Path(name, "influxd")) as server:
        counts = crash(
            Path(name), server.create_database("calm"), server.create_database("killed"), kills, seed
        )
    for what, count in counts.items():
        print(f"{count:8,}  {what}")
    sys.exit(any(counts[fault] for fault in FAULTS))


if __name__ == "__main__":
    main()
