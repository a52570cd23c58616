"""The three-loop splitting functions and two-loop threshold terms, from the EKO project.

Its library is GPL, so it is an optional extra that only NNLO needs.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.physics.evolution.splitting import Complexes


@lru_cache(maxsize=64)
def third_loop(moments: tuple[complex, ...], n_f: int, polarization: str) -> Complexes:
    """P[kind, N] for plus, minus, valence, qq, qg, gq and gg."""
    ekore = _library(polarization)
    kinds = ekore.constants.PID_NSP, ekore.constants.PID_NSM, ekore.constants.PID_NSV
    gammas = [
        [
            *(ekore.ad_us.gamma_ns_qcd(3, kind, sums, n_f, [0] * 3)[2] for kind in kinds),
            *ekore.ad_us.gamma_singlet_qcd(3, sums, n_f, [0] * 4)[2].ravel(),
        ]
        for sums in map(ekore.Cache, moments)
    ]
    return -np.array(gammas).T


@lru_cache(maxsize=64)
def matching(moments: tuple[complex, ...], light: int, polarization: str) -> Complexes:
    """A[kind, N] at the pole mass for qq, gg, gq, and the heavy quark from g and from q."""
    ekore = _library(polarization)
    terms = [ekore.ome_us.A_singlet(2, ekore.Cache(n), light, 0.0)[1] for n in moments]
    return np.array(terms)[:, [1, 0, 0, 2, 2], [1, 0, 1, 0, 1]].T


def _library(polarization: str) -> Any:
    if polarization != "unpolarized":
        raise InputError(f"NNLO evolution is not available for {polarization}; choose LO or NLO.")
    try:
        import ekore_rs
    except ImportError:
        raise InputError(
            "NNLO evolution needs the optional extra 'evolution', which is GPL:"
            " pip install 'bayes-pdf[evolution]'. LO and NLO work without it."
        ) from None
    return ekore_rs
