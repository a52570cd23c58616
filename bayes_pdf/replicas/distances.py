"""How far apart two ensembles are. Replicas run along ``axis``, and their numbers may differ."""

import numpy as np
from numpy.typing import ArrayLike

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats


def ensemble_distance(first: ArrayLike, second: ArrayLike, *, axis: int = 0) -> Floats:
    """|mean₁ − mean₂| / √(σ₁²/N₁ + σ₂²/N₂): about 1 for independent samples of one distribution."""
    first, second = _by_replica(first, second, axis)
    variance = first.var(axis=0, ddof=1) / len(first) + second.var(axis=0, ddof=1) / len(second)
    return _in_units(first, second, np.sqrt(variance))


def mean_shift(ensemble: ArrayLike, reference: ArrayLike, *, axis: int = 0) -> Floats:
    """|mean − reference's mean|, in units of the reference's standard deviation."""
    ensemble, reference = _by_replica(ensemble, reference, axis)
    return _in_units(ensemble, reference, reference.std(axis=0, ddof=1))


def _by_replica(first: ArrayLike, second: ArrayLike, axis: int) -> tuple[Floats, Floats]:
    first, second = (np.moveaxis(np.asarray(each, float), axis, 0) for each in (first, second))
    if first.shape[1:] != second.shape[1:] or min(len(first), len(second)) < 2:
        raise InputError(
            "Expected two ensembles of at least 2 replicas on the same points, received"
            f" {len(first)} of shape {first.shape[1:]} and {len(second)} of shape"
            f" {second.shape[1:]}."
        )
    return first, second


def _in_units(first: Floats, second: Floats, unit: Floats) -> Floats:
    """Where neither ensemble spreads, equal means are 0 apart and unequal ones infinitely far."""
    gap = abs(first.mean(axis=0) - second.mean(axis=0))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(gap == 0, 0.0, gap / unit)
