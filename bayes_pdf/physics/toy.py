"""The toy family of Kriesten and Hobbs (arXiv:2312.02278, Eqs. 18 and 19).

x·q = N x^α (1−x)^β (1 + γ√x + δx), independently for each q⁺ and q⁻. The paper prints q, but
its ranges describe x·q. Nothing ties the curves together, so many draws are unphysical.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import betaln

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import LOG_1MX, LOG_X, X, moment_weights
from bayes_pdf.physics.hadrons import Hadron
from bayes_pdf.runtime.precision import fresh

PLUS_RANGES = np.array([(0.25, 1.25), (-0.25, 0.5), (1, 5), (0.1, 9.9), (0.1, 9.9)])
"""The uniform ranges of N, α, β, γ and δ for a q⁺."""
MINUS_RANGES = np.array([(0.5, 1.25), (1, 5), (0.1, 9.9), (0.1, 9.9)])
"""The uniform ranges of α, β, γ and δ for a q⁻, whose N comes from its number sum rule."""


def check_toy_serves(hadron: Hadron) -> None:
    if hadron.is_polarized:
        raise InputError("The toy family is positive, so it describes only unpolarized curves.")


def toy_curve(parameters: Array) -> Array:
    """x·q on the grid, from (N, α, β, γ, δ)."""
    norm, alpha, beta, gamma, delta = parameters
    x, log_x, log_1mx = fresh((X, LOG_X, LOG_1MX))
    return norm * jnp.exp(alpha * log_x + beta * log_1mx) * (1 + gamma * np.sqrt(x) + delta * x)


def toy_valence(shape: Array, number: float) -> Array:
    """x·q⁻ on the grid, from (α, β, γ, δ), with this integral."""
    curve = toy_curve(jnp.concatenate([jnp.ones(1), shape]))
    return number * curve / (curve @ moment_weights(0))


def toy_moment(parameters: Array, power: int) -> Array:
    """The integral of x**power * q in closed form: Eq. 19 at n = power − 1."""
    norm, alpha, beta, gamma, delta = parameters
    terms = jnp.exp(betaln(alpha + power + np.array([0, 0.5, 1]), beta + 1))
    return norm * (terms[0] + gamma * terms[1] + delta * terms[2])
