"""Random shapes in x, from which the broad family builds a hadron.

At 1 GeV a shape is x^a (1−x)^b (1 + γ√x) exp(smooth random function). The exponents scatter
about Regge behaviour at small x and the counting rules at large x. Everything here is a
logarithm with no normalisation, and every random input is a standard normal.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import LOG_1MX, LOG_X, LOGIT_X, Floats, X
from bayes_pdf.runtime.precision import fresh

LOWEST_SCALE = 1.0
HIGHEST_SCALE = 10.0
_LAMBDA_QCD = 0.3

_WAVES = 16
SHAPE_PARAMETERS = 4 + _WAVES


def ripples() -> Floats:
    """Cosines with a Matérn-5/2 spectrum, whose random sum has about unit variance.

    They level off at both ends, so that the exponents alone set the limits.
    """
    order = np.arange(1, _WAVES + 1)[:, None]
    position = 1 / (1 + np.exp(-(LOGIT_X + 1) / 2.5))
    spectrum = (1 + (np.pi * order * 0.16) ** 2 / 5) ** -1.5
    spectrum /= np.sqrt((spectrum**2).sum() / 2)
    # A curve can stray further, in relative terms, towards the ends, where it is small.
    return spectrum * np.cos(np.pi * order * position) * (1 + 5 * X**2 + 0.004 / (X + 0.01))


@dataclass(frozen=True)
class ShapeLaw:
    """The distribution of one shape. Each pair is a median and a width."""

    small_x: tuple[float, float]
    """The exponent a. It is log-normal for a valence-like shape, which must vanish at x = 0."""
    large_x: tuple[float, float]
    """The exponent b, log-normal."""
    ripple: float
    """The median size of the smooth random function, itself log-normal."""
    drift: tuple[float, float]
    """How much evolution adds to a and b for each unit of ``evolution_time``."""
    valence: bool = False

    def log_shape(self, z: Array) -> Array:
        """The logarithm of the shape at 1 GeV, from ``SHAPE_PARAMETERS`` standard normals."""
        (a, a_width), (b, b_width) = self.small_x, self.large_x
        power = a * jnp.exp(a_width * z[0]) if self.valence else a + a_width * z[0]
        log_shape = power * fresh(LOG_X) + b * jnp.exp(b_width * z[1]) * fresh(LOG_1MX)
        if self.valence:
            log_shape += jnp.log1p(6 * jnp.exp(0.8 * z[2]) * np.sqrt(X))
        else:
            log_shape += 0.5 * z[2] * np.sqrt(X)
        return log_shape + self.ripple * jnp.exp(0.3 * z[3]) * (z[4:] @ ripples())

    @property
    def evolution(self) -> Floats:
        """The change in the log shape for each unit of ``evolution_time``."""
        # At the smallest x, evolution rises more slowly than any power.
        return self.drift[0] * np.log(X + 1e-4) + self.drift[1] * LOG_1MX


@dataclass(frozen=True)
class AsymmetryLaw:
    """The distribution of ½ ln(d̄/ū) in the proton: of either sign, and zero at small x."""

    size: float

    def log_shape(self, z: Array) -> Array:
        smooth = (
            z[0] + z[1] * fresh(X) + z[2] * np.sqrt(X) + jnp.exp(0.3 * z[3]) * (z[4:] @ ripples())
        )
        return self.size * smooth * (X / (X + 0.05))

    @property
    def evolution(self) -> Floats:
        return np.zeros_like(X)


_VALENCE, _SEA, _GLUON = (-0.2, 0.9), (-0.32, 0.8), (-0.7, 0.3)

LAWS: dict[str, ShapeLaw | AsymmetryLaw] = {
    "baryon-u": ShapeLaw((0.54, 0.2), (2.8, 0.22), 0.16, _VALENCE, valence=True),
    "baryon-d": ShapeLaw((0.54, 0.2), (3.7, 0.24), 0.21, _VALENCE, valence=True),
    "baryon-sea": ShapeLaw((0.0, 0.08), (7.0, 0.3), 0.22, _SEA),
    "baryon-asymmetry": AsymmetryLaw(0.15),
    "baryon-heavy": ShapeLaw((-0.05, 0.15), (6.5, 0.35), 0.35, _SEA),
    "baryon-gluon": ShapeLaw((0.2, 0.2), (4.5, 0.3), 0.35, _GLUON),
    "meson-valence": ShapeLaw((0.6, 0.28), (1.0, 0.5), 0.16, _VALENCE, valence=True),
    "meson-sea": ShapeLaw((0.1, 0.22), (5.0, 0.4), 0.35, _SEA),
    "meson-gluon": ShapeLaw((0.3, 0.25), (3.0, 0.4), 0.35, _GLUON),
    "spin-quark": ShapeLaw((0.55, 0.35), (3.0, 0.25), 0.16, _VALENCE, valence=True),
    "spin-sea": ShapeLaw((0.55, 0.4), (6.5, 0.3), 0.2, _VALENCE, valence=True),
}


def evolution_time(scale: float) -> float:
    """ln[α_s(1 GeV) / α_s(scale)] at one loop, in which evolution moves exponents linearly."""
    if not LOWEST_SCALE <= scale <= HIGHEST_SCALE:
        raise InputError(
            f"This prior serves scales from {LOWEST_SCALE:g} to {HIGHEST_SCALE:g} GeV, and the data"
            f" are at {scale:g} GeV. The scale is Q in GeV, not Q^2 and not MeV."
        )
    return float(np.log(np.log(scale / _LAMBDA_QCD) / np.log(LOWEST_SCALE / _LAMBDA_QCD)))
