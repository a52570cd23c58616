"""The log evidence that ``compare`` reports, against a closed form and against brute force."""

import time
from collections.abc import Sequence

import jax
import numpy as np
from cases import EXAMPLES, print_table
from jax import Array
from numpyro.infer import Predictive
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import bayes_pdf as bp
from bayes_pdf.analysis.comparison.run import compare
from bayes_pdf.priors.base import standard_normal
from bayes_pdf.runtime.precision import float64

SEEDS = range(5)
PRIOR_DRAWS, BATCH = 400_000, 5000
_BASIS = np.stack([0.3 * bp.X**a * (1 - bp.X) ** b for a in (0.3, 1, 2, 3) for b in range(1, 6)])


class Gaussian(bp.Prior):
    """Forty sampled coefficients. Nothing tells the sampler or the bridge that it is Gaussian."""

    flavors = ("u+", "u-")

    def sample(self, flavors: Sequence[str]) -> Array:
        return (0.2 + standard_normal("coefficients", 2, len(_BASIS))) @ _BASIS


def closed_form(data: bp.Measurements) -> tuple[float, float]:
    design = (data.weights(Gaussian.flavors) @ _BASIS.T).reshape(len(data), -1)
    covariance = np.diag(data.errors**2) + design @ design.T
    return multivariate_normal(0.2 * design.sum(axis=1), covariance).logpdf(data.values), 0.0


def brute_force(data: bp.Measurements, prior: str) -> tuple[float, float]:
    """The mean likelihood of whole draws of the plain NumPyro model, its residual included."""
    with float64():
        draw = jax.jit(Predictive(bp.model(data, prior), num_samples=BATCH).__call__)
        keys = jax.random.split(jax.random.key(0), PRIOR_DRAWS // BATCH)
        rows = np.concatenate([draw(key)["prediction"] for key in keys])
    logs = multivariate_normal(data.values, np.diag(data.errors**2)).logpdf(rows)
    log_mean = logsumexp(logs) - np.log(len(logs))
    return log_mean, np.exp(logs - log_mean).std() / np.sqrt(len(logs))


if __name__ == "__main__":
    data, table = bp.read_data(EXAMPLES / "pion_moments.csv"), {}
    for name, prior, (reference, error) in (
        ("Gaussian, closed form", Gaussian(data.hadron, data.scale), closed_form(data)),
        ("decoder, brute force", "decoder", brute_force(data, "decoder")),
    ):
        seeds = SEEDS if isinstance(prior, str) else SEEDS[:2]  # an object compiles every time
        runs = [compare(data, [prior], seed=seed, refits=0)["scores"] for seed in seeds]
        found = np.array([run["log_evidence"].item() for run in runs])
        table[f"{name} ({len(seeds)} seeds)"] = {
            "reference": reference,
            "its error": error,
            "mean found": found.mean(),
            "stated error": np.mean([run["log_evidence_error"].item() for run in runs]),
            "worst miss": abs(found - reference).max(),
        }
    print_table("Prior and reference", table, digits=3)
    print(f"\n{time.process_time():.0f} CPU s")
