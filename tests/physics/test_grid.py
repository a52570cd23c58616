import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import beta

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import X, interpolation_weights, moment_weights


@given(st.floats(-0.4, 1.5), st.floats(0.8, 12), st.integers(1, 15))
def test_moments_are_beta_functions(a, b, power):
    integral = moment_weights(power) @ (X**a * (1 - X) ** b)
    assert integral == pytest.approx(beta(a + power, b + 1), rel=1e-5)


@given(st.floats(0.4, 1.5), st.floats(0.5, 8))
def test_number_integral_includes_the_small_x_tail(a, b):
    assert moment_weights(0) @ (X**a * (1 - X) ** b) == pytest.approx(beta(a, b + 1), rel=1e-3)


def test_interpolation_reproduces_a_curve_between_the_points():
    x = np.geomspace(1e-4, 0.9, 50)
    found = interpolation_weights(x) @ (X**0.6 * (1 - X) ** 3)
    np.testing.assert_allclose(found, x**0.6 * (1 - x) ** 3, rtol=1e-4)


@pytest.mark.parametrize("x", [0.0, 1.5, np.nan])
def test_interpolation_does_not_extrapolate(x):
    with pytest.raises(InputError, match="between"):
        interpolation_weights(np.array([x]))
