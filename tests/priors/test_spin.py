from dataclasses import replace

import jax
import numpy as np
import pytest
from numpyro import handlers

import bayes_pdf as bp
from bayes_pdf.physics.hadrons import PION, PROTON
from bayes_pdf.runtime.precision import float64


def isovector(polarization, *rows):
    parsed = (bp.Row(bp.Moment.parse("u-d", n, PROTON, polarization), v, e) for n, v, e in rows)
    return bp.Measurements(tuple(parsed), 2.0, PROTON, polarization)


HELICITY = isovector("helicity", (0, 1.195, 0.039), (1, 0.213, 0.027))
TRANSVERSITY = isovector("transversity", (0, 0.989, 0.034), (1, 0.208, 0.031))


@pytest.mark.parametrize(
    ("data", "prior", "options"),
    [
        (HELICITY, "decoder", {}),
        (TRANSVERSITY, "decoder", {}),
        (HELICITY, "nngp", {}),
        (HELICITY, "seed-ensemble", {"members": 2, "curves": 2000}),
        (TRANSVERSITY, "network-ensemble", {"replicas": 40}),
    ],
)
def test_charges_are_fitted_with_no_number_sum_rule(data, prior, options):
    result = bp.infer(data, prior, options=options)
    charge = bp.moment(result, "u-d", 0).values
    assert abs(charge.mean() - data.values[0]) < 0.5 * data.errors[0]
    assert charge.std() == pytest.approx(data.errors[0], rel=0.3)
    assert bp.moment(result, "u-", 0).std() > 0.05
    assert data is HELICITY or "g" not in result["posterior"]["flavor"]
    if prior == "decoder":
        ((low, high),) = bp.constrained_ranges(result, "u+ - d+")
        assert 0.01 < low < 0.2 < high < 0.7
    text = bp.summary(result)
    assert text.startswith(data.polarization.capitalize()) and "Warning" not in text
    assert ("<x^2> of u+ - d+" in text) == (data is HELICITY)


def test_what_has_no_spin_structure_is_refused():
    with pytest.raises(bp.InputError, match="no gluon transversity"):
        bp.Moment.parse("g", 1, PROTON, "transversity")
    with pytest.raises(bp.InputError, match="no spin"):
        bp.Moment.parse("u", 1, PION, "helicity")
    with pytest.raises(bp.InputError, match="for polarized"):
        bp.prior(scale=2, positivity="CT18NNLO")
    with pytest.raises(bp.InputError, match="unpolarized"):
        bp.infer(HELICITY, "seed-ensemble", options={"family": "toy"})


@pytest.mark.parametrize("polarization", ["helicity", "transversity"])
def test_positivity_and_soffer_bounds_hold_in_every_draw(real_data, polarization):
    sets = {"positivity": "CT18NNLO", "soffer": "NNPDFpol11_100"}
    paths = {k: str(real_data / "lhapdf" / f"{name}.tar.gz") for k, name in sets.items()}
    if polarization == "helicity":
        del paths["soffer"]
    prior = bp.prior(scale=2.0, polarization=polarization, **paths)
    with float64():
        keys = jax.random.split(jax.random.key(0), 500)
        xf = np.asarray(
            jax.jit(jax.vmap(lambda k: handlers.seed(prior.sample, k)(["d+", "d-"])))(keys)
        )
    inside = bp.X > 1e-5
    fits = map(bp.read_lhapdf, paths.values())
    plus, minus = np.mean([f.central(f.xf(["d+", "d-"], bp.X[inside], 2.0)) for f in fits], axis=0)
    for sign in (1, -1):
        share = abs(xf[:, 0] + sign * xf[:, 1])[:, inside] - np.maximum(plus + sign * minus, 0)
        assert share.max() < 1e-12
    assert (abs(xf[:, 0] + xf[:, 1])[:, inside] / (plus + minus))[:, 70].max() > 0.7


def test_a_helicity_set_is_no_positivity_bound(real_data):
    wrong = str(real_data / "lhapdf" / "NNPDFpol11_100.tar.gz")
    with pytest.raises(bp.InputError, match="expected an unpolarized proton set"):
        bp.prior(scale=2.0, polarization="helicity", positivity=wrong)


def test_four_noisy_moments_cover_nnpdfpol(real_data):
    fit = bp.read_lhapdf(real_data / "lhapdf" / "NNPDFpol11_100.tar.gz")
    data = bp.lhapdf_moments(fit, scale=2.0, min_power=0, max_power=3, polarization="helicity")
    noisy = (
        np.random.default_rng(0).multivariate_normal(np.zeros(8), data.correlation) * data.errors
    )
    result = bp.infer(
        replace(
            data,
            rows=tuple(
                replace(r, value=r.value + n) for r, n in zip(data.rows, noisy, strict=True)
            ),
        )
    )
    x, flavors = np.geomspace(0.01, 0.9, 60), ["u+", "u-", "d+", "d-"]
    truth = fit.central(fit.xf(flavors, x, 2.0))
    bulk = abs(truth) > 0.1 * abs(truth).max(axis=1, keepdims=True)
    lower, _, upper = np.stack(
        [bp.band(result, f, x, level=0.95).to_dataarray() for f in flavors], axis=1
    )
    assert ((lower < truth) & (truth < upper))[bulk].mean() > 0.9
