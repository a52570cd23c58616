import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayes_pdf.physics.noise import conservative_noise


@given(st.integers(2, 12), st.integers(0, 1000))
def test_a_covariance_from_few_samples_only_gains_variance(proton_moments, samples, seed):
    correlation = np.corrcoef(np.random.default_rng(seed).normal(size=(6, samples)))
    data = proton_moments(correlation=correlation)
    noise = conservative_noise(data)
    used = noise.covariance / np.outer(data.errors, data.errors)
    assert np.linalg.eigvalsh(used - correlation).min() > -1e-12
    assert np.linalg.eigvalsh(used).min() > 0.00999
    assert bool(noise.notes) == (np.linalg.eigvalsh(correlation).min() < 0.01)


def test_a_sound_covariance_is_left_alone(proton_moments):
    data = proton_moments(correlation=0.2 * np.eye(6) + 0.8)
    noise = conservative_noise(data)
    assert noise.covariance == pytest.approx(data.correlation * np.outer(data.errors, data.errors))
    assert noise.notes == ()
