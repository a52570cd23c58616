"""A set's distribution before and after measurements.

Each state maps values[member, column] to a centre and to shifts[direction, column], whose Gram
matrix is the covariance. So curves, ratios, rows and planned moments are all treated alike.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bayes_pdf.errors import FitError, InputError
from bayes_pdf.io.lhapdf.pdf_set import PdfSet
from bayes_pdf.physics.grid import Floats

METHODS = ("auto", "profile", "gaussian", "reweight")
MIN_EFFECTIVE_REPLICAS = 50
"""With this many, a band's width is itself known to a tenth."""
FAR_MOVE, MAX_MOVE = 3.0, 5.0
"""In the set's standard deviations. Its members say little about curves so far away."""


@dataclass(frozen=True)
class State:
    method: str
    center: Callable[[Floats], Floats]
    shifts: Callable[[Floats], Floats]
    effective_replicas: float
    """Infinite for a Hessian set, which has no sampling noise."""
    notes: tuple[str, ...] = ()

    def error(self, values: Floats) -> Floats:
        return np.linalg.norm(self.shifts(values), axis=0)


def published(pdf: PdfSet) -> State:
    if not pdf.has_errors:
        raise InputError(f"{pdf.name} cannot serve as a prior, as it has {pdf.uncertainty}.")
    errors = pdf.uncertainty
    count = errors.fit_members if errors.kind == "replicas" else np.inf
    _require_replicas(count, f"{pdf.name} has")
    return State("none", errors.central, errors.shifts, count)


def updated(pdf: PdfSet, residuals: Floats, method: str) -> State:
    """Condition on residuals[member, row], predicted minus measured, with unit covariance."""
    replicas = pdf.uncertainty.kind == "replicas"
    can_reweight = replicas and not pdf.uncertainty.parameters
    if method == "reweight" and not can_reweight:
        raise InputError(
            f"Reweighting needs replicas alone, and {pdf.name} has {pdf.uncertainty}."
            " Leave the method at auto."
        )
    if method not in ("auto", "reweight") or not can_reweight:
        return _gaussian(pdf, residuals)

    weights = softmax(-0.5 * np.sum(residuals[1:] ** 2, axis=1))
    count = 1 / np.sum(weights**2)
    if method == "auto" and count < MIN_EFFECTIVE_REPLICAS:
        note = (
            f"Reweighting would leave {count:.1f} effective replicas of {len(weights)}, so the"
            " replicas were taken as a Gaussian and updated in closed form."
        )
        return _gaussian(pdf, residuals, note)
    _require_replicas(count, f"Reweighting {pdf.name} leaves", " or the method gaussian")
    spread = np.sqrt(weights * count / (count - 1))[:, None]
    return State(
        "reweight", lambda v: weights @ v[1:], lambda v: spread * (v[1:] - weights @ v[1:]), count
    )


def _gaussian(pdf: PdfSet, residuals: Floats, *notes: str) -> State:
    """Profiling and the Gaussian update: one standard normal parameter for each direction."""
    prior = published(pdf)
    axes, strength, rows = np.linalg.svd(prior.shifts(residuals), full_matrices=False)
    moves = -strength / (1 + strength**2) * (rows @ prior.center(residuals))
    if (farthest := abs(moves).max()) > FAR_MOVE:
        moved = f"The data move {pdf.name} by {farthest:.1f} of its standard deviations"
        if farthest > MAX_MOVE:
            raise FitError(
                f"{moved}; past {MAX_MOVE:g}, its members cannot say what a new fit would give."
                " Check the rows' powers and scale, or weigh the data less with a tolerance."
            )
        notes += (f"{moved}, beyond its members. The result is a linear extrapolation.",)

    # Each direction that the data fix uses up a replica, and by chance narrows everything else.
    fixed = np.sum(strength**2 / (1 + strength**2))
    count = prior.effective_replicas - fixed
    _require_replicas(count, f"These data fix {fixed:.0f} directions of {pdf.name}, which leaves")
    unbias = 1 / np.sqrt(1 - fixed / (prior.effective_replicas - 1))
    cut = axes * (1 - 1 / np.sqrt(1 + strength**2))

    def shifts(values: Floats) -> Floats:
        before = prior.shifts(values)
        return unbias * (before - cut @ (axes.T @ before))

    method = "gaussian" if np.isfinite(count) else "profile"
    return State(
        method, lambda v: prior.center(v) + axes @ moves @ prior.shifts(v), shifts, count, notes
    )


def _require_replicas(count: float, subject: str, alternative: str = "") -> None:
    if not count >= MIN_EFFECTIVE_REPLICAS:
        raise FitError(
            f"{subject} {count:.1f} effective replicas, and a band needs"
            f" {MIN_EFFECTIVE_REPLICAS}. Use a set with more replicas{alternative}."
        )
