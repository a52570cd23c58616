"""The folder that ``train`` wrote, as a prior."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayes_pdf.decoders.basis import channels_from_logs
from bayes_pdf.decoders.generator import Generator
from bayes_pdf.decoders.storage import load_decoder
from bayes_pdf.physics.grid import Floats, moment_weights
from bayes_pdf.physics.hadrons import Hadron
from bayes_pdf.priors.base import ConditionallyGaussianPrior, GaussianCurves, standard_normal

_NUMBER = moment_weights(0)
_LARGEST_LOSS = 0.95


def trained_prior(folder: Path, hadron: Hadron, scale: float) -> "TrainedPrior":
    decoder = load_decoder(folder)
    decoder.check_serves(hadron, scale, str(folder))
    basis, flavors = decoder.coding.basis, decoder.description.flavors
    generator = jax.tree.map(lambda leaf: leaf.astype(float), decoder.generator)
    return TrainedPrior(hadron, scale, flavors, generator, basis.mixing, basis.numbers, basis.knees)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class TrainedPrior(ConditionallyGaussianPrior):
    """The whole code is sampled, so the moments that no row measures are integrated over."""

    trained_flavors: tuple[str, ...] = field(metadata={"static": True})
    generator: Generator
    mixing: Floats
    numbers: Floats
    knees: Floats

    @property
    def flavors(self) -> tuple[str, ...]:
        return self.trained_flavors

    def conditional(self, flavors: Sequence[str]) -> GaussianCurves:
        groups, size = self.generator.loadings.shape[:2]
        normals = standard_normal("code", groups, size)
        logs = jax.vmap(Generator.logs)(self.generator, normals).reshape(len(self.knees), -1)
        channels, slopes = channels_from_logs(logs, self.knees, self.numbers, jnp)
        mixing = self.mixing[np.array([self.flavors.index(flavor) for flavor in flavors])]
        per_number = (self.numbers > 0) / jnp.maximum(self.numbers, 1)

        def changes(residual: Array) -> Array:
            log_changes = jnp.einsum("gm,gmcx->gcx", residual, self.generator.residual)
            free = slopes * log_changes.reshape(channels.shape)
            return free - channels * (per_number * (free @ _NUMBER))[:, None]

        def safe_share(residual: Array) -> Array:
            losses = jnp.where(self.knees > 0, 0, -changes(residual) / (slopes + 1e-30))
            return _LARGEST_LOSS / jnp.maximum(losses.max(), _LARGEST_LOSS)

        return GaussianCurves(
            mean=mixing @ channels,
            shift=lambda residual: mixing @ changes(residual),
            residual_shape=self.generator.residual.shape[:2],
            safe_share=safe_share,
        )
