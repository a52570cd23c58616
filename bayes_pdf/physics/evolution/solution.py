"""The evolution equation, solved for each Mellin moment N with no expansion of its solution."""

import numpy as np

from bayes_pdf.physics.evolution.anomalous import Moments, splitting_moments
from bayes_pdf.physics.evolution.nnlo import matching
from bayes_pdf.physics.evolution.splitting import Complexes
from bayes_pdf.physics.evolution.theory import Point, Theory
from bayes_pdf.physics.hadrons import GLUON

CURVES = (GLUON, *(quark + sign for sign in "+-" for quark in "udscb"))
"""The basis of every operator. A quark that is not active stays as it is."""

_PLUS, _MINUS = 1, 6  # where each kind starts in CURVES
_STEP = 0.04  # in ln α_s
_GAUSS = 0.5 + np.array([-1, 1]) / np.sqrt(12)


def mellin_operator(
    moments: Moments, start: Point, end: Point, polarization: str, theory: Theory
) -> Complexes:
    """E[N, curve at the end, curve at the start]."""
    total, n_f = _identity(len(moments)), start.n_f
    for first, last in theory.legs(start, end):
        if theory.order == "NNLO" and first.n_f != n_f:
            above = Point(first.scale, max(n_f, first.n_f))
            jump = _threshold(moments, above, polarization, theory)
            total = jump @ total if first.n_f > n_f else np.linalg.solve(jump, total)
        n_f = first.n_f
        if first != last:
            total = _leg(moments, first, last, polarization, theory) @ total
    return total


def _identity(count: int) -> Complexes:
    return np.tile(np.eye(len(CURVES), dtype=complex), (count, 1, 1))


def _leg(
    moments: Moments, start: Point, end: Point, polarization: str, theory: Theory
) -> Complexes:
    n_f = start.n_f
    splitting = splitting_moments(moments, n_f, theory.loops, polarization)
    first, last = (np.log(theory.coupling(point) / (4 * np.pi)) for point in (start, end))
    edges, step = np.linspace(first, last, int(abs(last - first) / _STEP) + 2, retstep=True)
    a_powers = np.exp(edges[:-1, None] + step * _GAUSS)[..., None] ** np.arange(theory.loops)
    shares = -step * a_powers / (a_powers @ theory.beta(n_f))[..., None]  # [step, node, loop]

    plus, minus, valence = np.exp(
        np.tensordot(shares.sum(axis=(0, 1)) / 2, splitting.non_singlet, 1)
    )
    operator = _identity(len(moments))
    pluses, minuses = slice(_PLUS, _PLUS + n_f), slice(_MINUS, _MINUS + n_f)
    operator[:, pluses, pluses] *= plus[:, None, None]
    operator[:, minuses, minuses] *= minus[:, None, None]
    operator[:, minuses, minuses] += (valence - minus)[:, None, None] / n_f
    if polarization == "transversity":
        return operator

    singlet = np.eye(2, dtype=complex)
    for early, late in np.tensordot(shares, splitting.singlet, 1):
        # A Magnus step of fourth order.
        exponent = (early + late) / 2 + (late @ early - early @ late) * np.sqrt(3) / 12
        singlet = _exponential(exponent) @ singlet
    operator[:, pluses, pluses] += (singlet[:, 0, 0] - plus)[:, None, None] / n_f
    operator[:, pluses, 0] = singlet[:, 0, 1, None] / n_f
    operator[:, 0, pluses] = singlet[:, 1, 0, None]
    operator[:, 0, 0] = singlet[:, 1, 1]
    return operator


def _exponential(matrices: Complexes) -> Complexes:
    """Of 2 × 2 matrices, in closed form: SciPy's loops over them."""
    mean = np.trace(matrices, axis1=1, axis2=2)[:, None, None] / 2
    rest = matrices - mean * np.eye(2)
    root = np.sqrt(rest[:, :1, :1] ** 2 + rest[:, :1, 1:] * rest[:, 1:, :1])
    return np.exp(mean) * (np.cosh(root) * np.eye(2) + np.sinc(1j * root / np.pi) * rest)


def _threshold(moments: Moments, above: Point, polarization: str, theory: Theory) -> Complexes:
    """The jump at NNLO on the way up. What the heavy quark already holds passes through."""
    light = above.n_f - 1
    a = theory.coupling(above) / (4 * np.pi)
    qq, gg, gq, hg, hq = a**2 * matching(moments, light, polarization)
    operator = _identity(len(moments))
    for offset in (_PLUS, _MINUS):
        quarks = slice(offset, offset + light)
        operator[:, quarks, quarks] *= 1 + qq[:, None, None]
    pluses, heavy = slice(_PLUS, _PLUS + light), _PLUS + light
    operator[:, 0, 0] += gg
    operator[:, 0, pluses] = gq[:, None]
    operator[:, heavy, 0] = hg
    operator[:, heavy, pluses] = hq[:, None]
    return operator
