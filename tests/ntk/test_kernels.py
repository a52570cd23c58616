import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import erf

from bayes_pdf.errors import InputError
from bayes_pdf.ntk.kernels import infinite_width_kernels, input_features
from bayes_pdf.physics.grid import X

ACTIVATIONS = {
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "erf": (erf, lambda z: 2 / np.sqrt(np.pi) * np.exp(-(z**2))),
    "relu": (lambda z: np.maximum(z, 0), lambda z: 1.0 * (z > 0)),
}


def gaussian_average(function, covariance):
    """⟨f(u) f(v)⟩ in polar coordinates, with the angle cut wherever u or v changes sign."""
    factor = np.linalg.cholesky(covariance)
    cuts = np.arctan2(factor[:, 0], -factor[:, 1]) % np.pi
    edges = np.sort([*cuts, *(cuts + np.pi), cuts.min() + 2 * np.pi])
    nodes, weights = np.polynomial.legendre.leggauss(200)
    halves = np.diff(edges)[:, None] / 2
    angles, angle_weights = (edges[:-1, None] + halves * (nodes + 1)).ravel(), halves * weights
    radii = 9 * ((nodes + 1) / 2) ** 2
    radial_weights = weights * 9 * (nodes + 1) / 2 * radii * np.exp(-(radii**2) / 2) / (2 * np.pi)
    u, v = (factor @ [np.cos(angles), np.sin(angles)])[:, :, None] * radii
    return angle_weights.ravel() @ (function(u) * function(v)) @ radial_weights


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("x", [(0.2, 0.7), (1e-9, 0.3), (1e-9, 1e-6)])
def test_one_layer_matches_quadrature_even_at_large_variance(activation, x):
    inputs = input_features(x, "x-log")
    first = 0.3 + 1.5 * inputs @ inputs.T / 2
    values, slopes = (gaussian_average(function, first) for function in ACTIVATIONS[activation])
    nngp, ntk = infinite_width_kernels(inputs, activation=activation, depth=1, c_w=1.5, c_b=0.3)
    assert nngp[0, 1] == pytest.approx(0.3 + 1.5 * values, rel=1e-10)
    assert ntk[0, 1] == pytest.approx(nngp[0, 1] + 1.5 * slopes * first[0, 1], rel=1e-10)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_further_layer_acts_on_the_kernels_of_the_last(activation):
    inputs, options = input_features([0.01, 0.6], "x-log"), {"c_w": 1.7, "c_b": 0.2}
    before = infinite_width_kernels(inputs, activation=activation, depth=3, **options)
    nngp, ntk = infinite_width_kernels(inputs, activation=activation, depth=4, **options)
    values, slopes = (gaussian_average(function, before[0]) for function in ACTIVATIONS[activation])
    assert nngp[0, 1] == pytest.approx(0.2 + 1.7 * values, rel=1e-10)
    assert ntk[0, 1] == pytest.approx(nngp[0, 1] + 1.7 * slopes * before[1][0, 1], rel=1e-10)


@settings(max_examples=25)
@given(
    st.sampled_from(list(ACTIVATIONS)),
    st.sampled_from(["x", "x-log"]),
    st.integers(0, 4),
    st.floats(0.1, 10),
    st.sampled_from([0.0, 0.01, 3.0]),
)
def test_kernels_are_positive_semi_definite(activation, inputs, depth, c_w, c_b):
    features = input_features(X[::3], inputs)
    for kernel in infinite_width_kernels(
        features, activation=activation, depth=depth, c_w=c_w, c_b=c_b
    ):
        values = np.linalg.eigvalsh(kernel)
        assert values[0] > -1e-13 * values[-1]


@pytest.mark.parametrize(
    "change",
    [{"activation": "elu"}, {"depth": -1}, {"c_w": 0.0}, {"c_b": np.nan}, {"c_w": 1e200}],
)
def test_unusable_settings_are_refused(change):
    options = {"activation": "relu", "depth": 2, "c_w": 1.0, "c_b": 0.0} | change
    with pytest.raises(InputError):
        infinite_width_kernels(input_features([0.1, 0.2]), **options)
