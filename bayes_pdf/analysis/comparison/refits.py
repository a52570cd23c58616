"""Fits without one row, where reweighting cannot stand in for them."""

from collections.abc import Mapping
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from bayes_pdf.analysis.comparison.leave_one_out import REFIT, LeaveOneOut
from bayes_pdf.errors import ConvergenceError
from bayes_pdf.inference.chains import FIRST_WINDOWS, TARGET_ACCEPTANCES, Chains
from bayes_pdf.inference.completion import posterior_draws
from bayes_pdf.inference.ensembles import ENSEMBLES
from bayes_pdf.inference.evidence import log_evidence
from bayes_pdf.inference.problem import Problem, origin
from bayes_pdf.inference.whitening import find_mode, laplace
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.measurements import Measurements
from bayes_pdf.physics.noise import Noise
from bayes_pdf.replicas.diagnostics import rhat_and_ess
from bayes_pdf.runtime.options import checked_options

# One number is wanted of a refit, not a band, so it is held to less than ``infer`` is.
_CHAINS, _DRAWS = 2, 400
_RHAT_LIMIT, _LEAST_ESS, _MOST_DIVERGENT = 1.05, 100, 0.01
_ATTEMPTS = ((TARGET_ACCEPTANCES[0], 1), (TARGET_ACCEPTANCES[1], 4))  # with the thinning
_SMALLER_ENSEMBLES = {"seed-ensemble": {"members": 2}, "network-ensemble": {"replicas": 40}}


def refit_posterior(
    found: LeaveOneOut,
    row: int,
    problem: Problem,
    data: Measurements,
    noise: Noise,
    whole_evidence: float,
    generator: np.random.Generator,
) -> None:
    """Sample the posterior of the other rows. The arrays keep their shapes, so nothing compiles."""
    others = np.delete(np.arange(len(data)), row)
    reduced = problem.with_rows(data, noise, others)
    forms = data.forms(problem.all_flavors)

    def expected_at(positions: Floats) -> Floats:
        return found.expected(row, forms.predict(posterior_draws(reduced, positions, generator).xf))

    if not len(origin(problem)):
        positions = np.zeros((_CHAINS, 4 * _DRAWS, 0))
        expected = expected_at(positions)
    else:
        chains = Chains(reduced, laplace(reduced, find_mode(reduced)), _CHAINS, generator)
        for target, thinning in _ATTEMPTS:
            chains.warm_up(FIRST_WINDOWS, target)
            records = chains.sample(_DRAWS, thinning, lambda _: None, "")
            positions = chains.whitening.position(records["white"])
            expected = expected_at(positions)
            rhat, ess = rhat_and_ess(np.stack([expected, records["lp"]], axis=-1))
            divergent = records["divergences"].mean() / thinning
            if (
                not ((rhat > _RHAT_LIMIT) | (ess < _LEAST_ESS)).any()
                and divergent < _MOST_DIVERGENT
            ):
                break
        else:
            raise ConvergenceError("NUTS did not converge without it.")
    # A mean of the likelihood over draws fails for a precise row. A ratio of evidences does not.
    evidence = log_evidence(reduced, _among(noise, others), positions, generator)
    found.record(row, REFIT, expected.ravel())
    found.log_density[row] = whole_evidence - evidence.log


def refit_ensemble(
    found: LeaveOneOut,
    row: int,
    name: str,
    options: Mapping[str, Any],
    data: Measurements,
    noise: Noise,
    generator: np.random.Generator,
) -> None:
    """Train a smaller ensemble on the other rows. It has no density, so a Gaussian stands in."""
    others = np.delete(np.arange(len(data)), row)
    correlation = None if data.correlation is None else data.correlation[np.ix_(others, others)]
    reduced = replace(data, rows=tuple(data.rows[k] for k in others), correlation=correlation)
    train = resolve_name(ENSEMBLES[name])
    settings = checked_options(train, options, name)
    for key, most in _SMALLER_ENSEMBLES.get(name, {}).items():
        settings[key] = min(settings.get(key, most), most)
    fit = train(reduced, _among(noise, others), generator, lambda _: None, **settings)
    if missing := set(data.flavors) - set(fit.flavors):
        raise ConvergenceError(f"Without it, the ensemble has no {', '.join(sorted(missing))}.")
    found.record(row, REFIT, found.expected(row, data.forms(fit.flavors).predict(fit.xf[0])))


def _among(noise: Noise, rows: np.ndarray) -> Noise:
    return Noise(noise.covariance[np.ix_(rows, rows)], ())
