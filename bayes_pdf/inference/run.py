"""``infer``: measurements in, a checked replica set out."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from bayes_pdf.errors import InputError
from bayes_pdf.inference.completion import compile_completion, prior_draws
from bayes_pdf.inference.fit import Fit
from bayes_pdf.inference.model import prior_for
from bayes_pdf.inference.nuts import compile_nuts, run_nuts
from bayes_pdf.inference.problem import Problem
from bayes_pdf.inference.svi import compile_svi, run_svi
from bayes_pdf.inference.tension import TENSION_LIMIT, refuse, significance, unfit
from bayes_pdf.inference.whitening import find_mode, laplace
from bayes_pdf.physics.measurements import Measurements
from bayes_pdf.physics.noise import CORRELATION_FLOOR, conservative_noise
from bayes_pdf.priors import prior_name
from bayes_pdf.priors.base import Prior
from bayes_pdf.replicas.rows import pulls
from bayes_pdf.replicas.tree import replica_set
from bayes_pdf.runtime.cache import compiled_programs_on_disk
from bayes_pdf.runtime.progress import stages


class Method(NamedTuple):
    compile: Callable[[Problem], None]
    run: Callable[..., Fit]


METHODS = {"nuts": Method(compile_nuts, run_nuts), "svi": Method(compile_svi, run_svi)}
MAX_DRAWS = 40_000

_PRIOR_DRAWS = 2000
_PULL_LIMIT = 6.0
_INEXACT_LIMIT = 0.01


def infer(
    data: Measurements,
    prior: str | Prior = "decoder",
    *,
    method: str = "nuts",
    seed: int = 0,
    chains: int = 4,
    draws: int = 1000,
    correlation_floor: float = CORRELATION_FLOOR,
    progress: bool = True,
) -> xr.DataTree:
    """The posterior over the hadron's curves, as an ArviZ ``DataTree``.

    ``draws`` is the number that each chain keeps; it grows if it is too few to converge. Raises
    ``FitError`` if no curve of the prior fits the data, and ``ConvergenceError`` if the sampler
    cannot pass its checks.
    """
    _check_settings(method, seed, chains, draws)
    chosen = prior_for(data, prior)
    noise = conservative_noise(data, correlation_floor)
    problem = Problem.create(chosen, data, noise)
    generator = np.random.default_rng(seed)
    # The matrices are tiny, so BLAS threads would only take cores from the chains.
    with stages(progress) as report, compiled_programs_on_disk(), threadpool_limits(1):
        report("Compiling, and finding the mode")
        with ThreadPoolExecutor(1) as background:
            compiled = background.submit(METHODS[method].compile, problem)
            mode = find_mode(problem)
            tension = significance(mode.misfit, len(data))
            if not tension < TENSION_LIMIT:
                report("Looking for the rows that do not fit")
                raise refuse(problem, data, noise, tension)
            compile_completion(problem)
            compiled.result()
        fit = METHODS[method].run(problem, laplace(problem, mode), chains, draws, generator, report)
        report("Collecting the result")
        result = replica_set(
            data,
            noise,
            chosen.flavors,
            xf=fit.draws.xf,
            latents=fit.draws.latents,
            prior_xf=prior_draws(problem, _PRIOR_DRAWS, generator).xf,
            sample_stats=fit.sample_stats,
            generator=generator,
            provenance={"prior": prior_name(chosen), "method": method, "seed": seed},
            settings={"chains": chains, "draws": draws, "correlation_floor": correlation_floor},
            diagnostics=fit.diagnostics | {"tension": tension},
            notes=fit.notes,
        )
    _check_fit(result, data, fit)
    return result


def _check_settings(method: str, seed: int, chains: int, draws: int) -> None:
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}.")
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise InputError(f"The seed must be a whole number from 0 to 2^63 - 1, not {seed!r}.")
    if chains < 2 or draws < 20 or chains * draws > MAX_DRAWS:
        raise InputError(
            f"Expected at least 2 chains of 20 draws and at most {MAX_DRAWS} draws in all,"
            f" received {chains} of {draws}."
        )


def _check_fit(result: xr.DataTree, data: Measurements, fit: Fit) -> None:
    """Faults that the tension of the whole table can hide."""
    misses = abs(pulls(result))
    if misses.max() > _PULL_LIMIT:
        rows = np.flatnonzero(misses > _PULL_LIMIT).tolist()
        raise unfit(data, rows, f"the posterior misses by {misses.max():.1f}σ")
    if fit.draws.exact.mean() < 1 - _INEXACT_LIMIT:
        raise unfit(data, list(range(len(data))), "they push the curves below zero")
