"""The MS-bar splitting functions at one and two loops, in powers of α_s/2π.

Unpolarised: Curci, Furmanski and Petronzio. Helicity: Mertig and van Neerven, and Vogelsang.
Transversity: Vogelsang, and Hayashigaki, Kanazawa and Koike. They are written for complex x.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import spence, zeta

type Complexes = NDArray[np.complex128]

CF, CA = 4 / 3, 3.0
_Z2, _Z3 = np.pi**2 / 6, float(zeta(3))


class Kernels(NamedTuple):
    """One order's kernels for x < 1. The singlet's qq is ``plus + pure``."""

    plus: Any
    minus: Any
    pure: Any = 0.0
    qg: Any = 0.0
    gq: Any = 0.0
    gg: Any = 0.0


@dataclass(frozen=True, eq=False)
class _Terms:
    """x, 1 − x, their logarithms, and the function S₂ of crossed ladders."""

    x: Complexes
    y: Complexes
    lx: Complexes
    ly: Complexes
    s2: Complexes


def kernels(log_x: Complexes, t_f: float, polarization: str) -> tuple[Kernels, Kernels]:
    """The LO and NLO kernels away from x = 1, for ``t_f`` = n_f / 2."""
    x, y = np.exp(log_x), -np.expm1(log_x)
    s2 = -2 * spence(1 + x) + log_x**2 / 2 - 2 * log_x * np.log(1 + x) - _Z2
    build = {"unpolarized": _unpolarized, "helicity": _helicity, "transversity": _transversity}
    return build[polarization](_Terms(x, y, log_x, np.log(y), s2), t_f)


def endpoints(t_f: float, polarization: str) -> list[tuple[Kernels, Kernels]]:
    """For LO and NLO, the coefficients of 1/(1 − x)₊ and of δ(1 − x)."""
    cusp = CA * (67 / 18 - _Z2) - 10 / 9 * t_f
    quark = CF * (
        CF * (3 / 8 - 3 * _Z2 + 6 * _Z3)
        + CA * (17 / 24 + 11 / 3 * _Z2 - 3 * _Z3)
        - t_f * (1 / 6 + 4 / 3 * _Z2)
    )
    gluon = CA**2 * (8 / 3 + 3 * _Z3) - (CF + 4 / 3 * CA) * t_f

    def both(q: float, g: float) -> Kernels:
        return Kernels(q, q, gg=0.0 if polarization == "transversity" else g)

    return [
        (both(2 * CF, 2 * CA), both(3 / 2 * CF, 11 / 6 * CA - 2 / 3 * t_f)),
        (both(2 * CF * cusp, 2 * CA * cusp), both(quark, gluon)),
    ]


def _soft_factor(v: _Terms, t_f: float) -> Complexes:
    """What multiplies the LO quark kernel at NLO, for any polarisation."""
    return (
        -CF * (2 * v.ly + 3 / 2) * v.lx
        + CA * (v.lx**2 / 2 + 11 / 6 * v.lx + 67 / 18 - _Z2)
        - t_f * (2 / 3 * v.lx + 10 / 9)
    )


def _quark_lines(v: _Terms, t_f: float) -> tuple[Complexes, Complexes, Complexes]:
    """q → q at LO and NLO, and q → q̄ at NLO."""
    x, y, lx = v.x, v.y, v.lx
    leading = CF * (1 + x**2) / y
    direct = leading * _soft_factor(v, t_f) + CF * (
        -CF * ((3 + 7 * x) / 2 * lx + (1 + x) / 2 * lx**2 + 5 * y)
        + CA * ((1 + x) * lx + 20 / 3 * y)
        - 4 / 3 * t_f * y
    )
    crossed = CF * (2 * CF - CA) * ((1 + x**2) / (1 + x) * v.s2 + (1 + x) * lx + 2 * y)
    return leading, direct, crossed


def _unpolarized(v: _Terms, t_f: float) -> tuple[Kernels, Kernels]:
    x, y, lx, ly, s2 = v.x, v.y, v.lx, v.ly, v.s2
    qq, direct, crossed = _quark_lines(v, t_f)
    qg, gq, gg = x**2 + y**2, (1 + y**2) / x, 1 / y + 1 / x - 2 + x * y
    pure = 20 / (9 * x) - 2 + 6 * x - 56 / 9 * x**2
    pure += (1 + 5 * x + 8 / 3 * x**2) * lx - (1 + x) * lx**2

    qg_f = 4 - 9 * x - (1 - 4 * x) * lx - (1 - 2 * x) * lx**2 + 4 * ly
    qg_f += (2 * (ly - lx) ** 2 - 4 * (ly - lx) - 4 * _Z2 + 10) * qg
    qg_a = (182 + 14 * x + 40 / x) / 9 + (136 * x - 38) / 3 * lx - 4 * ly - (2 + 8 * x) * lx**2
    qg_a += 2 * (x**2 + (1 + x) ** 2) * s2
    qg_a += (44 / 3 * lx - lx**2 - 2 * ly**2 + 4 * ly + 2 * _Z2 - 218 / 9) * qg

    gq_f = -(5 + 7 * x) / 2 + (2 + 7 / 2 * x) * lx - (1 - x / 2) * lx**2 - 2 * x * ly
    gq_f -= (3 * ly + ly**2) * gq
    gq_a = 28 / 9 + 65 / 18 * x + 44 / 9 * x**2 - (12 + 5 * x + 8 / 3 * x**2) * lx
    gq_a += (4 + x) * lx**2 + 2 * x * ly - (1 + (1 + x) ** 2) / x * s2
    gq_a += (lx**2 / 2 - 2 * lx * ly + 11 / 3 * ly + ly**2 - _Z2 + 1 / 2) * gq
    gq_t = -4 / 3 * x - (20 / 9 + 4 / 3 * ly) * gq

    gg_f = -16 + 8 * x + 20 / 3 * x**2 + 4 / (3 * x) - (6 + 10 * x) * lx - 2 * (1 + x) * lx**2
    gg_t = 2 * y + 26 / 9 * (x**2 - 1 / x) - 4 / 3 * (1 + x) * lx - 20 / 9 * gg
    gg_a = 27 / 2 * y + 67 / 9 * (x**2 - 1 / x) - (25 - 11 * x + 44 * x**2) / 3 * lx
    gg_a += 4 * (1 + x) * lx**2 + 2 * (1 / (1 + x) - 1 / x - 2 - x - x**2) * s2
    gg_a += (67 / 9 - 4 * lx * ly + lx**2 - 2 * _Z2) * gg
    return Kernels(qq, qq, 0.0, 2 * t_f * qg, CF * gq, 2 * CA * gg), Kernels(
        plus=direct + crossed,
        minus=direct - crossed,
        pure=2 * CF * t_f * pure,
        qg=t_f * (CF * qg_f + CA * qg_a),
        gq=CF * (CF * gq_f + CA * gq_a + t_f * gq_t),
        gg=t_f * (CF * gg_f + CA * gg_t) + CA**2 * gg_a,
    )


def _helicity(v: _Terms, t_f: float) -> tuple[Kernels, Kernels]:
    x, y, lx, ly, s2 = v.x, v.y, v.lx, v.ly, v.s2
    qq, direct, crossed = _quark_lines(v, t_f)
    qg, gq, gg = 2 * x - 1, 2 - x, 1 / y - 2 * x + 1

    qg_f = -22 + 27 * x - 9 * lx + 8 * y * ly + (2 * ly**2 - 4 * ly * lx + lx**2 - 4 * _Z2) * qg
    qg_a = 24 - 22 * x - 8 * y * ly + (2 + 16 * x) * lx - 2 * (ly**2 - _Z2) * qg
    qg_a += (2 * s2 - 3 * lx**2) * (2 * x + 1)

    gq_f = -1 / 2 - (4 - x) / 2 * lx - (2 + x) * ly + (lx**2 / 2 - 4 - ly**2) * gq
    gq_a = (4 - 13 * x) * lx + (10 + x) / 3 * ly + (41 + 35 * x) / 9
    gq_a += (3 / 2 * lx**2 - s2) * (2 + x) + (ly**2 - 2 * ly * lx - _Z2) * gq
    gq_t = -4 / 9 * (x + 4) - 4 / 3 * ly * gq

    gg_f = -10 * y - 2 * (5 - x) * lx - 2 * (1 + x) * lx**2
    gg_t = -4 * y - 4 / 3 * (1 + x) * lx - 20 / 9 * gg
    gg_a = (29 - 67 * x) / 3 * lx - 19 / 2 * y + 4 * (1 + x) * lx**2
    gg_a += (67 / 9 - 4 * ly * lx + lx**2 - 2 * _Z2) * gg - 2 * (1 / (1 + x) + 2 * x + 1) * s2
    return Kernels(qq, qq, 0.0, 2 * t_f * qg, CF * gq, 2 * CA * gg), Kernels(
        plus=direct - crossed,
        minus=direct + crossed,
        pure=2 * CF * t_f * (y - (1 - 3 * x) * lx - (1 + x) * lx**2),
        qg=t_f * (CF * qg_f + CA * qg_a),
        gq=CF * (CF * gq_f + CA * gq_a + t_f * gq_t),
        gg=t_f * (CF * gg_f + CA * gg_t) + CA**2 * gg_a,
    )


def _transversity(v: _Terms, t_f: float) -> tuple[Kernels, Kernels]:
    leading = 2 * CF * v.x / v.y
    direct = leading * _soft_factor(v, t_f) + CF * (CF - CA / 2) * v.y
    crossed = -CF * (CF - CA / 2) * (v.y + 4 * v.x / (1 + v.x) * v.s2)
    return Kernels(leading, leading), Kernels(direct + crossed, direct - crossed)
