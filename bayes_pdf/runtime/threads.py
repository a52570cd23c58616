"""Work on every core. Compiled programs and NumPy release the interpreter's lock."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel[T](function: Callable[..., T], *arguments: Iterable[object]) -> list[T]:
    """``map``, with one thread for each core."""
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(function, *arguments))
