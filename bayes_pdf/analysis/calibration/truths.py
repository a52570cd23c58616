"""Where a campaign's true curves come from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, logit

from bayes_pdf.decoders import families, sources
from bayes_pdf.decoders.storage import WEIGHTS
from bayes_pdf.errors import InputError
from bayes_pdf.inference.completion import prior_draws
from bayes_pdf.inference.model import prior_for
from bayes_pdf.inference.problem import Problem
from bayes_pdf.io.lhapdf import PdfSet, read_lhapdf
from bayes_pdf.io.lhapdf.identity import identify
from bayes_pdf.physics.grid import Floats, X
from bayes_pdf.physics.measurements import Measurements
from bayes_pdf.physics.noise import Noise
from bayes_pdf.priors import PRIORS
from bayes_pdf.priors.base import Prior

type Source = Prior | PdfSet | sources.Source

_SET_POINTS = 300


@dataclass(frozen=True)
class Truths:
    name: str
    flavors: tuple[str, ...]
    draw: Callable[[np.random.Generator], Floats]
    """One truth, as x·q[flavor, x]."""


def name_of(prior: str | PathLike[str] | Prior) -> str:
    return type(prior).__qualname__ if isinstance(prior, Prior) else fspath(prior)


def prior_truths(problem: Problem, name: str) -> Truths:
    return Truths(name, problem.all_flavors, lambda g: prior_draws(problem, 1, g).xf[0, 0])


def truths_from(given: Source | Sequence[Source], data: Measurements, noise: Noise) -> Truths:
    """From one source, or from several, of which each is as likely to give the next truth."""
    parts = [
        _one_source(source, data, noise)
        for source in (given if isinstance(given, list | tuple) else [given])
    ]
    if not parts:
        raise InputError("Name at least one source of truths.")
    for part in parts:
        if missing := [flavor for flavor in data.flavors if flavor not in part.flavors]:
            raise InputError(
                f"The rows depend on {', '.join(missing)}, but the truths from {part.name} have"
                f" only {', '.join(part.flavors)}."
            )
    flavors = tuple(f for f in parts[0].flavors if all(f in part.flavors for part in parts))

    def draw(generator: np.random.Generator) -> Floats:
        part = parts[generator.integers(len(parts))]
        return part.draw(generator)[list(map(part.flavors.index, flavors))]

    return Truths(", ".join(part.name for part in parts), flavors, draw)


def _one_source(source: Any, data: Measurements, noise: Noise) -> Truths:
    name = fspath(source) if isinstance(source, str | PathLike) else ""
    is_trained = bool(name) and (Path(name) / WEIGHTS).is_file()
    if isinstance(source, Prior) or name.lower() in PRIORS or is_trained:
        problem = Problem.create(prior_for(data, source, {}), data, noise)
        return prior_truths(problem, name_of(source))
    if isinstance(source, PdfSet):
        return _members(source, data)
    if name and not name.endswith(".npz"):
        try:
            pdf = read_lhapdf(source)
        except InputError as error:
            raise InputError(
                f"{error}\nTruths come from {', '.join(PRIORS)}, a folder that train wrote, an"
                " .npz file of curves, or an LHAPDF set."
            ) from None
        return _members(pdf, data)
    if not (name or callable(source) or isinstance(source, Mapping | np.ndarray | families.Family)):
        raise InputError(f"Truths cannot come from an object of type {type(source).__name__}.")
    family = sources.family(source, hadron=data.hadron, scale=data.scale)
    return Truths(family.name, family.flavors, lambda generator: generator.choice(family.xf))


def _members(pdf: PdfSet, data: Measurements) -> Truths:
    """The fit's members as they are, with power laws beyond the ends of the set's grid."""
    particle, _ = identify(pdf, data.scale, data.polarization)
    if particle.hadron.name != data.hadron.name:
        raise InputError(f"{pdf.name} describes the {particle.name}, not the {data.hadron.name}.")
    flavors = tuple(flavor for flavor in data.hadron.flavors if flavor in pdf.flavors)
    x = expit(np.linspace(logit(max(X[0], pdf.x_min)), logit(min(0.999, pdf.x_max)), _SET_POINTS))
    # Member 0 of a replica set is only the mean of the others.
    first = int(pdf.uncertainty.kind == "replicas")
    members = pdf.xf(flavors, x, data.scale)[first : 1 + pdf.uncertainty.fit_members]
    curves = [
        particle.sign(flavor) * families.on_grid(pdf.name, x, members[:, index])
        for index, flavor in enumerate(flavors)
    ]
    xf = np.stack(curves, axis=1)
    return Truths(pdf.name, flavors, lambda generator: generator.choice(xf))
