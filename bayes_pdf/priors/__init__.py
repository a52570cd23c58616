"""Priors over curves. A new one is a file and a line in ``PRIORS``."""

from bayes_pdf.errors import InputError
from bayes_pdf.physics.hadrons import Hadron, hadron_named
from bayes_pdf.priors.base import Prior
from bayes_pdf.priors.decoder import DecoderPrior
from bayes_pdf.priors.parametric import ParametricPrior
from bayes_pdf.priors.toy import ToyPrior

PRIORS: dict[str, type[Prior]] = {
    "decoder": DecoderPrior,
    "parametric": ParametricPrior,
    "toy": ToyPrior,
}


def prior(name: str = "decoder", *, hadron: str | Hadron = "proton", scale: float) -> Prior:
    """A prior by name, to sample inside a NumPyro model of your own."""
    if name not in PRIORS:
        raise InputError(f"unknown prior {name!r}; choose from {', '.join(PRIORS)}.")
    return PRIORS[name].create(
        hadron_named(hadron) if isinstance(hadron, str) else hadron, float(scale)
    )


def prior_name(chosen: Prior) -> str:
    """The name that a result records."""
    kind = type(chosen)
    return next((name for name, known in PRIORS.items() if known is kind), kind.__qualname__)
