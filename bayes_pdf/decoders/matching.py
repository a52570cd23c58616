"""Removing the part of a decoder's error that precise moments rule out."""

from collections.abc import Callable

import numpy as np

from bayes_pdf.physics.grid import Floats

_FINEST_MATCH = 1e-3
_STEPS = 5


def matched(
    scores: Floats,
    modes: Floats,
    predict: Callable[[Floats], Floats],
    moments: Floats,
    covariance: Floats,
) -> Floats:
    """Move each replica's scores along the error's ``modes`` towards its own moments.

    These are Gauss–Newton steps with one Jacobian for all. A replica takes only those that help it.
    """
    centre = scores.mean(axis=(0, 1))
    tolerance = covariance + np.diag((_FINEST_MATCH * predict(centre)) ** 2 + 1e-300)
    whitening = np.linalg.inv(np.linalg.cholesky(tolerance)).T
    slopes = (predict(centre + 1e-3 * modes) - predict(centre)) @ whitening / 1e-3
    inverse = np.linalg.inv(np.eye(len(modes)) + slopes @ slopes.T)

    def evaluate(shifts: Floats) -> tuple[Floats, Floats]:
        with np.errstate(over="ignore", invalid="ignore"):
            misses = (moments - predict(scores + np.tensordot(shifts, modes, 1))) @ whitening
            return misses, (np.concatenate([misses, shifts], axis=-1) ** 2).sum(-1, keepdims=True)

    shifts = np.zeros((*scores.shape[:2], len(modes)))
    misses, cost = evaluate(shifts)
    length = np.ones_like(cost)
    for _ in range(_STEPS):
        trial = shifts + length * (misses @ slopes.T - shifts) @ inverse
        new_misses, new_cost = evaluate(trial)
        better = new_cost < cost
        shifts, misses = np.where(better, trial, shifts), np.where(better, new_misses, misses)
        cost, length = np.where(better, new_cost, cost), np.where(better, length, length / 2)
    return scores + np.tensordot(shifts, modes, 1)
