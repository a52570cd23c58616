"""Evolution as matrices: on curves, and on the weights of functionals."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.physics.evolution.inversion import CONTOUR, grid_matrices
from bayes_pdf.physics.evolution.solution import CURVES, mellin_operator
from bayes_pdf.physics.evolution.theory import Point, Theory
from bayes_pdf.physics.grid import DX, Floats, X, moment_weights
from bayes_pdf.physics.hadrons import polarization_named
from bayes_pdf.physics.observables import MAX_POWER

type Blocks = Mapping[tuple[str, str], Floats]
"""M[x, x] for each (curve at the end, curve at the start) that is not zero."""

_NEGLIGIBLE = 1e-11  # what rounding leaves of a mixing that cancels


@lru_cache(maxsize=8)
def evolution_operator(start: Point, end: Point, polarization: str, theory: Theory) -> Blocks:
    """The matrices that take x·q on the grid from one point to another."""
    factors = mellin_operator(tuple(CONTOUR), start, end, polarization, theory)
    pairs = np.argwhere(abs(factors).max(axis=0) > _NEGLIGIBLE)
    channels = factors[:, pairs[:, 0], pairs[:, 1]].T
    # Flavour symmetry makes most channels copies of a few.
    keys = [channel.astype(np.complex64).tobytes() for channel in channels]
    distinct = dict(zip(keys, channels, strict=True))
    matrices = dict(zip(distinct, grid_matrices(np.array(list(distinct.values()))), strict=True))

    blocks = {}
    for (row, column), key in zip(pairs, keys, strict=True):
        block = matrices[key]
        if polarization == "unpolarized" and CURVES[row].endswith("-"):
            block = _keeping_number(block, row == column)
        block.flags.writeable = False
        blocks[CURVES[row], CURVES[column]] = block
    return blocks


def evolved_weights(
    weights: Mapping[str, Floats],
    *,
    start: float,
    end: float,
    polarization: str = "unpolarized",
    theory: Theory | None = None,
) -> dict[str, Floats]:
    """A functional of the curves at ``end``, as weights on a prior's curves at ``start``.

    A Mellin moment stays one, with exact factors. The result may name curves that the prior sets
    to zero, such as s⁻, which ``Hadron.reduce`` drops. It never names bottom.
    """
    if unknown := [curve for curve in weights if curve not in CURVES]:
        raise InputError(f"Cannot evolve {unknown[0]!r}; the curves are {', '.join(CURVES)}.")
    theory = (theory or Theory()).without_bottom_at(start)
    path = theory.point(start), theory.point(end), polarization_named(polarization), theory
    pulled: dict[str, Floats] = defaultdict(lambda: np.zeros(len(X)))
    for curve, vector in weights.items():
        power = _power_of(vector)
        diverges = power == 0 and path[2] == "unpolarized" and not curve.endswith("-")
        if power is None or diverges:
            for (target, source), block in evolution_operator(*path).items():
                if target == curve:
                    pulled[source] += vector @ block
        else:
            factors = _moment_factors(*path)[power, CURVES.index(curve)]
            for index in np.flatnonzero(abs(factors) > _NEGLIGIBLE):
                pulled[CURVES[index]] += factors[index] * vector

    # In u+ − d+ the singlet cancels, and a fit should then not have to sample the gluon.
    noise = _NEGLIGIBLE * max((abs(vector).max() for vector in weights.values()), default=0)
    return {c: w for c, w in pulled.items() if c[0] != "b" and abs(w).max() > noise}


@lru_cache(maxsize=64)
def _moment_factors(start: Point, end: Point, polarization: str, theory: Theory) -> Floats:
    """E[power, curve at the end, curve at the start]."""
    # The unpolarised q⁻ keep their numbers, and the other curves have none.
    lowest = int(polarization == "unpolarized")
    moments = tuple(complex(power + 1) for power in range(lowest, MAX_POWER + 1))
    factors = mellin_operator(moments, start, end, polarization, theory).real
    return np.array([np.eye(len(CURVES))] * lowest + list(factors))


def _power_of(vector: Floats) -> int | None:
    """The power of the moment of which these weights are a multiple, if they are."""
    moments = moment_weights(np.arange(MAX_POWER + 1)[:, None])
    multiples = moments * (vector[-1] / moments[:, -1:])
    matches = np.flatnonzero(np.isclose(vector, multiples, rtol=1e-12, atol=1e-200).all(axis=1))
    return int(matches[0]) if len(matches) else None


def _keeping_number(block: Floats, diagonal: bool) -> Floats:
    """Valence number that flows below the grid stays in its first point, so the sum rule holds."""
    number = DX / X
    kept = block.copy()
    kept[0] += (diagonal * number - number @ block) / number[0]
    return kept
