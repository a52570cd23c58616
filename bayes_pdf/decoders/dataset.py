"""A family, split and scaled for one preset. Every scaler sees the training part only."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayes_pdf.decoders.basis import CurveBasis, are_independent
from bayes_pdf.decoders.coding import FastCoding, PaperCoding
from bayes_pdf.decoders.families import Family
from bayes_pdf.decoders.networks import ARCHITECTURES, Network
from bayes_pdf.decoders.paper_data import Split, on_paper_grid, split, with_noise
from bayes_pdf.decoders.presets import fast_network, paper_network
from bayes_pdf.decoders.scaling import Standardiser, Whitener, varying
from bayes_pdf.decoders.trainer import Examples
from bayes_pdf.errors import InputError
from bayes_pdf.physics.flavors import lattice_parity
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.hadrons import GLUON
from bayes_pdf.physics.measurements import MAX_ROWS, Measurements, Row
from bayes_pdf.physics.observables import Moment

type MomentChoice = int | Sequence[tuple[str, int]] | None

COUPLINGS = ("auto", "joint", "separate")
_MOMENTS_PER_FLAVOR = 8


class Rows(NamedTuple):
    """The linear functionals that a decoder takes as its moments."""

    names: tuple[str, ...]
    weights: Floats
    """[moment, flavor, x]"""
    noise: float | Floats = 0.0
    """Added in training: a relative width, or a covariance."""

    def values(self, xf: Floats) -> Floats:
        return np.tensordot(xf, self.weights, ((1, 2), (1, 2)))

    def noisy_values(self, xf: Floats, generator: np.random.Generator) -> Floats:
        values = self.values(xf)
        normals = generator.standard_normal(values.shape)
        if isinstance(self.noise, np.ndarray):
            return values + normals @ np.linalg.cholesky(self.noise).T
        return values * (1 + self.noise * normals * varying(values))


class Dataset(NamedTuple):
    network: Network
    coding: FastCoding | PaperCoding
    examples: Examples
    parts: Split

    def part(self, rows: np.ndarray) -> Examples:
        return Examples(*(array[rows] for array in self.examples))


def moment_rows(family: Family, choice: MomentChoice, noise: float = 0.0) -> Rows:
    """A list of (flavor, power), or a number of moments: each curve's lowest lattice ones."""
    flavors, hadron = family.flavors, family.hadron
    choice = _MOMENTS_PER_FLAVOR * len(flavors) if choice is None else choice
    if isinstance(choice, int | np.integer):
        if not 0 < choice <= MAX_ROWS or choice % len(flavors):
            raise InputError(
                f"The number of moments must be a positive multiple of {len(flavors)}, the number"
                f" of curves, not {choice}. For any other choice, list them."
            )
        quarks = dict.fromkeys(flavor[0] for flavor in flavors)
        choice = [
            (flavor, power)
            for quark in quarks
            for power in range(2 * choice // len(flavors))
            if (flavor := quark + lattice_parity(power)) in flavors
            or ((flavor := quark) == GLUON and power % 2)
        ]
    moments = list(dict.fromkeys(Moment.parse(flavor, power, hadron) for flavor, power in choice))
    table = Measurements(tuple(Row(moment, 0.0, 1.0) for moment in moments), 1.0, hadron)
    if missing := [flavor for flavor in table.flavors if flavor not in flavors]:
        raise InputError(
            f"The moments need {', '.join(missing)}, and the family has {', '.join(flavors)}."
        )
    return Rows(tuple(map(str, moments)), table.weights(flavors), float(noise))


def prepare(family: Family, rows: Rows, architecture: str, preset: str, coupling: str) -> Dataset:
    parts, kind = split(len(family.xf)), ARCHITECTURES[architecture]
    moments = rows.noisy_values(family.xf, np.random.default_rng(3))
    if not varying(moments).any():
        raise InputError("The sum rules fix every one of these moments, so they say nothing.")
    basis = CurveBasis.fit(family, parts.training)
    coding: FastCoding | PaperCoding
    if preset == "fast":
        scores = basis.scores(family.xf)
        membership = _membership(basis, scores[parts.training], rows, coupling)
        coding = FastCoding(basis, Whitener.fit(moments[parts.training], membership))
        curves = scores.reshape(len(scores), len(membership), -1)
        sizes = curves.shape[2], coding.moments.forward.shape[2]
        network = fast_network(architecture, len(family.flavors) // len(membership), *sizes)
    else:
        if coupling == "separate":
            raise InputError("The paper preset decodes all flavors together; use the fast one.")
        values = on_paper_grid(family.xf)
        values = values if kind.variational else with_noise(values, family.flavors)
        scaler = Standardiser.fit(values[parts.training], 10 if architecture == "ae-cl" else 1)
        coding = PaperCoding.fit(
            basis, Standardiser.fit(moments[parts.training]), scaler, family.xf[parts.training]
        )
        curves = scaler.scaled(values)
        network = paper_network(architecture, curves.shape[2], len(rows.names))
    scaled = map(coding.moments.scaled, (moments, rows.values(family.xf)))
    return Dataset(network, coding, Examples(curves, *scaled), parts)


def _membership(basis: CurveBasis, scores: Floats, rows: Rows, coupling: str) -> np.ndarray:
    """[group, moment]. Channels get a network each if neither the family nor a row ties them."""
    touches = (basis.mixing.T @ rows.weights).any(axis=2).T
    tied = touches.sum(axis=0) > 1
    if coupling == "separate" and tied.any():
        raise InputError(
            f"{rows.names[tied.argmax()]} involves several of the family's curves (a physical q+"
            " is valence plus sea), so they cannot be decoded separately."
        )
    if isinstance(rows.noise, np.ndarray):
        tied |= ((rows.noise != 0) & ~(touches.T @ touches)).any(axis=0)
    if coupling == "separate" or (
        coupling == "auto" and not tied.any() and are_independent(scores)
    ):
        return touches
    return np.ones((1, len(rows.names)), bool)
