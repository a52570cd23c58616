"""The evidence: the density of the data under a prior, its constraints taken as given."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from bayes_pdf.inference.problem import Problem, potential_and_gradient
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.noise import Noise

_PROPOSALS = 2000
_DEGREES_OF_FREEDOM = 7  # tails heavier than the posterior's keep the weights bounded


class Evidence(NamedTuple):
    log: float
    error: float
    """The Monte Carlo error of the logarithm. Zero where there is nothing to integrate."""


def log_evidence(
    problem: Problem, noise: Noise, positions: Floats, generator: np.random.Generator
) -> Evidence:
    """By importance sampling from a Student t fitted to positions[chain, draw, latent]."""
    evaluate = potential_and_gradient.bind(problem)
    normalisation = -0.5 * np.linalg.slogdet(2 * np.pi * noise.covariance)[1]
    if not positions.shape[-1]:
        return Evidence(float(normalisation - evaluate(positions[0, 0])[0]), 0.0)

    from scipy.stats import multivariate_t

    pooled = np.concatenate(positions)
    proposal = multivariate_t(pooled.mean(axis=0), np.cov(pooled.T), _DEGREES_OF_FREEDOM)
    points = proposal.rvs(_PROPOSALS, generator).reshape(_PROPOSALS, -1)
    log_weights = -np.array([evaluate(point)[0] for point in points]) - proposal.logpdf(points)
    log_mean = logsumexp(log_weights) - np.log(_PROPOSALS)
    error = np.exp(log_weights - log_mean).std() / np.sqrt(_PROPOSALS)
    return Evidence(float(normalisation + log_mean), float(error))
