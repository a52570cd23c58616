"""The sizes and training settings of each preset."""

from dataclasses import dataclass

from bayes_pdf.decoders.networks import ARCHITECTURES, Network

PRESETS = ("fast", "paper")

LIKELIHOOD_WIDTH = 0.05
"""The error that a fast variational decoder allows itself, as a share of a curve's spread."""


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    rate: float
    patience: int | None = None
    """Epochs without progress before a member stops. With None, the rate follows a cosine."""
    l2: float = 0.0


def schedule_for(network: Network, epochs: int | None, examples: int) -> Schedule:
    if network.fast:
        # A small family gets more epochs, and so about as many steps.
        default = min(max(280_000 // examples, 10), 1000)
        return Schedule(default if epochs is None else epochs, min(128, examples), 5e-3)
    l2 = 1e-6 * network.kind.variational
    return Schedule(1000 if epochs is None else epochs, min(32, examples), 5e-5, 25, l2)


def fast_network(architecture: str, flavors: int, features: int, moments: int) -> Network:
    """For a group of this many flavours."""
    kind = ARCHITECTURES[architecture]
    latents = kind.free_latent * flavors * (4 if kind.decodes_moments else 6)
    width = 32 if flavors == 1 else 64
    return Network(architecture, True, features, moments, latents, (width, width), (width, width))


def paper_network(architecture: str, features: int, moments: int) -> Network:
    """A free latent has as many dimensions as there are moments."""
    kind = ARCHITECTURES[architecture]
    hidden = (2048, 1024, 512, 256, 128) if kind.variational else (512, 256, 128, 64, 32)
    latents = kind.free_latent * moments
    return Network(architecture, False, features, moments, latents, hidden, hidden[::-1])
