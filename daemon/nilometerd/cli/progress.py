"""A progress bar for long work."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from nilometer.progress import Progress, silent


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Draw on stderr and vanish at the end. A pipe or a log gets nothing."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield silent
        return
    from rich import progress as bars  # It is slow to load.
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as display:
        task = display.add_task(label, total=1)
        yield lambda share: display.update(task, completed=share)
