"""``--prior gp``: the Gibbs kernel (arXiv:2404.07573), or a squared exponential in ln x."""

from typing import Literal

import numpy as np

from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.hadrons import Hadron
from bayes_pdf.priors.process import Envelope, GaussianProcessPrior
from bayes_pdf.priors.process_kernels import (
    POINTS,
    FixedKernel,
    Hyperparameter,
    Kernel,
    LengthKernel,
    Setting,
)

_GIBBS_OFFSET = 1e-6


def gp_prior(
    hadron: Hadron,
    scale: float,
    *,
    kernel: Literal["gibbs", "log"] = "gibbs",
    length: Setting = (0.5, 5.0),
    sigma: Setting = (0.3, 5.0),
    valence_a: Setting = (0.4, 1.0),
    valence_b: Setting = 0.0,
    sea_a: Setting = (-0.3, 0.2),
    sea_b: Setting = 4.0,
) -> GaussianProcessPrior:
    """x·q is σ x^a (1−x)^b times a process of unit variance, for each valence quark and sea.

    A number fixes a hyperparameter, and a pair is the range over which it is integrated. With
    b = 0, the curve is conditioned on vanishing at x = 1.
    """
    lengths = Hyperparameter.create("length", length, (0.1, 20), logarithmic=True)
    prefactor, separation = {"gibbs": _gibbs, "log": _log_squared_exponential}[kernel]()
    chosen: Kernel = LengthKernel(prefactor, separation, lengths)
    if not lengths.sampled:
        chosen = FixedKernel.create(prefactor * np.exp(-separation / lengths.low**2))
    valence = Envelope.create("valence", sigma, valence_a, valence_b)
    sea = Envelope.create("sea", sigma, sea_a, sea_b)
    return GaussianProcessPrior.create(hadron, scale, chosen, valence, sea)


def _gibbs() -> tuple[Floats, Floats]:
    """Its correlation length is ``length * (x + 1e-6)``."""
    shifted = POINTS + _GIBBS_OFFSET
    squares = np.add.outer(shifted**2, shifted**2)
    prefactor = np.sqrt(2 * np.outer(shifted, shifted) / squares)
    return prefactor, np.subtract.outer(POINTS, POINTS) ** 2 / squares


def _log_squared_exponential() -> tuple[Floats, Floats]:
    separation = np.subtract.outer(np.log(POINTS), np.log(POINTS)) ** 2 / 2
    return np.ones_like(separation), separation
