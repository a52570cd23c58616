import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from bayes_pdf.errors import InputError
from bayes_pdf.replicas.correlations import correlation, false_correlation
from bayes_pdf.report.correlation_plots import plot_correlations


def quantity(values, dim="flavor"):
    return xr.DataArray(values, {dim: np.arange(values.shape[1])}, ("draw", dim))


def normals(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@given(seed=st.integers(0, 2**32), count=st.integers(10, 300), offset=st.floats(-1e6, 1e6))
def test_correlations_are_numpys_and_each_quantity_has_one_with_itself(seed, count, offset):
    values = normals(count, 3, seed=seed) @ normals(3, 3) + offset
    found = correlation(quantity(values), quantity(values))["correlation"]
    assert found.dims == ("flavor", "other_flavor")
    np.testing.assert_allclose(found, np.corrcoef(values.T), atol=1e-9)


@pytest.mark.parametrize("memory", [0.0, 0.9])
def test_the_error_is_bartletts_for_independent_draws_and_for_a_chain(memory):
    first, second = lfilter([1], [1, -memory], normals(2, 8000, 10), axis=1)
    error = correlation(quantity(first), quantity(second))["error"].mean()
    assert error == pytest.approx(np.sqrt((1 + memory**2) / (1 - memory**2) / 8000), rel=0.1)


def test_chains_are_pooled_and_a_sum_rule_has_no_correlation():
    values = xr.DataArray(normals(4, 50, 2) * [1, 1e-16] + 2, dims=("chain", "draw", "power"))
    found = correlation(values, values.isel(power=0).T)
    assert found.attrs["replicas"] == 200
    np.testing.assert_allclose(found["correlation"], [1, np.nan])


@pytest.mark.parametrize("leak", [0.0, 0.1])
def test_false_correlation_counts_only_other_flavours(leak):
    first = normals(5000, 4)
    second = first + leak * np.roll(first, 1, axis=1)
    found = false_correlation(quantity(first), quantity(second))
    assert found.noise == pytest.approx(5000**-0.5, rel=0.2)
    assert found.rms == pytest.approx(np.sqrt(leak**2 / 3 + 1 / 5000), abs=0.01)
    assert (found.significance > 3) == (leak > 0)


def test_different_replicas_are_refused():
    with pytest.raises(InputError, match="same replicas"):
        correlation(quantity(normals(50, 2)), quantity(normals(60, 2)))


def test_each_quantity_gets_a_panel_with_its_correlation():
    curve = quantity(normals(100, 5, seed=1), "x").assign_coords(x=np.linspace(0.1, 0.9, 5))
    found = correlation(quantity(normals(100, 3)), curve)
    axes = plot_correlations(found).axes
    np.testing.assert_allclose([ax.lines[1].get_ydata() for ax in axes], found["correlation"])
