"""Ratios, Ioffe-time points, connected rows and rows at several scales."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import hyp1f1

import bayes_pdf as bp
from bayes_pdf.physics.hadrons import KAON, PION, PROTON


def pion_moment(power):
    return bp.Moment.parse("u", power, PION)


@pytest.fixture(scope="module")
def ratios():
    rows = [
        bp.Row(bp.Ratio(pion_moment(2), pion_moment(1)), 0.33, 0.04),
        bp.Row(bp.Ratio(pion_moment(3), pion_moment(1)), 0.19, 0.03),
        bp.Row(bp.IoffeTime.parse("u", 2.0, PION, imaginary=False), 0.85, 0.03),
    ]
    data = bp.Measurements(tuple(rows), 2.0, PION)
    return data, bp.infer(data)


def test_posterior_of_ratios_is_the_prior_reweighted_by_hand(ratios):
    import jax
    from numpyro.infer import Predictive

    data, result = ratios
    prior = bp.prior(hadron="pion", scale=2.0)
    model = bp.model(data, prior)
    xf = np.asarray(
        Predictive(model, num_samples=30_000, parallel=True, return_sites=["xf"])(
            jax.random.key(0)
        )["xf"]
    )
    first, second, third = (xf[:, 1 - n % 2] @ bp.moment_weights(n) for n in (1, 2, 3))
    ioffe = xf[:, 1] @ (np.cos(2 * bp.X) * bp.moment_weights(0))
    pulls = (np.stack([second / first, third / first, ioffe], axis=1) - data.values) / data.errors
    weights = np.exp(-0.5 * (pulls**2).sum(axis=1))
    for power, draws in ((1, first), (3, third)):
        mean = np.average(draws, weights=weights)
        spread = np.sqrt(np.average((draws - mean) ** 2, weights=weights))
        found = bp.moment(result, "u", power).values
        assert abs(found.mean() - mean) < 0.08 * spread
        assert found.std() == pytest.approx(spread, rel=0.06)


def test_very_precise_ratios_are_met_by_every_draw(ratios):
    data = replace(
        ratios[0],
        rows=tuple(replace(r, error=r.error * 1e-3) for r in ratios[0].rows[:2])
        + ratios[0].rows[2:],
    )
    result = bp.infer(data)
    found = bp.moment(result, "u", 3) / bp.moment(result, "u", 1)
    assert ((found - 0.19) / 3e-5).std() == pytest.approx(1, abs=0.06)
    assert abs(found.mean() - 0.19) < 3e-6


def test_such_rows_are_recorded_and_summarised(ratios, tmp_path):
    data, result = ratios
    bp.write_result(result, tmp_path / "post.nc")
    stored = bp.read_result(tmp_path / "post.nc")
    assert [r.observable for r in bp.recorded_data(stored).rows] == [
        r.observable for r in data.rows
    ]
    assert "(<x^3> of u+) / (<x> of u+)" in bp.summary(stored)
    assert "Re M(2) of u-" in bp.summary(stored)


def test_an_ensemble_refuses_a_ratio(ratios):
    with pytest.raises(bp.InputError, match="cannot fit a ratio"):
        bp.infer(ratios[0], "network-ensemble", options={"replicas": 10})


@given(st.floats(0, 30), st.floats(0.6, 1.2), st.floats(1, 5), st.booleans())
def test_ioffe_time_of_a_beta_distribution_is_kummers_function(nu, a, b, imaginary):
    from scipy.special import beta

    curve = bp.X**a * (1 - bp.X) ** b / beta(a, b + 1)
    ((flavor, weights),) = (
        bp.IoffeTime.parse("u", nu, PROTON, imaginary=imaginary).weights().items()
    )
    expected = hyp1f1(a, a + b + 1, 1j * nu)
    assert flavor == ("u+" if imaginary else "u-")
    assert weights @ curve == pytest.approx(expected.imag if imaginary else expected.real, abs=1e-4)


def test_helicity_swaps_the_parts_and_a_divergent_part_is_refused():
    assert bp.IoffeTime.parse("u-d", 1, PROTON, "helicity", imaginary=False).flavor == "u+ - d+"
    with pytest.raises(bp.InputError, match="diverges"):
        bp.IoffeTime.parse("u+", 1, PROTON, imaginary=False)


@pytest.mark.parametrize(
    ("hadron", "flavor", "power", "reading"),
    [
        (PION, "u", 1, "u-"),
        (KAON, "s", 3, "-s-"),
        (PROTON, "u-d", 1, "u+ - d+"),
        (PROTON, "u+d", 1, "u- + d-"),
        (PROTON, "u", 2, "u-"),
    ],
)
def test_connected_rows_leave_out_the_flavour_blind_sea(hadron, flavor, power, reading):
    assert bp.Moment.parse(flavor, power, hadron, connected=True).flavor == reading


def test_a_pure_sea_has_no_connected_part():
    with pytest.raises(bp.InputError, match="no connected part"):
        bp.Moment.parse("s", 1, PROTON, connected=True)


def test_rows_at_two_scales_meet_in_one_fit_by_leading_order_running(table):
    """At LO, <x^2> of a valence quark runs as alpha_s to the power (50/9) / beta_0."""
    theory = bp.Theory("LO", alpha_s=0.3, alpha_s_scale=2.0, alpha_s_n_f=4)
    running = (1 + 25 / 3 * 0.3 / (4 * np.pi) * np.log(4)) ** (-50 / 9 / (25 / 3))
    low = table(("u", 1, 0.261, 0.0067), ("u", 2, 0.09, 0.002), hadron="pion")
    high = table(("u", 2, 0.09 * running, 0.002 * running), hadron="pion", scale=4.0)
    result = bp.infer(bp.combine_data(high, low), theory=theory, scale=4.0)

    assert result.attrs["scale"] == 4.0
    prediction = result["posterior/prediction"].values
    np.testing.assert_allclose(prediction[..., 0] / prediction[..., 2], running, rtol=1e-6)
    assert prediction[..., 2].std() == pytest.approx(0.002 / np.sqrt(2), rel=0.07)
    np.testing.assert_allclose(bp.moment(result, "u", 2), prediction[..., 0], rtol=1e-3)
    assert "<x^2> of u- at 4 GeV" in bp.summary(result)
    again = bp.recorded_data(result)
    assert (again.scale, again.theory, again.scales.tolist()) == (2.0, theory, [4, 2, 2])
