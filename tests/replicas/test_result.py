import json

import arviz as az
import matplotlib
import numpy as np
import pytest
import xarray as xr
from scipy.integrate import trapezoid
from scipy.special import logit
from scipy.stats import multivariate_normal

import bayes_pdf as bp

matplotlib.use("Agg")


@pytest.fixture(scope="module")
def stored(tmp_path_factory, proton_moments):
    correlation = 0.7 ** abs(np.subtract.outer(range(6), range(6)))
    path = tmp_path_factory.mktemp("result") / "post.nc"
    bp.write_result(bp.infer(proton_moments(correlation=correlation), seed=3, draws=500), path)
    return bp.read_result(path)


def test_layout_and_provenance(stored):
    assert stored["posterior/xf"].dims == ("chain", "draw", "flavor", "x")
    groups = "posterior prior posterior_predictive observed_data log_likelihood sample_stats"
    assert set(groups.split()) <= set(stored.children)
    expected = {"format_version": 1, "hadron": "proton", "scheme": "MS-bar", "n_f": 4, "seed": 3}
    assert {name: stored.attrs[name] for name in expected} == expected
    assert "numpyro" in json.loads(stored.attrs["versions"])


def test_a_run_repeats_from_its_file(stored):
    settings = json.loads(stored.attrs["settings"])
    again = bp.infer(
        bp.recorded_data(stored), stored.attrs["prior"], seed=stored.attrs["seed"], **settings
    )
    np.testing.assert_array_equal(again["posterior/xf"], stored["posterior/xf"])


def test_moments_and_predictions_are_integrals_of_each_draw(stored):
    posterior = stored["posterior"]
    x = posterior["x"].values
    integral = trapezoid(posterior["xf"].sel(flavor="d-") * x**2 * (1 - x), logit(x))
    np.testing.assert_allclose(posterior["moments"].sel(flavor="d-", power=2), integral, rtol=1e-3)
    np.testing.assert_allclose(posterior["prediction"].sel(row=5), integral, rtol=1e-3)
    np.testing.assert_allclose(bp.moment(stored, "d", 2), integral, rtol=1e-3)


def test_pointwise_likelihood_is_conditional_on_the_other_rows(stored):
    values, covariance = (
        stored["observed_data/data"].values,
        stored["constant_data/covariance"].values,
    )
    prediction = stored["posterior/prediction"].values[1, 7]
    joint = multivariate_normal(prediction, covariance).logpdf(values)
    for row in range(6):
        rest = np.arange(6) != row
        others = multivariate_normal(prediction[rest], covariance[np.ix_(rest, rest)]).logpdf(
            values[rest]
        )
        assert stored["log_likelihood/data"].values[1, 7, row] == pytest.approx(joint - others)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_arviz_works_on_the_result_as_it_is(stored):
    one = {"var_names": "moments", "coords": {"flavor": ["u+"], "power": [1, 2]}}
    assert (az.summary(stored, **one)["r_hat"].astype(float) <= 1.01).all()
    assert np.isfinite(az.loo(stored).elpd)
    for plot in (az.plot_trace, az.plot_rank):
        assert len(plot(stored, **one).viz["figure"].item().axes) >= 2


def test_curves_of_combinations(stored):
    xf = stored["posterior/xf"]
    expected = (xf.sel(flavor="d+") - xf.sel(flavor="d-")) / 2
    np.testing.assert_allclose(bp.curve(stored, "dbar"), expected, atol=1e-12)
    band = bp.band(stored, "u+ - d+", [0.3], level=0.9)
    draws = bp.curve(stored, "u+ - d+", [0.3])
    assert ((draws > band["lower"]) & (draws < band["upper"])).mean() == pytest.approx(
        0.9, abs=2e-3
    )
    with pytest.raises(bp.InputError, match="does not name a curve"):
        bp.curve(stored, "u")


def test_foreign_newer_and_damaged_files_are_refused(tmp_path):
    path = tmp_path / "post.nc"
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset({"a": 1})})
    bp.write_result(tree, path)
    with pytest.raises(bp.InputError, match="not a result"):
        bp.read_result(path)
    tree.attrs["format_version"] = 99
    bp.write_result(tree, path)
    with pytest.raises(bp.InputError, match="newer"):
        bp.read_result(path)
    path.write_text("flavor,power")
    with pytest.raises(bp.InputError, match="damaged"):
        bp.read_result(path)
