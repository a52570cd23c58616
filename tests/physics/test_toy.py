from math import gamma

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayes_pdf.physics.grid import moment_weights
from bayes_pdf.physics.toy import PLUS_RANGES, toy_curve, toy_moment
from bayes_pdf.runtime.precision import float64

parameters = st.tuples(*(st.floats(low, high) for low, high in PLUS_RANGES))


def equation_19(norm, a, b, c, d, n):
    first = gamma(a + n + 1) * ((a + n) * d + a + n + b + d + 2) / gamma(a + n + b + 3)
    return norm * gamma(b + 1) * (first + c * gamma(a + n + 1.5) / gamma(a + n + b + 2.5))


@given(parameters, st.integers(1, 15))
def test_closed_form_and_quadrature_match_the_papers_equation(values, power):
    expected = equation_19(*values, power - 1)
    with float64():
        assert toy_moment(np.array(values), power) == pytest.approx(expected, rel=1e-6)
        assert moment_weights(power) @ toy_curve(np.array(values)) == pytest.approx(
            expected, rel=1e-5
        )
