"""Closure tests: data made from a known truth, and how far a fit to them strays from it."""

from typing import Literal

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.noise import Noise

type Level = Literal["L0", "L1", "L2"]


def data_replicas(
    values: Floats, noise: Noise, replicas: int, generator: np.random.Generator
) -> Floats:
    """[replica, row]: the values, each time with an independent draw of their errors."""
    normals = generator.standard_normal((replicas, len(values)))
    return values + normals @ np.linalg.cholesky(noise.covariance).T


def closure_data(
    level: Level, exact: Floats, noise: Noise, replicas: int, generator: np.random.Generator
) -> tuple[Floats, Floats]:
    """The central values [row] and each replica's data [replica, row], from the truth's rows.

    L0 is exact. L1 adds one draw of the errors, shared by all replicas, as an experiment would.
    L2 adds another for each replica. Generators in the same state give L1 and L2 one shared draw.
    """
    if level not in ("L0", "L1", "L2"):
        raise InputError(f"unknown closure level {level!r}; choose from L0, L1, L2.")
    central = exact if level == "L0" else data_replicas(exact, noise, 1, generator)[0]
    if level == "L2":
        return central, data_replicas(central, noise, replicas, generator)
    return central, np.tile(central, (replicas, 1))


def bias_and_variance(predictions: Floats, exact: Floats, noise: Noise) -> tuple[Floats, Floats]:
    """From predictions[..., replica, row]: χ² per row of their mean against the truth's rows, and
    the average χ² per row of a replica against that mean.

    Over many experiments, an ensemble whose spread is faithful has as much bias as variance.
    """
    misses = (predictions - exact) @ noise.whitening().T
    return (misses.mean(axis=-2) ** 2).mean(axis=-1), misses.var(axis=-2).mean(axis=-1)
