"""Progress on standard error."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.progress import track as rich_track

type Report = Callable[[str], None]


@contextmanager
def stages(show: bool = True) -> Iterator[Report]:
    """Yield a function that names the current stage beside a spinner and the elapsed time."""
    console = Console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    live = show and (console.is_terminal or console.is_jupyter)
    with Progress(*columns, console=console, transient=True, disable=not live) as progress:
        task = progress.add_task("")
        yield lambda stage: progress.update(task, description=stage)


def track[T](items: Sequence[T], description: str, show: bool = True) -> Iterator[T]:
    """Iterate with a progress bar."""
    console = Console(stderr=True)
    live = show and (console.is_terminal or console.is_jupyter)
    yield from rich_track(items, description, console=console, transient=True, disable=not live)
