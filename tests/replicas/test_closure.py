import numpy as np
import pytest

from bayes_pdf.errors import InputError
from bayes_pdf.physics.noise import Noise
from bayes_pdf.replicas.closure import bias_and_variance, closure_data

EXACT = np.array([1.0, -2.0, 0.5])
NOISE = Noise(np.array([[1.0, 0.8, 0.0], [0.8, 4.0, -0.5], [0.0, -0.5, 0.25]]), ())


def level(name, replicas=3, seed=0):
    return closure_data(name, EXACT, NOISE, replicas, np.random.default_rng(seed))


def test_each_level_adds_one_layer_of_noise():
    assert (level("L0")[1] == EXACT).all()
    central, shared = level("L1")
    assert (shared == central).all()
    assert (central != EXACT).all()
    again, replicas = level("L2", 40_000)
    assert (again == central).all()
    assert replicas.mean(axis=0) == pytest.approx(central, abs=0.04)
    assert np.cov(replicas.T) == pytest.approx(NOISE.covariance, abs=0.08)


def test_faithful_replicas_have_as_much_bias_as_variance():
    experiments = np.stack([level("L2", 200, seed)[1] for seed in range(1000)])
    bias, variance = bias_and_variance(experiments, EXACT, NOISE)
    assert (bias.mean(), variance.mean()) == pytest.approx((1, 1), abs=0.08)


def test_bias_and_variance_add_up_to_the_mean_chi2():
    replicas = level("L2", 7)[1]
    chi2 = [miss @ np.linalg.solve(NOISE.covariance, miss) / 3 for miss in replicas - EXACT]
    assert sum(bias_and_variance(replicas, EXACT, NOISE)) == pytest.approx(np.mean(chi2))


def test_unknown_level_is_refused():
    with pytest.raises(InputError, match="L0, L1, L2"):
        level("L3")
