"""The evidence against closed forms and brute force."""

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import bayes_pdf as bp
from bayes_pdf.inference.evidence import _bridge, log_evidence, positions_of
from bayes_pdf.inference.problem import Problem
from bayes_pdf.physics.hadrons import PION
from bayes_pdf.physics.noise import conservative_noise

SHAPE = bp.X**0.5 * (1 - bp.X) ** 2


class Positive(bp.Prior):
    flavors = ("u+",)

    def sample(self, flavors):
        # The result has a coordinate of this name, so it stores the site under another.
        return numpyro.sample("power", dist.Gamma(2.0, 2.0)) * SHAPE[None]


def test_a_constrained_latent_matches_quadrature(table):
    data, prior = table(("u", 1, 0.05, 0.04), hadron="pion"), Positive(PION, 2.0)
    noise = conservative_noise(data)
    problem = Problem.create(prior, data, noise)
    positions = positions_of(bp.infer(data, prior, progress=False), problem)
    found = log_evidence(problem, noise, positions, np.random.default_rng(0))
    slope = SHAPE @ bp.moment_weights(1)
    exact, _ = integrate.quad(
        lambda size: stats.gamma.pdf(size, 2, scale=0.5) * stats.norm.pdf(0.05, size * slope, 0.04),
        0,
        10,
    )
    assert abs(found.log - np.log(exact)) < 4 * found.error < 0.1


class Wide(bp.Prior):
    flavors = ("u+",)

    def sample(self, flavors):
        return numpyro.sample("sizes", dist.Normal().expand([100]).to_event()).sum() * SHAPE[None]


def test_few_draws_suffice_in_a_hundred_dimensions(table):
    data, generator = table(("u", 1, 0.26, 0.5), hadron="pion"), np.random.default_rng(0)
    noise, slopes = conservative_noise(data), np.full(100, SHAPE @ bp.moment_weights(1))
    covariance = np.linalg.inv(np.eye(100) + np.outer(slopes, slopes) / 0.5**2)
    exact = generator.multivariate_normal(covariance @ slopes * 0.26 / 0.5**2, covariance, (2, 250))
    found = log_evidence(Problem.create(Wide(PION, 2.0), data, noise), noise, exact, generator)
    miss = found.log - stats.norm.logpdf(0.26, 0, np.sqrt(0.5**2 + slopes @ slopes))
    assert abs(miss) < 4 * found.error < 0.2


@given(st.floats(-300, 300), st.floats(0.5, 2), st.floats(-1, 1), st.integers(0, 100))
def test_the_bridge_finds_the_mass_of_a_mismatched_density(log_mass, width, shift, seed):
    target, generator = stats.t(5, shift, width), np.random.default_rng(seed)
    points = target.rvs(1000, generator), generator.standard_normal(1000)
    found, error = _bridge(*(log_mass + target.logpdf(p) - stats.norm.logpdf(p) for p in points))
    assert abs(found - log_mass) < 4 * error < 0.2


def test_a_bridge_with_no_overlap_gives_no_number():
    with pytest.raises(bp.ConvergenceError):
        _bridge(np.full(1000, 30.0), np.full(1000, -30.0))
