"""Priors for helicity and transversity, free or held within a bound."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayes_pdf.decoders.shape_network import LATENTS, ShapeDecoder
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.shapes import LAWS, SHAPE_PARAMETERS
from bayes_pdf.physics.spin import SpinParton, flavor_curves, spin_partons
from bayes_pdf.priors.base import ConditionallyGaussianPrior, GaussianCurves, standard_normal
from bayes_pdf.runtime.precision import fresh

# Under a bound, this much of the signed function stays linear, for the samplers to integrate out.
_LINEAR_SHARE = 0.25
_LARGEST_LINEAR_SPREAD = 0.1


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class SpinPrior(ConditionallyGaussianPrior):
    """The signed function is far wider than the decoder's error, so it stands in for that too."""

    time: float
    decoders: dict[str, ShapeDecoder] | None
    """None samples the shapes directly."""

    def conditional(self, flavors: Sequence[str]) -> GaussianCurves:
        partons = spin_partons(self.hadron, flavors)
        modes = [self._envelope(parton) * parton.modes for parton in partons]

        def shift(residual: Array) -> Array:
            return flavor_curves(
                partons, [r @ m for r, m in zip(residual, modes, strict=True)], flavors
            )

        mean = jnp.zeros((len(flavors), modes[0].shape[1]))
        return GaussianCurves(mean, shift, (len(modes), len(modes[0])), lambda _: jnp.ones(()))

    def _envelope(self, parton: SpinParton) -> Array:
        if self.decoders is None:
            log_shape = LAWS[parton.law].log_shape(standard_normal(parton.name, SHAPE_PARAMETERS))
        else:
            decoder = fresh(self.decoders[parton.law])
            log_shape = decoder.log_shape(standard_normal(parton.name, LATENTS))
        return parton.envelope(log_shape, self.time)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class BoundedSpinPrior(SpinPrior):
    """The same where a curve is small against its bound; it saturates smoothly at the bound."""

    bounds: dict[str, Floats]
    """The largest |x·Δq| of each parton."""

    def conditional(self, flavors: Sequence[str]) -> GaussianCurves:
        partons = spin_partons(self.hadron, flavors)
        bounds = [fresh(self.bounds[parton.name]) for parton in partons]
        fractions, modes = zip(*map(self._fraction, partons, bounds), strict=True)

        def changes(residual: Array) -> list[Array]:
            return [r @ m for r, m in zip(residual, modes, strict=True)]

        def curves(shares: Sequence[Array]) -> Array:
            return flavor_curves(
                partons, [s * b for s, b in zip(shares, bounds, strict=True)], flavors
            )

        def safe_share(residual: Array) -> Array:
            change = jnp.stack(changes(residual))
            room = 1 - jnp.sign(change) * jnp.stack(fractions)
            return 1 / jnp.maximum(jnp.max(abs(change) / jnp.where(room > 0, room, 1)), 1)

        shape = len(modes), len(modes[0])
        return GaussianCurves(curves(fractions), lambda r: curves(changes(r)), shape, safe_share)

    def _fraction(self, parton: SpinParton, bound: Floats) -> tuple[Array, Array]:
        """The curve over its bound, and the modes of the part of that which stays linear."""
        envelope = self._envelope(parton)
        size = envelope / jnp.sqrt(envelope**2 + bound**2 + 1e-30)
        signed = standard_normal(f"{parton.name}_sign", len(parton.modes)) @ parton.modes
        fraction = jnp.tanh(np.sqrt(1 - _LINEAR_SHARE**2) * size * signed)
        spread = _LINEAR_SHARE * size * np.linalg.norm(parton.modes, axis=0)
        damping = (1 - fraction**2) / jnp.sqrt(1 + (spread / _LARGEST_LINEAR_SPREAD) ** 2)
        return fraction, _LINEAR_SHARE * size * damping * parton.modes
