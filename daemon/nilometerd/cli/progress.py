"""A progress bar for long work."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from nilometer.progress import Progress


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Draw on stderr and vanish at the end. A pipe or a log gets nothing."""
    console = Console(stderr=True)
    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as display:
        task = display.add_task(label, total=1)
        yield lambda share: display.update(task, completed=share)
