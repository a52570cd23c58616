import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from bayes_pdf import ntk
from bayes_pdf.errors import ConvergenceError, InputError
from bayes_pdf.io.linear import read_linear_arrays


def problem(seed, rank=4, rows=5, points=8):
    """A kernel with flat directions, and data that are blind to some nodes."""
    generator = np.random.default_rng(seed)
    factor = generator.normal(size=(points, rank)) * np.geomspace(1, 1e-3, rank)
    matrix = generator.normal(size=(rows, points)) * (np.arange(points) > 1)
    root = generator.normal(size=(rows, rows))
    covariance = root @ root.T / rows + 0.1 * np.eye(rows)
    start = generator.normal(size=points), generator.normal(size=rows)
    return factor @ factor.T, matrix, covariance, *start


@given(st.integers(0, 999), st.integers(1, 8), st.integers(1, 12), st.floats(0, 300))
def test_u_and_v_are_the_matrix_exponential(seed, rank, rows, time):
    kernel, matrix, covariance, f0, values = problem(seed, rank, rows)
    source = kernel @ matrix.T @ np.linalg.inv(covariance)
    generator = np.block([[-source @ matrix, source], [np.zeros((rows, 8 + rows))]])
    u, v = np.split(expm(time * generator)[:8], [8], axis=1)
    flow = ntk.FrozenFlow.create(kernel, matrix, covariance)
    assert flow.u(time) == pytest.approx(u, abs=1e-9)
    assert flow.v(time) == pytest.approx(v, abs=1e-9)
    assert flow.evolve(f0, values, time)[0] == pytest.approx(u @ f0 + v @ values, abs=1e-8)
    assert flow.parts(f0, values, time)[0][0] == pytest.approx(u @ f0, abs=1e-8)


def test_u_is_the_matrix_exponential_on_bcdms(real_data):
    matrix, x, _, covariance = read_linear_arrays(real_data / "dis" / "bcdms_T3")
    network = ntk.Network()
    kernel = network.tangent_kernel(network.initialize(np.random.default_rng(0), 3), x)
    expected = expm(-0.5 * kernel @ matrix.T @ np.linalg.solve(covariance, matrix))
    assert abs(ntk.FrozenFlow.create(kernel, matrix, covariance).u(0.5) - expected).max() < 1e-9


@pytest.mark.parametrize("time", [1.0, 1e30, np.inf])
def test_flat_directions_keep_their_initial_values(time):
    kernel, matrix, covariance, f0, values = problem(1, rank=3)
    flat = ntk.flat_directions(kernel, 1e-12)
    f = ntk.FrozenFlow.create(kernel, matrix, covariance).evolve(f0, values, time)[0]
    assert flat.shape == (8, 5)
    assert f @ flat == pytest.approx(f0 @ flat, abs=1e-3 if time == 1e30 else 1e-7)
    assert abs(f - f0).max() > 0.01


def test_endless_training_is_not_the_posterior_of_either_kernel():
    x, seen = np.linspace(0.1, 1, 6), [0, 3, 5]
    nngp, tangent = ntk.infinite_width_kernels(
        ntk.input_features(x, "x-log"), activation="relu", depth=3, c_w=2.0, c_b=0.1
    )
    u = ntk.FrozenFlow.create(tangent, np.eye(6)[seen], np.eye(3)).u(np.inf)

    def unresolved(kernel):
        return np.eye(6) - kernel[:, seen] @ np.linalg.solve(kernel[seen][:, seen], np.eye(6)[seen])

    assert u == pytest.approx(unresolved(tangent), abs=1e-10)
    descent = (u @ nngp @ u.T)[1, 1]
    assert 1.05 * (unresolved(nngp) @ nngp)[1, 1] < descent
    assert 1.05 * descent < (unresolved(tangent) @ tangent)[1, 1]


def test_integration_agrees_with_the_closed_form_on_stiff_linear_data():
    kernel, matrix, covariance, f0, values = problem(2)
    times, f0 = [1e4, 0.0, 0.01, 3.0], np.stack([f0, -f0])
    found = ntk.integrate_flow(kernel, lambda f: matrix @ f, covariance, f0, values, times)
    expected = ntk.FrozenFlow.create(kernel, matrix, covariance).evolve(f0, values, times)
    assert found == pytest.approx(expected, abs=1e-5)


def test_a_ratio_follows_its_own_gradient():
    kernel = np.array([[2.0, 0.5], [0.5, 1.0]])

    def velocity(_, f):
        return kernel @ [1 / f[1], -f[0] / f[1] ** 2] * (0.4 - f[0] / f[1]) / 0.01

    found = ntk.integrate_flow(kernel, lambda f: f[:1] / f[1:], [[0.01]], [1, 1], [0.4], [0.005, 9])
    expected = solve_ivp(velocity, (0, 0.005), [1.0, 1.0], rtol=1e-11, atol=1e-12).y[:, -1]
    assert found[0, 0] == pytest.approx(expected, abs=1e-6)
    assert found[1, 0, 0] / found[1, 0, 1] == pytest.approx(0.4)


def test_a_pole_is_an_error_and_not_a_nan():
    with pytest.raises(ConvergenceError, match="pole"):
        ntk.integrate_flow([[1.0]], jnp.reciprocal, [[1.0]], [0.0], [1.0], [1.0])


def test_unusable_arrays_are_refused():
    kernel, matrix, covariance, f0, values = problem(0)
    with pytest.raises(InputError, match="semi-definite"):
        ntk.FrozenFlow.create(-kernel, matrix, covariance)
    with pytest.raises(InputError, match="shape"):
        ntk.FrozenFlow.create(kernel, matrix.T, covariance)
    with pytest.raises(InputError, match="covariance"):
        ntk.FrozenFlow.create(kernel, matrix, 0 * covariance)
    with pytest.raises(InputError, match="below zero"):
        ntk.FrozenFlow.create(kernel, matrix, covariance).u(-1)
    with pytest.raises(InputError, match="shapes"):
        ntk.integrate_flow(kernel, lambda f: f, covariance, f0, values, [1.0])
