"""``infer``: measurements in, a checked replica set out."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike, fspath
from pkgutil import resolve_name
from typing import Any

import numpy as np
import xarray as xr

from bayes_pdf.errors import InputError
from bayes_pdf.inference.ensembles import ENSEMBLES, is_ensemble
from bayes_pdf.inference.model import check_data, prior_for
from bayes_pdf.inference.posterior import check_method, sample_posterior
from bayes_pdf.inference.tension import unfit
from bayes_pdf.physics.evolution import Theory
from bayes_pdf.physics.measurements import SAME_SCALE, Measurements
from bayes_pdf.physics.noise import CORRELATION_FLOOR, conservative_noise
from bayes_pdf.priors.base import Prior
from bayes_pdf.replicas.evolve import evolve
from bayes_pdf.replicas.rows import pulls
from bayes_pdf.replicas.tree import Fit, replica_set
from bayes_pdf.runtime.cache import compiled_programs_on_disk
from bayes_pdf.runtime.options import checked_options
from bayes_pdf.runtime.progress import stages

MAX_DRAWS = 20_000

_PULL_LIMIT = 6.0


def infer(
    data: Measurements,
    prior: str | PathLike[str] | Prior = "decoder",
    *,
    method: str = "nuts",
    scale: float | None = None,
    theory: Theory | None = None,
    seed: int = 0,
    chains: int = 4,
    draws: int = 1000,
    correlation_floor: float = CORRELATION_FLOOR,
    options: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> xr.DataTree:
    """The posterior over the hadron's curves, as an ArviZ ``DataTree``.

    The prior is at the lowest scale of the data, and so is the result unless ``scale`` is given.
    ``theory`` sets the evolution between scales. ``draws`` is the number that each chain keeps; it
    grows if it is too few to converge. ``options`` are those of the named prior.

    Raises ``FitError`` if no curve of the prior fits the data, and ``ConvergenceError`` if the
    sampler cannot pass its checks.
    """
    check_method(prior, method)
    _check_settings(seed, chains, draws)
    check_data(data)
    if theory:
        data = replace(data, theory=theory)
    if scale is not None:
        data.theory.coupling(scale)  # refuses a scale out of reach before any work is done
    options = dict(options or {})
    settings: dict[str, Any] = {"correlation_floor": correlation_floor, "options": options}
    run: Callable[..., Fit]
    if is_ensemble(prior):
        train = resolve_name(ENSEMBLES[prior.lower()])
        run = partial(train, **checked_options(train, options, prior))
    else:
        settings |= {"method": method, "chains": chains, "draws": draws}
        chosen = prior_for(data, prior, options)
        run = partial(sample_posterior, prior=chosen, method=method, chains=chains, draws=draws)

    noise = conservative_noise(data, correlation_floor)
    generator = np.random.default_rng(seed)
    name = type(prior).__qualname__ if isinstance(prior, Prior) else fspath(prior)
    with stages(progress) as report, compiled_programs_on_disk():
        fit = run(data, noise, generator, report)
        report("Collecting the result")
        result = replica_set(data, noise, fit, generator, prior=name, seed=seed, settings=settings)

    # The tension of a long table can hide one wild row.
    misses = abs(pulls(result))
    if not misses.max() <= _PULL_LIMIT:
        rows = np.flatnonzero(~(misses <= _PULL_LIMIT)).tolist()
        raise unfit(data, rows, f"the result misses by {misses.max():.1f}σ")
    if scale is None or np.isclose(scale, data.scale, rtol=SAME_SCALE):
        return result
    return evolve(result, scale)


def _check_settings(seed: int, chains: int, draws: int) -> None:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise InputError(f"The seed must be a whole number from 0 to 2^63 - 1, not {seed!r}.")
    if chains < 2 or draws < 20 or chains * draws > MAX_DRAWS:
        raise InputError(
            f"Expected at least 2 chains of 20 draws and at most {MAX_DRAWS} draws in all,"
            f" received {chains} of {draws}."
        )
