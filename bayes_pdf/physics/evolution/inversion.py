"""From a factor E(N) on the moments to the matrix that does the same to a curve on the grid.

With y = ln(1/x) and s = N − 1, E is the Laplace transform of a kernel k, and x·q becomes
∫ k(t) (x·q)(y − t) dt. Each grid interval takes a Gauss rule. In the one next to t = 0, where k is
a distribution, the polynomial through the Gauss nodes is integrated exactly instead.
"""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import factorial

from bayes_pdf.physics.evolution.splitting import Complexes
from bayes_pdf.physics.grid import LOG_X, LOGIT_X, Floats, X

_NODES = 6
_STENCIL = 8
_CENTRED_UNTIL = (0.55, 0.65, 0.75)

# One hyperbola serves a factor of 8 in t (Weideman and Trefethen). Its arms rise at 3π/4.
_BAND_EDGES = 21.0 / 8.0 ** np.arange(9)
_STEP = 0.07
_ANGLES = 1j * _STEP * (np.arange(58) + 0.5) - np.pi / 4
_SIZES = 20 / _BAND_EDGES[:-1, None]
_S = _SIZES * (1 + np.sin(_ANGLES))
_DS = _SIZES * np.cos(_ANGLES) * _STEP / np.pi

CONTOUR: Complexes = 1 + _S.ravel()
"""The N at which a factor is needed."""


def grid_matrices(factors: Complexes) -> Floats:
    """M[channel, x, x] from E[channel, N] on ``CONTOUR``."""
    bands, basis = _quadrature()
    weights = np.zeros((len(factors), len(X) * len(basis)))
    for (places, rule), part in zip(bands, np.split(factors, len(bands), axis=1), strict=True):
        weights[:, places] = np.hstack([part.real, -part.imag]) @ rule
    matrices = (weights.reshape(-1, len(basis)) @ basis).reshape(-1, len(X), len(X))
    constant = (factors == factors[:, :1]).all(axis=1)
    matrices[constant] = factors[constant, :1, None].real * np.eye(len(X))
    return matrices


def local_interpolation(x: Floats) -> Floats:
    """A matrix from a curve on the grid to its values at ``x``, which may reach 1.

    A centred polynomial or a spline swings below zero on a steeply falling curve. So at large x
    the stencil looks only towards x = 1, which cannot.
    """
    matrix = np.zeros((len(x), len(X)))
    intervals = np.clip(np.searchsorted(X, x, side="right") - 1, 0, None)
    knots = np.arcsinh(LOGIT_X / 3)
    for interval in np.unique(intervals):
        rows = np.flatnonzero(intervals == interval)
        if interval == len(X) - 1:
            matrix[rows, -1] = np.log(x[rows]) / LOG_X[-1]
            continue
        first = max(interval - sum(X[interval] < limit for limit in _CENTRED_UNTIL), 0)
        stencil = knots[first : first + _STENCIL]
        offsets = np.arcsinh(np.log(x[rows] / (1 - x[rows])) / 3)[:, None, None] - stencil
        same = np.eye(len(stencil), dtype=bool)
        ratios = np.where(same, 1, offsets / (stencil[:, None] - stencil + same))
        matrix[rows, first : first + _STENCIL] = ratios.prod(axis=-1)
    return matrix


@cache
def _quadrature() -> tuple[list[tuple[NDArray[np.intp], Floats]], Floats]:
    """For each contour, the (x, node) pairs that it serves with their rule; and M[node, x]."""
    edges = np.append(-LOG_X, 0.0)
    widths = -np.diff(edges)
    nodes, gauss = np.polynomial.legendre.leggauss(_NODES)
    nodes, gauss = (nodes + 1) / 2, gauss / 2
    y = edges[1:, None] + widths[:, None] * nodes

    point, interval = np.triu_indices(len(X))
    near = point == interval
    # Integrating (δ − t)^m against k over (0, δ) gives m! times the inverse of E / s^(m+1) at δ.
    t = np.where(near[:, None], widths[interval, None], edges[point, None] - y[interval])
    to_powers = np.linalg.inv(np.vander(nodes, increasing=True))
    powers = np.arange(_NODES)

    bands = []
    for (top, bottom), s, ds in zip(pairwise(_BAND_EDGES), _S, _DS, strict=True):
        pair, node = np.nonzero((t <= top) & (t > bottom))
        rule = np.exp(t[pair, node, None] * s) * ds
        width, close = widths[interval[pair], None], near[pair]
        rule[~close] *= (width * gauss[node, None])[~close]
        moments = factorial(powers) / (width[close] * s)[..., None] ** powers
        rule[close] *= np.einsum("psm,mp->ps", moments, to_powers[:, node[close]]) / s
        places = (point[pair] * len(X) + interval[pair]) * _NODES + node
        bands.append((places, np.vstack([rule.real.T, rule.imag.T])))
    return bands, local_interpolation(np.exp(-y.ravel()))
