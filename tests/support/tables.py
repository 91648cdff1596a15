"""Write a text as a file and read it back in a form that is easy to compare."""

import math

from nilometerd.connectors.files import Layout, read_table


def table_of(folder, content, name="readings.csv", **options):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, Layout(**options))


def pairs(table):
    """(time, value) for each reading: the time as short as the table's resolution, and None for a gap."""
    unit = {"month": "M", "day": "D", "time": "m"}[table.resolution]
    times = table.times_s.astype("M8[s]").astype(f"M8[{unit}]").astype(str).tolist()
    return [
        (time, None if math.isnan(value) else value)
        for time, value in zip(times, table.values.tolist(), strict=True)
    ]
