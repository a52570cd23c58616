"""``decoder`` and ``parametric``: one family for each polarisation, decoded or sampled directly."""

from bayes_pdf.decoders.shape_network import ShapeDecoder
from bayes_pdf.decoders.shipped import load_shape_decoders
from bayes_pdf.errors import InputError
from bayes_pdf.physics.anatomy import anatomy
from bayes_pdf.physics.hadrons import Hadron
from bayes_pdf.physics.shapes import evolution_time
from bayes_pdf.physics.spin import spin_partons
from bayes_pdf.priors.base import Prior
from bayes_pdf.priors.decoder import DecoderPrior
from bayes_pdf.priors.parametric import ParametricPrior
from bayes_pdf.priors.spin import BoundedSpinPrior, SpinPrior


def decoder_prior(
    hadron: Hadron, scale: float, *, positivity: str | None = None, soffer: str | None = None
) -> Prior:
    """For spin, ``positivity`` names an unpolarised set, and ``soffer`` a helicity set."""
    trained = load_shape_decoders()
    if hadron.is_polarized or positivity or soffer:
        laws = {parton.law: trained[parton.law] for parton in spin_partons(hadron, hadron.flavors)}
        return _spin_prior(hadron, scale, laws, positivity, soffer)
    laws = {law: trained[law] for law in anatomy(hadron.name, hadron.flavors).laws}
    return DecoderPrior(hadron, scale, evolution_time(scale), laws)


def parametric_prior(
    hadron: Hadron, scale: float, *, positivity: str | None = None, soffer: str | None = None
) -> Prior:
    if hadron.is_polarized or positivity or soffer:
        return _spin_prior(hadron, scale, None, positivity, soffer)
    return ParametricPrior(hadron, scale, evolution_time(scale))


def _spin_prior(
    hadron: Hadron,
    scale: float,
    decoders: dict[str, ShapeDecoder] | None,
    positivity: str | None,
    soffer: str | None,
) -> Prior:
    if not hadron.is_polarized:
        raise InputError("The options positivity and soffer are for polarized distributions.")
    if not (positivity or soffer):
        return SpinPrior(hadron, scale, evolution_time(scale), decoders)
    if not positivity:
        raise InputError("The Soffer bound needs an unpolarized set too: name it as positivity.")
    from bayes_pdf.priors.spin_bounds import spin_bounds

    bounds = spin_bounds(hadron, scale, positivity, soffer)
    return BoundedSpinPrior(hadron, scale, evolution_time(scale), decoders, bounds)
