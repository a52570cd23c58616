"""The best linear autoencoder, in closed form. Fast training starts there and only improves."""

from typing import Any

import numpy as np

from bayes_pdf.decoders.networks import Network
from bayes_pdf.decoders.pca import principal_components
from bayes_pdf.decoders.presets import LIKELIHOOD_WIDTH
from bayes_pdf.physics.grid import Floats

type LinearMaps = dict[str, tuple[Floats, Floats]]
"""A kernel and a bias for each part of a network."""


def regression(inputs: Floats, targets: Floats, ridge: float = 1e-9) -> Floats:
    """The matrix B that best gives targets ≈ inputs @ B."""
    inputs = inputs.astype(float)
    gram = inputs.T @ inputs / len(inputs) + ridge * np.eye(inputs.shape[1])
    return np.linalg.solve(gram, inputs.T @ targets / len(inputs))


def linear_maps(network: Network, curves: Floats, moments: Floats, exact: Floats) -> LinearMaps:
    """Regression on the moments, then probabilistic PCA of what they leave."""
    kind, size = network.kind, network.latents
    given = moments[:, : network.moments * kind.decodes_moments]
    # With few curves, an unpenalised fit would follow directions that they barely span.
    ridge = (given.shape[1] / len(curves)) ** 2
    slope = regression(given, curves, ridge)
    _, axes, spreads = principal_components(curves - given @ slope)
    axes, spreads = axes[:size], np.maximum(spreads[:size], 1e-3)
    unexplained = np.minimum(LIKELIHOOD_WIDTH / spreads, 0.98) ** 2 * kind.variational
    gain = np.sqrt(1 - unexplained)
    encoder = np.concatenate([np.eye(network.features), -slope]) @ axes.T * gain / spreads
    bias = np.zeros(size)
    if kind.variational:
        encoder, bias = np.pad(encoder, ((0, 0), (0, size))), np.append(bias, np.log(unexplained))
    decoder = np.concatenate([slope, (gain * spreads)[:, None] * axes])
    return {
        "encoder": (encoder, bias),
        "decoder": (decoder, np.zeros(network.features)),
        "reader": (regression(curves, exact), np.zeros(network.moments)),
    }


def start_from(params: Any, maps: LinearMaps) -> None:
    """Make each ``SkipNetwork`` in ``params`` equal to its linear map."""
    for name, layers in params.items():
        last = layers[f"Dense_{len(layers) - 2}"]
        layers["skip"]["kernel"][:], last["bias"][:] = maps[name]
        last["kernel"][:] = 0
