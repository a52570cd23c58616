"""JAX random keys, drawn by NumPy so that making them compiles nothing."""

import jax
import numpy as np
from jax import Array


def new_keys(generator: np.random.Generator, *shape: int) -> np.ndarray:
    return generator.integers(2**32, size=(*shape, 2), dtype=np.uint32)


def as_key(words: Array) -> Array:
    """Inside a program: the key, or keys, that ``new_keys`` drew."""
    return jax.random.wrap_key_data(words, impl="threefry2x32")
