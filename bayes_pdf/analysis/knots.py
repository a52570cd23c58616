"""Knots close enough for LHAPDF's local cubics to return the curves."""

from itertools import pairwise

import numpy as np

from bayes_pdf.physics.evolution import Point, Theory
from bayes_pdf.physics.grid import Floats

_X_ENDS = np.array([1e-7, 1 - 1e-4])
_X_COUNT = 160
_Q_STEP = 0.06  # in ln ln(Q/Λ)
_LAMBDA = 0.2


def x_knots() -> Floats:
    """Even in ln x at small x, in x in the middle and in ln(1 − x) at large x; then 1."""
    first, last = np.log(_X_ENDS / (1 - _X_ENDS))
    x = 1 / (1 + np.exp(-np.linspace(first, last, 20_000)))
    length = np.log(x) + 12 * x - 0.8 * np.log1p(-x)
    return _rounded([*np.interp(np.linspace(length[0], length[-1], _X_COUNT), length, x), 1.0])


def scale_knots(theory: Theory, low: float, high: float, through: float) -> list[list[Point]]:
    """One subgrid for each number of flavours. The scale ``through`` is a knot if it is inside."""
    subgrids = []
    for first, last in theory.legs(theory.point(low), theory.point(high)):
        if first.scale < last.scale:
            stops = [first.scale, *[through] * (first.scale < through < last.scale), last.scale]
            scales = {q for ends in pairwise(stops) for q in _between(*ends)} | set(stops)
            subgrids.append([Point(float(q), first.n_f) for q in sorted(scales)])
    return subgrids


def _between(low: float, high: float) -> Floats:
    first, last = np.log(np.log(np.array([low, high]) / min(_LAMBDA, low / 2)))
    count = max(int(np.ceil((last - first) / _Q_STEP)), 2)
    # LHAPDF's slope at the edge of a subgrid is one-sided, so the steps shorten there.
    shares = np.array([0.15, 0.5, *range(1, count), count - 0.5, count - 0.15]) / count
    scales = _rounded(min(_LAMBDA, low / 2) * np.exp(np.exp(first + shares * (last - first))))
    return scales[(scales > low) & (scales < high)]


def _rounded(values: Floats | list[float]) -> Floats:
    return np.array([float(f"{value:.7g}") for value in values])
