"""Double precision, without touching JAX's global settings."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax


@contextmanager
def float64() -> Iterator[None]:
    """Compute in float64 inside the block. The setting is local to the calling thread."""
    with jax.enable_x64(True), jax.default_matmul_precision("highest"):
        yield
