from functools import cache

import jax
import numpy as np
import pytest
from numpyro import handlers
from scipy.stats import ks_2samp

import bayes_pdf as bp
from bayes_pdf.physics.hadrons import HADRONS
from bayes_pdf.runtime.precision import float64


@cache
def draws(name, hadron, scale=2.0, spread=1.0):
    """Each flavour's curves. A spread above 1 reaches far into the tails of the latents."""
    prior = bp.prior(name, hadron=hadron, scale=scale)
    sites = handlers.trace(handlers.seed(prior.sample, 0)).get_trace(prior.flavors)
    generator = np.random.default_rng(0)
    latents = {
        n: spread * generator.normal(size=(4000, *s["value"].shape)) for n, s in sites.items()
    }
    with float64():
        xf = jax.jit(jax.vmap(lambda z: handlers.substitute(prior.sample, z)(prior.flavors)))(
            latents
        )
    return dict(zip(prior.flavors, np.moveaxis(np.asarray(xf), 1, 0), strict=True))


def moment(curves, power):
    return curves @ bp.moment_weights(power)


NUMBERS = {
    "neutron": {"u-": 1, "d-": 2},
    "proton": {"u-": 2, "d-": 1},
    "pion": {"u-": 1},
    "kaon": {"u-": 1, "s-": -1},
}


@pytest.mark.parametrize("hadron", HADRONS)
@pytest.mark.parametrize("name", ["decoder", "parametric"])
def test_every_draw_is_physical_even_far_in_the_tails(name, hadron):
    curves = draws(name, hadron, 1.0, 2.5)
    for flavor, number in NUMBERS[hadron].items():
        np.testing.assert_allclose(moment(curves[flavor], 0), number, rtol=1e-10)
        assert (curves[flavor[0] + "+"] >= abs(curves[flavor]) * (1 - 1e-12)).all()
    quarks = sum(moment(xf, 1) for flavor, xf in curves.items() if flavor.endswith("+"))
    quarks += moment(curves["u+"], 1) * (hadron == "pion")  # d+ equals u+
    assert quarks.max() < 1
    assert min(xf.min() for flavor, xf in curves.items() if not flavor.endswith("-")) >= 0
    np.testing.assert_allclose(quarks + moment(curves["g"], 1), 1, rtol=1e-10)


@pytest.mark.parametrize("hadron", ["proton", "pion"])
def test_decoder_draws_the_moments_of_its_family(hadron):
    decoded, family = draws("decoder", hadron), draws("parametric", hadron)
    for flavor in family:
        for power in (1, 3, 8):
            pair = moment(decoded[flavor], power), moment(family[flavor], power)
            assert ks_2samp(*pair).statistic < 0.05, (flavor, power)


def test_valence_momentum_falls_with_the_scale_as_in_leading_order_qcd():
    low, high = (np.median(moment(draws("parametric", "proton", q)["u-"], 1)) for q in (2.0, 5.0))
    alpha_s_ratio = 0.2138 / 0.3015  # at 5 and 2 GeV
    assert high / low == pytest.approx(alpha_s_ratio ** (32 / 75), rel=0.05)


def test_toy_family_keeps_its_numbers_and_is_often_unphysical():
    curves = draws("toy", "proton")
    np.testing.assert_allclose(moment(curves["u-"], 0), 2)
    np.testing.assert_allclose(moment(curves["d-"], 0), 1)
    assert np.mean(moment(curves["u+"] + curves["d+"], 1) > 1) == pytest.approx(0.70, abs=0.03)


def test_fewer_flavors_are_the_same_curves():
    prior = bp.prior(hadron="kaon", scale=2.0)
    sites = handlers.trace(handlers.seed(prior.sample, 1)).get_trace(prior.flavors)
    latents = {name: site["value"] for name, site in sites.items()}
    whole = handlers.substitute(prior.sample, latents)(prior.flavors)
    part = handlers.substitute(prior.sample, latents | {"residual": latents["residual"][:3]})(
        ["u+"]
    )
    np.testing.assert_allclose(part[0], whole[0], rtol=1e-5)


@pytest.mark.parametrize("scale", [0.5, 2000.0])
def test_a_scale_outside_the_family_is_refused(scale):
    with pytest.raises(bp.InputError, match="from 1 to 10 GeV"):
        bp.prior(scale=scale)


def test_unknown_priors_and_options_are_named():
    with pytest.raises(bp.InputError, match="unknown prior 'decodr'"):
        bp.prior("decodr", scale=2)
    with pytest.raises(bp.InputError, match="no option 'width'"):
        bp.prior(scale=2, width=3)


@pytest.mark.parametrize("name", ["decoder", "parametric", "toy"])
def test_one_model_runs_at_both_precisions_in_one_process(table, name):
    model = bp.model(table(("u", 1, 0.26, 0.01), hadron="pion"), name)

    def traced():
        return jax.make_jaxpr(
            lambda: handlers.trace(handlers.seed(model, 0)).get_trace()["xf"]["value"]
        )()

    single = traced()
    with float64():
        double = traced()
    assert {constant.dtype.name for constant in single.consts} == {"float32"}
    assert {constant.dtype.name for constant in double.consts} == {"float64"}


def test_the_neutron_is_the_proton_with_u_and_d_exchanged():
    proton, neutron = draws("parametric", "proton"), draws("parametric", "neutron")
    for ours, theirs in (("u+", "d+"), ("d-", "u-"), ("g", "g")):
        assert ks_2samp(moment(neutron[ours], 2), moment(proton[theirs], 2)).statistic < 0.04


def test_the_light_sea_is_flavour_blind_at_small_x():
    curves = {flavor: xf[:, bp.X < 0.5] for flavor, xf in draws("decoder", "proton").items()}
    ratio = (curves["d+"] - curves["d-"]) / (curves["u+"] - curves["u-"])
    np.testing.assert_allclose(ratio[:, 0], 1, atol=1e-4)
    assert np.log(ratio[:, np.searchsorted(bp.X, 0.15)]).std() > 0.2
