"""Mellin moments of the splitting functions and of the threshold terms, in powers of α_s/4π."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from bayes_pdf.physics.evolution.nnlo import third_loop
from bayes_pdf.physics.evolution.splitting import Complexes, endpoints, kernels

type Moments = tuple[complex, ...]
"""Values of N, with 0 <= arg(N − 1) <= 3π/4."""

# The transform runs along a tilted ray in t = ln(1/x), which continues it to negative Re N.
_LOG_STEP = 0.07
_T = np.exp(np.arange(-42, 6, _LOG_STEP) - 3j * np.pi / 8)


class Splitting(NamedTuple):
    non_singlet: Complexes
    """[loop, kind, N], for differences of q⁺, differences of q⁻ and the sum of all q⁻."""
    singlet: Complexes
    """[loop, N, 2, 2], on the sum of all q⁺ and the gluon."""


@lru_cache(maxsize=64)
def splitting_moments(moments: Moments, n_f: int, loops: int, polarization: str) -> Splitting:
    """P(N), such that dq/d ln Q² = Σ a^(k+1) P_k q."""
    s = np.array(moments, complex) - 1
    transform, x_dt = np.exp(-np.outer(_T, s)), np.exp(-_T) * _T * _LOG_STEP
    harmonic = digamma(s + 1) + np.euler_gamma

    rows = []
    orders = zip(kernels(-_T, n_f / 2, polarization), endpoints(n_f / 2, polarization), strict=True)
    for loop, (order, (poles, deltas)) in enumerate(orders, 1):
        plus, minus, pure, qg, gq, gg = (
            2**loop * ((kernel + pole / np.expm1(-_T)) * x_dt @ transform - pole * harmonic + delta)
            for kernel, pole, delta in zip(order, poles, deltas, strict=True)
        )
        rows.append(np.array([plus, minus, minus, plus + pure, qg, gq, gg]))
    if loops > len(rows):
        rows.append(third_loop(moments, n_f, polarization))
    table = np.array(rows[:loops])
    return Splitting(table[:, :3], table[:, 3:].transpose(0, 2, 1).reshape(loops, -1, 2, 2))
