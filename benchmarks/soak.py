"""Watch the daemon's memory, threads and open files over many cycles.

python -m benchmarks.soak [--cycles 2000]

Needs Linux, influxd and the dev extra. It fails if any of the three grows after the first fifth of the run.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.support.influx import InfluxServer
from tests.support.trials import is_flat, soak


@click.command(help=__doc__)
@click.option("--cycles", type=click.IntRange(100, 2400), default=2000)
def main(cycles: int) -> None:
    samples = []
    print(" cycle  memory (MB)  threads  open files")
    with TemporaryDirectory() as name, InfluxServer(Path(name, "influxd")) as server:
        for sample in soak(Path(name), server.create_database("water"), cycles):
            samples.append(sample)
            print("{:6,}  {:11.1f}  {:7}  {:10}".format(*sample), flush=True)
    sys.exit(not is_flat(samples))


if __name__ == "__main__":
    main()
