"""How well each row is predicted from the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from bayes_pdf.physics.grid import Floats
from bayes_pdf.replicas.tree import stored

PARETO_K_LIMIT = 0.7
IMPORTANCE, REFIT, NOT_DONE = "importance", "refit", "not done"


@dataclass
class LeaveOneOut:
    """Arrays along the rows, NaN where ``how`` is ``NOT_DONE``."""

    values: Floats
    precision: Floats
    """The inverse of the covariance."""
    log_density: Floats
    mean: Floats
    spread: Floats
    """Of the prediction for the measurement, so it includes the row's own error."""
    pareto_k: Floats
    how: np.ndarray

    @classmethod
    def empty(cls, values: Floats, covariance: Floats) -> Self:
        errors = np.sqrt(np.diag(covariance))
        scales = np.outer(errors, errors)
        precision = np.linalg.inv(covariance / scales) / scales
        log_density, mean, spread, pareto_k = np.full((4, len(values)), np.nan)
        how = np.full(len(values), NOT_DONE, object)
        return cls(values, precision, log_density, mean, spread, pareto_k, how)

    def expected(self, row: int, predictions: Floats) -> Floats:
        """The row for each of predictions[..., row], moved by the other rows' correlated errors."""
        own = self.precision[row]
        return self.values[row] - (self.values - predictions) @ own / own[row]

    def record(self, row: int, how: str, expected: Floats, weights: Floats | None = None) -> None:
        """Take the draws of ``expected`` as the prediction, with a Gaussian's density."""
        mean = np.average(expected, weights=weights)
        variance = np.average((expected - mean) ** 2, weights=weights)
        variance += 1 / self.precision[row, row]
        self.mean[row], self.spread[row], self.how[row] = mean, np.sqrt(variance), how
        miss = self.values[row] - mean
        self.log_density[row] = -0.5 * (miss**2 / variance + np.log(2 * np.pi * variance))

    def pending(self) -> list[int]:
        """The rows that need a refit, the most influential first."""
        order = np.argsort(-self.pareto_k, kind="stable")
        return [int(row) for row in order if self.how[row] == NOT_DONE]


def by_importance(result: xr.DataTree, is_posterior: bool) -> LeaveOneOut:
    """Pareto-smoothed importance sampling, for the rows whose Pareto k allows it."""
    found = LeaveOneOut.empty(
        stored(result, "observed_data/data"), stored(result, "constant_data/covariance")
    )
    if not is_posterior:
        return found
    from arviz_stats.base import array_stats

    predictions = np.concatenate(stored(result, "posterior/prediction"))
    log_likelihood = np.concatenate(stored(result, "log_likelihood/data"))
    limit = min(PARETO_K_LIMIT, 1 - 1 / np.log10(len(predictions)))
    for row, own in enumerate(log_likelihood.T):
        # A row that a sum rule fixes has equal weights, and no tail to fit.
        log_weights, pareto_k = np.full(len(own), -np.log(len(own))), 0.0
        if np.ptp(own) > 1e-6:
            log_weights, pareto_k = array_stats.psislw(own)
        found.pareto_k[row] = pareto_k
        expected, weights = found.expected(row, predictions), np.exp(log_weights)
        if pareto_k < limit and not _decides_itself(expected, found.precision[row, row]):
            found.record(row, IMPORTANCE, expected, weights)
            found.log_density[row] = logsumexp(log_weights + own)
    return found


def _decides_itself(expected: Floats, precision: float) -> bool:
    """For a Gaussian, Pareto k is the row's leverage, which is far less noisy than a fitted tail.

    A row that alone sets its prediction has k = 1, yet a tail fit can come out below the limit.
    """
    return bool(expected.var() * precision > PARETO_K_LIMIT)
