"""The default prior: the shipped decoder draws each shape, and the hadron combines them."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from bayes_pdf.decoders.shape_network import LATENTS, ShapeDecoder
from bayes_pdf.physics import broad
from bayes_pdf.physics.anatomy import anatomy
from bayes_pdf.priors.base import ConditionallyGaussianPrior, GaussianCurves, standard_normal
from bayes_pdf.priors.parametric import sample_partons
from bayes_pdf.runtime.precision import fresh

_LARGEST_LOSS = 0.95


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class DecoderPrior(ConditionallyGaussianPrior):
    time: float
    decoders: dict[str, ShapeDecoder]
    """One for each law of shapes that the hadron uses."""

    def conditional(self, flavors: Sequence[str]) -> GaussianCurves:
        body = anatomy(self.hadron.name, tuple(flavors))
        decoders = [fresh(self.decoders[law]) for law in body.laws]
        log_shapes = [
            decoder.log_shape(standard_normal(shape, LATENTS))
            for shape, decoder in zip(body.shapes, decoders, strict=True)
        ]
        partons = sample_partons(body, log_shapes, self.time)

        def changes(residual: Array) -> broad.Curves:
            log_changes = [r @ d.residual for r, d in zip(residual, decoders, strict=True)]
            return broad.perturbation(body, partons, log_changes)

        def safe_share(residual: Array) -> Array:
            curves = jnp.stack(partons)
            loss = jnp.max(-jnp.stack(changes(residual)) / jnp.where(curves > 0, curves, 1))
            return _LARGEST_LOSS / jnp.maximum(loss, _LARGEST_LOSS)

        return GaussianCurves(
            mean=broad.flavor_curves(body, partons),
            shift=lambda residual: broad.flavor_curves(body, changes(residual)),
            residual_shape=(len(decoders), len(decoders[0].residual)),
            safe_share=safe_share,
        )
