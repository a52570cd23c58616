"""``compare``: measurements in, every method's answer and their differences out."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from bayes_pdf.analysis.comparison.entries import ENSEMBLE, Entry, entry_for
from bayes_pdf.analysis.comparison.refits import refit_ensemble, refit_posterior
from bayes_pdf.analysis.comparison.tree import MOST_METHODS, comparison_of, distinct
from bayes_pdf.errors import BayesPdfError, InputError
from bayes_pdf.inference.ensembles import ENSEMBLES
from bayes_pdf.inference.evidence import log_evidence, positions_of
from bayes_pdf.inference.model import check_data, prior_for
from bayes_pdf.inference.problem import Problem
from bayes_pdf.inference.run import infer
from bayes_pdf.physics.evolution import Theory
from bayes_pdf.physics.measurements import SAME_SCALE, Measurements
from bayes_pdf.physics.noise import CORRELATION_FLOOR, Noise, conservative_noise
from bayes_pdf.priors import PRIORS
from bayes_pdf.priors.base import Prior
from bayes_pdf.replicas.evolve import evolve
from bayes_pdf.runtime.cache import compiled_programs_on_disk
from bayes_pdf.runtime.options import checked_options
from bayes_pdf.runtime.progress import Report, stages

type Method = str | PathLike[str] | Prior

METHODS = ("decoder", "parametric", "gp", "nngp", "ntk", "seed-ensemble", "network-ensemble")
REFITS = 8

_EVALUATIONS = 4000
# A hundred decoders would take longer to train than all the other methods together.
_USUAL_OPTIONS = {"seed-ensemble": {"members": 10}}


def compare(
    data: Measurements,
    methods: Sequence[Method] | Mapping[str, Method] = METHODS,
    *,
    scale: float | None = None,
    theory: Theory | None = None,
    seed: int = 0,
    draws: int = 1000,
    refits: int = REFITS,
    correlation_floor: float = CORRELATION_FLOOR,
    options: Mapping[str, Mapping[str, Any]] | None = None,
    progress: bool = True,
) -> xr.DataTree:
    """Fit the data with each method, score each, and average over those with an evidence.

    A method is whatever ``infer`` takes as its prior, and a mapping gives each a name of your own.
    ``options`` holds each method's options under its name. ``refits`` is the most leave-one-out
    refits for one method. The other settings are those of ``infer``. A method that fails is
    recorded, and an error is raised only if all do.
    """
    check_data(data)
    data = replace(data, theory=theory or data.theory)
    if scale is not None and np.isclose(scale, data.scale, rtol=SAME_SCALE):
        scale = None
    if scale is not None:
        data.theory.coupling(scale)  # refuses a scale out of reach before any work is done
    named, options = _named(methods), dict(options or {})
    if unknown := set(options) - set(named):
        raise InputError(f"There are options for {min(unknown)}, which is not among the methods.")
    for name, given in options.items():
        if factory := _factory(named[name]):
            checked_options(resolve_name(factory), given, name)
    if refits < 0:
        raise InputError(f"The number of refits cannot be negative; received {refits}.")
    noise = conservative_noise(data, correlation_floor)
    settings: dict[str, Any] = {"draws": draws, "correlation_floor": correlation_floor}
    entries, failures = [], dict[str, Exception]()
    with stages(progress) as report, compiled_programs_on_disk():
        for index, (name, method) in enumerate(named.items(), 1):
            own = {**_USUAL_OPTIONS.get(_name(method).lower(), {}), **options.get(name, {})}
            stage = partial(_announce, report, f"{name} ({index} of {len(named)})")
            stage("fitting")
            start = time.perf_counter()
            try:
                result = infer(data, method, seed=seed, options=own, progress=False, **settings)
                seconds = time.perf_counter() - start
                entry = entry_for(name, result if scale is None else evolve(result, scale))
            except Exception as error:  # a user's prior can raise anything
                failures[name] = error
                continue
            entry.seconds = seconds
            entry.family = _family(entry, method)
            with _remarking(entry, "It could not be scored"):
                _score(entry, method, own, data, noise, refits, seed, stage)
            entries.append(entry)
        if not entries:
            raise next(iter(failures.values()))
        report("Comparing")
        priors = {name: _name(method) for name, method in named.items()}
        return comparison_of(
            entries,
            {name: _reason(error) for name, error in failures.items()},
            seed=seed,
            settings=settings
            | {"methods": priors, "refits": refits, "options": options, "scale": scale},
        )


def _family(entry: Entry, method: Method) -> str:
    """What the method shows, and a stored result does not."""
    if isinstance(method, Prior):
        # Two objects of one class can be different priors.
        return entry.family if entry.family == "broad" else entry.name
    if _factory(method):
        return entry.family
    from bayes_pdf.decoders.storage import load_decoder

    trained_on = load_decoder(method).description.family
    return trained_on if trained_on in ("broad", "toy") else entry.family


def _score(
    entry: Entry,
    method: Method,
    options: Mapping[str, Any],
    data: Measurements,
    noise: Noise,
    refits: int,
    seed: int,
    report: Report,
) -> None:
    """Add the evidence and the refits. They draw from a stream apart from the fit's."""
    generator, found = np.random.default_rng([seed, 1]), entry.left_out
    pending = found.pending()
    refit: Callable[..., None]
    if entry.family == ENSEMBLE:
        # Each row needs a refit, and some of them would give no total.
        if not 1 < len(pending) <= refits:
            return
        refit = partial(refit_ensemble, name=str(method).lower(), options=options)
    else:
        report("integrating the evidence")
        problem = Problem.create(prior_for(data, method, options), data, noise)
        if np.isnan(entry.log_evidence):
            positions = positions_of(entry.result, problem)
            entry.log_evidence, entry.log_evidence_error = log_evidence(
                problem, noise, positions, generator, _EVALUATIONS
            )
        refit = partial(refit_posterior, problem=problem, whole_evidence=entry.log_evidence)
    for row in pending[:refits]:
        report(f"refitting without row {row + 1}")
        with threadpool_limits(1), _remarking(entry, f"Row {row + 1} could not be left out"):
            refit(found, row, data=data, noise=noise, generator=generator)


