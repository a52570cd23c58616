import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from bayes_pdf.errors import InputError
from bayes_pdf.io.linear import read_linear_arrays
from bayes_pdf.physics import leading_order
from bayes_pdf.physics.grid import X
from bayes_pdf.physics.linear import linear_data
from bayes_pdf.physics.measurements import combine_data
from bayes_pdf.physics.noise import conservative_noise

GOOD = {
    "matrix": np.ones((2, 3)),
    "x": [0.1, 0.5, 1.0],
    "values": [1.0, 2.0],
    "covariance": np.eye(2),
    "flavor": "u+",
    "scale": 2,
}


def points(covariance, name="points"):
    x = np.linspace(0.1, 0.8, len(covariance))
    return linear_data(np.eye(len(x)), x, x, covariance, flavor="u+", scale=2, name=name)


@given(st.lists(st.floats(1e-8, 1) | st.just(1.0), min_size=1, max_size=20), st.integers(0, 99))
def test_any_matrix_on_any_grid_predicts_what_it_would_on_its_own_nodes(nodes, seed):
    def curves(x):
        return np.array([x**0.7 * (1 - x) ** 3, x**0.2 * (1 - x), x * (1 - x) ** 5])

    matrix = np.random.default_rng(seed).normal(size=(4, 2, len(nodes)))
    data = linear_data(matrix, nodes, np.zeros(4), np.ones(4), flavor=["u+ - 2d+", "g"], scale=2)
    up, down, gluon = curves(np.array(nodes))
    np.testing.assert_allclose(
        np.tensordot(data.weights(["u+", "d+", "g"]), curves(X)),
        np.tensordot(matrix, [up - 2 * down, gluon]),
        atol=1e-5,
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"flavor": "u-d"}, "does not name a curve"),
        ({"flavor": ["u+", "d+"]}, "1 flavor"),
        ({"matrix": np.ones((3, 2))}, "transposed"),
        ({"x": [0.1, 0.5, 1.5]}, "node 3"),
        ({"x": [0, 0.5, 1]}, "weight at x = 0"),
        ({"values": [1, np.nan]}, "row 2"),
        ({"values": ["a", "b"]}, "real numbers"),
        ({"covariance": [[1, 0.5], [0, 1]]}, "not symmetric"),
        ({"covariance": [[1, 2], [2, 1]]}, "eigenvalue"),
        ({"covariance": [1, 0]}, "row 2: the variance"),
        ({"covariance": np.eye(3)}, "2 by 2"),
        ({"scale": 0}, "scale"),
    ],
)
def test_arrays_that_do_not_belong_together_are_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        linear_data(**GOOD | change)


def test_combined_data_are_independent_and_share_their_conditions():
    first, second = points(np.eye(2) + 1), linear_data(**GOOD)
    both = combine_data(first, second)
    np.testing.assert_allclose(both.correlation[1], [0.5, 1, 0, 0])
    assert both.datasets == {"points": [0, 1], "linear data": [2, 3]}
    for other, cause in [({"hadron": "kaon"}, "kaon"), ({}, "twice")]:
        with pytest.raises(InputError, match=cause):
            combine_data(second, linear_data(**GOOD | other))


def test_leading_order_table_evolves_by_the_anomalous_dimensions():
    """The true curve's Mellin transform, evolved and inverted along a contour."""
    from scipy.special import digamma, loggamma

    table, (x, q2, _) = leading_order.leading_order_arrays(None), leading_order.kinematics()
    for row in (0, 100, 215, 230):
        time = 6 / 25 * np.log(1 + 25 / 3 * 0.33 / (4 * np.pi) * np.log(q2[row] / 1.65**2))

        def integrand(t, row=row, time=time):
            n = 2 + t * np.exp(2.4j)
            anomaly = 4 / 3 * (1.5 + 1 / (n * (n + 1)) - 2 * (digamma(n + 1) + np.euler_gamma))
            moment = 3.8 * 6 * np.exp(loggamma(n + 0.1) - loggamma(n + 4.1) + time * anomaly)
            return (np.exp(2.4j) * x[row] ** (1 - n) * moment).imag / np.pi

        assert 6 * table.values[row] == pytest.approx(quad(integrand, 0, 200)[0], rel=1e-3)


def test_large_shared_systematics_are_not_floored():
    covariance = 1e-6 * np.diag(np.linspace(1, 3, 40)) + 1e-3
    data = points(covariance)
    assert np.linalg.eigvalsh(data.correlation)[0] < 2e-3
    np.testing.assert_allclose(conservative_noise(data).covariance, covariance, rtol=1e-12)
    assert "were raised" in conservative_noise(data, 0.05).notes[0]


def test_covariance_from_few_samples_is_floored_beside_one_that_is_not():
    exact = points(1e-6 * np.eye(20) + 1e-3, "experiment")
    sampled = points(np.cov(np.random.default_rng(0).normal(size=(40, 42))), "lattice")
    covariance = conservative_noise(combine_data(exact, sampled)).covariance
    np.testing.assert_allclose(covariance[:20, :20], 1e-6 * np.eye(20) + 1e-3, rtol=1e-12)
    correlation = covariance[20:, 20:] / np.outer(sampled.errors, sampled.errors)
    assert np.linalg.eigvalsh(correlation)[0] == pytest.approx(0.01)


def test_bcdms_keeps_its_covariance_and_the_chi2_of_nnpdf(real_data):
    from scipy.interpolate import CubicSpline

    folder = real_data / "dis" / "bcdms_T3"
    table = read_linear_arrays(folder)
    data = linear_data(*table, flavor="u+ - d+", scale=1.65)
    noise = conservative_noise(data)
    np.testing.assert_allclose(noise.covariance, table.covariance, rtol=1e-12, atol=1e-20)
    curve = CubicSpline(np.log(table.x), np.load(folder / "f_bcdms.npy"))(np.log(X))
    misses = noise.whitening() @ (data.values - data.weights(["u+"])[:, 0] @ curve)
    assert np.mean(misses**2) == pytest.approx(0.678, abs=5e-4)
