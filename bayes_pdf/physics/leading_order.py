"""A generated table of F₂ᵖ − F₂ᵈ, with kinematics and errors like those of BCDMS.

At leading order F₂ᵖ − F₂ᵈ = x·T₃(x, Q)/6, with T₃ = u⁺ − d⁺. The matrix evolves x·T₃ from
``SCALE`` to each point's Q with the one-loop non-singlet kernel and four flavours.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.linalg import expm

from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.linear import LinearArrays, linear_data
from bayes_pdf.physics.measurements import Measurements

FLAVOR = "u+ - d+"
SCALE = 1.65
"""In GeV."""
NODES: Floats = np.concatenate(
    [np.geomspace(1e-5, 0.05, 28)[:-1], np.linspace(0.05**0.5, 1, 23) ** 2]
)

_X_BINS = (0.07, 0.1, 0.14, 0.18, 0.225, 0.275, 0.35, 0.45, 0.55, 0.65, 0.75)
_BEAMS_GEV = (120.0, 200.0, 280.0)
_INELASTICITIES = np.geomspace(0.25, 0.75, 7)
_PROTON_MASS, _COUPLING, _BETA_0, _CASIMIR = 0.938, 0.33, 25 / 3, 4 / 3
_FIRST_PROBED = 27  # evolution draws only on larger x, so the nodes below 0.05 have no weight


def true_curve(x: ArrayLike) -> Floats:
    """The x·T₃ at ``SCALE`` from which the table's values are made."""
    x = np.asarray(x, float)
    return 3.8 * x**1.1 * (1 - x) ** 3


def kinematics() -> tuple[Floats, Floats, Floats]:
    """Each row's x, Q² in GeV² and beam energy in GeV."""
    beam, x, y = np.reshape(
        np.meshgrid(_BEAMS_GEV, _X_BINS, _INELASTICITIES, indexing="ij"), (3, -1)
    )
    return x, 2 * _PROTON_MASS * beam * x * y, beam


def leading_order_arrays(seed: int | None = 0) -> LinearArrays:
    """The table on ``NODES``. Its values fluctuate by its covariance unless ``seed`` is None."""
    x, q2, beam = kinematics()
    matrix = np.zeros((len(x), len(NODES)))
    matrix[:, _FIRST_PROBED:] = [_evolved(*point) / 6 for point in zip(x, q2, strict=True)]
    covariance = _covariance(x, q2, beam)
    values = matrix @ true_curve(NODES)
    if seed is not None:
        values += np.linalg.cholesky(covariance) @ np.random.default_rng(seed).normal(size=len(x))
    return LinearArrays(matrix, NODES.copy(), values, covariance)


def leading_order_data(seed: int | None = 0) -> Measurements:
    """The same table, ready for ``infer``."""
    return linear_data(*leading_order_arrays(seed), flavor=FLAVOR, scale=SCALE, name="F2p - F2d")


def _covariance(x: Floats, q2: Floats, beam: Floats) -> Floats:
    """Errors follow the proton's F₂, which is far larger than the difference."""
    proton = 0.45 * (1 - x) ** 2
    inelasticity = q2 / (2 * _PROTON_MASS * beam * x)
    statistical = (0.016 * proton + 0.0012) * (0.7 + inelasticity)
    shared = [0.012 * proton, 0.01 * proton * x / inelasticity]
    shared += [0.008 * proton * (beam == energy) for energy in _BEAMS_GEV]
    return np.diag(statistical**2) + np.transpose(shared) @ np.array(shared)


def _evolved(x: float, q2: float) -> Floats:
    """Weights on the probed nodes that give x·T₃ at (x, Q²)."""
    basis, splitting = _splitting_matrix()
    time = 2 / _BETA_0 * np.log1p(_BETA_0 * _COUPLING / (4 * np.pi) * np.log(q2 / SCALE**2))
    return basis(np.log(x)) @ expm(time * splitting)


@cache
def _splitting_matrix() -> tuple[CubicSpline, Floats]:
    """A spline basis in ln x, and the convolution with C_F [(1 + z²)/(1 − z)]₊ in that basis."""
    nodes = NODES[_FIRST_PROBED:]
    identity = np.eye(len(nodes))
    basis = CubicSpline(np.log(nodes), identity)
    points, weights = np.polynomial.legendre.leggauss(200)
    splitting = np.zeros_like(identity)
    for index, x in enumerate(nodes[:-1]):
        z = x + (1 - x) * (points + 1) / 2
        emission = (1 - x) / 2 * weights * (1 + z**2) / (1 - z)
        splitting[index] = emission @ (basis(np.log(x / z)) - identity[index])
        splitting[index, index] += x + x**2 / 2 + 2 * np.log1p(-x)
    return basis, _CASIMIR * splitting