@contextmanager
def _remarking(entry: Entry, what: str) -> Iterator[None]:
    """A score that fails must not lose the fit."""
    try:
        yield
    except Exception as error:
        entry.remark = f"{entry.remark} {what}: {_reason(error).splitlines()[0]}".strip()


def _announce(report: Report, method: str, stage: str) -> None:
    report(f"{method}: {stage}")


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, BayesPdfError) else f"{type(error).__name__}: {error}"


def _factory(method: Method) -> str | None:
    """Where a built-in method is defined."""
    return (PRIORS | ENSEMBLES).get(method.lower()) if isinstance(method, str) else None


def _name(method: Method) -> str:
    return type(method).__name__ if isinstance(method, Prior) else fspath(method)


def _named(methods: Sequence[Method] | Mapping[str, Method]) -> dict[str, Method]:
    """A slip in a name is refused here, before a minute of fits."""
    if isinstance(methods, str | PathLike | Prior):
        methods = [methods]
    chosen = list(methods.values() if isinstance(methods, Mapping) else methods)
    if not 0 < len(chosen) <= MOST_METHODS:
        raise InputError(f"Expected 1 to {MOST_METHODS} methods, received {len(chosen)}.")
    known, names = [*PRIORS, *ENSEMBLES], []
    for method in chosen:
        if isinstance(method, Prior):
            names.append(_name(method))
        elif _factory(method):
            names.append(_name(method).lower())
        elif isinstance(method, str | PathLike) and fspath(method) and Path(method).is_dir():
            names.append(Path(method).resolve().name)
        else:
            raise InputError(
                f"unknown method {str(method)!r}; choose from {', '.join(known)}, or a folder."
            )
    if isinstance(methods, Mapping):
        names = list(map(str, methods))
    elif twice := [method for method, count in Counter(chosen).items() if count > 1]:
        raise InputError(f"{_name(twice[0])} is given twice among the methods.")
    return dict(zip(distinct(names), chosen, strict=True))
