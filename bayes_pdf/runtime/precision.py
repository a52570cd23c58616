"""Double precision, without touching JAX's global settings."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax
import numpy as np


@contextmanager
def float64() -> Iterator[None]:
    """Compute in float64 inside the block. The setting is local to the calling thread."""
    with jax.enable_x64(True), jax.default_matmul_precision("highest"):
        yield


def fresh[T](constants: T) -> T:
    """New views of long-lived NumPy arrays, to hand to JAX in code that runs at either precision.

    JAX remembers, by identity, how it converted an array. Given the same array at the other
    precision it reuses that conversion, and fails.
    """
    return jax.tree.map(
        lambda leaf: leaf.view() if isinstance(leaf, np.ndarray) else leaf, constants
    )
