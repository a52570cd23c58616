"""The broad family, sampled directly. It is the decoder's reference."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
from jax import Array

from bayes_pdf.physics import broad
from bayes_pdf.physics.anatomy import Anatomy, anatomy
from bayes_pdf.physics.shapes import LAWS, SHAPE_PARAMETERS
from bayes_pdf.priors.base import Prior, standard_normal


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class ParametricPrior(Prior):
    time: float

    def sample(self, flavors: Sequence[str]) -> Array:
        body = anatomy(self.hadron.name, tuple(flavors))
        log_shapes = [
            LAWS[law].log_shape(standard_normal(shape, SHAPE_PARAMETERS))
            for shape, law in zip(body.shapes, body.laws, strict=True)
        ]
        return broad.flavor_curves(body, sample_partons(body, log_shapes, self.time))


def sample_partons(body: Anatomy, log_shapes: broad.Curves, time: float) -> broad.Curves:
    """Sample how the momentum is shared, and normalise the shapes to it."""
    shares = [standard_normal(share.name) for share in body.shares]
    return broad.partons(body, log_shapes, shares, time)
