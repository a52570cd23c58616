"""Observables and curves on every member of a set, at any scale that the set covers."""

from functools import cache, singledispatch
from typing import NamedTuple

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.io.lhapdf.identity import identify
from bayes_pdf.io.lhapdf.moments import MAX_TAIL_IN_ERRORS
from bayes_pdf.io.lhapdf.pdf_set import PdfSet
from bayes_pdf.io.lhapdf.tails import outside_grid
from bayes_pdf.physics.flavors import parse_flavor
from bayes_pdf.physics.grid import Floats, X
from bayes_pdf.physics.measurements import Measurements
from bayes_pdf.physics.observables import MAX_POWER, Moment, Observable, Ratio

_STEEPEST_RISE = 0.5  # of x·q towards small x, as a power of 1/x
_CLEAR_OF_ZERO = 4.0  # standard deviations, for a denominator


class Evaluated(NamedTuple):
    values: Floats
    """[member], from within the set's range in x."""
    unseen: float
    """About how much the rest of (0, 1) could add. It is judged, and never added."""


class Members:
    """A set in our conventions, so that a π⁻ is conjugated to the π⁺."""

    def __init__(self, pdf: PdfSet, scale: float, polarization: str) -> None:
        self.pdf, self.polarization = pdf, polarization
        self.particle, self.notes = identify(pdf, scale, polarization)
        self.hadron = self.particle.hadron
        self.moments = cache(self._moments)
        self.on_grid = cache(self._on_grid)

    def xf(self, curve: str, x: Floats, scale: float) -> Floats:
        """[member, x]"""
        return self.particle.sign(curve) * self.pdf.xf([curve], x, scale)[:, 0]

    def quantity(self, name: str, x: Floats, scale: float) -> Floats:
        """[member, x] for x times a combination such as ``u+ - d+``, or a ratio such as ``d/u``.

        A ratio has no mean or error where its denominator may vanish, and is NaN there.
        """
        if name.count("/") > 1:
            raise InputError(f"{name!r} is neither a combination of flavors nor a ratio of two.")
        top, *bottom = (self._combination(side, x, scale) for side in name.split("/"))
        if not bottom:
            return top
        divisor = bottom[0]
        error = np.linalg.norm(self.pdf.uncertainty.shifts(divisor), axis=0)
        central = self.pdf.central(divisor)
        clear = (abs(central) > _CLEAR_OF_ZERO * error) & (divisor * central > 0).all(axis=0)
        return top / np.where(clear, divisor, np.nan)

    def _combination(self, text: str, x: Floats, scale: float) -> Floats:
        text = text.strip().removeprefix("(").removesuffix(")")
        terms = parse_flavor(text, 0, self.hadron, self.polarization)
        if terms != parse_flavor(text, 1, self.hadron, self.polarization):
            # A curve has no parity rule. Beside an antiquark, a bare u is the quark alone.
            terms = parse_flavor(f"{text} + 0ubar", 0, self.hadron, self.polarization)
        return np.sum([k * self.xf(curve, x, scale) for curve, k in terms.items()], axis=0)

    def _moments(self, curve: str, scale: float) -> Floats:
        powers = range(MAX_POWER + 1)
        return self.particle.sign(curve) * self.pdf.moments([curve], powers, scale)[:, 0]

    def _on_grid(self, curve: str, scale: float) -> Floats:
        return self.xf(curve, X.clip(self.pdf.x_min, self.pdf.x_max), scale)


@singledispatch
def evaluate(observable: Observable | Ratio, members: Members, scale: float) -> Evaluated:
    """Any linear functional, by its weights. Another kind of observable registers its own rule."""
    assert not isinstance(observable, Ratio)
    pdf = members.pdf
    inside = X.clip(pdf.x_min, pdf.x_max) == X
    growth = np.maximum(pdf.x_min / X, 1) ** _STEEPEST_RISE
    values, unseen = np.zeros(len(pdf)), 0.0
    for curve, weights in observable.weights().items():
        xf = members.on_grid(curve, scale)
        values += xf @ (weights * inside)
        unseen += (growth * np.sqrt(np.mean(xf**2, axis=0))) @ abs(weights * ~inside)
    return Evaluated(values, float(unseen))


@evaluate.register
def _(observable: Moment, members: Members, scale: float) -> Evaluated:
    terms, power = observable.terms, observable.power
    values = np.sum([k * members.moments(curve, scale)[:, power] for curve, k in terms], axis=0)
    own = {curve: k * members.particle.sign(curve) for curve, k in terms}
    return Evaluated(values, outside_grid(members.pdf, own, power, scale))


@evaluate.register
def _(observable: Ratio, members: Members, scale: float) -> Evaluated:
    top = evaluate(observable.numerator, members, scale)
    bottom = evaluate(observable.denominator, members, scale)
    if not (bottom.values * bottom.values[0] > 0).all():
        raise InputError(f"Its denominator reaches zero among the members of {members.pdf.name}.")
    values = top.values / bottom.values
    unseen = (top.unseen + abs(values[0]) * bottom.unseen) / abs(bottom.values[0])
    return Evaluated(values, float(unseen))


def predictions(members: Members, data: Measurements) -> Floats:
    """[member, row], each row at its own scale."""
    pdf = members.pdf
    if members.hadron.name != data.hadron.name:
        raise InputError(
            f"The data are for the {data.hadron.name}, but {pdf.name} describes the"
            f" {members.hadron.name}."
        )
    columns = []
    for index, row in enumerate(data.rows):
        try:
            scale = getattr(row, "scale", None) or data.scale
            values, unseen = evaluate(row.observable, members, scale)
        except InputError as error:
            raise InputError(f"{data.describe(index)}. {error}") from None
        if unseen > MAX_TAIL_IN_ERRORS * row.error:
            raise InputError(
                f"{data.describe(index)}. {pdf.name} covers only {pdf.x_min:.3g} <= x <="
                f" {pdf.x_max:.4g}, and the rest could add {unseen / row.error:.2g} of this error;"
                f" the limit is {MAX_TAIL_IN_ERRORS}. Leave the row out, or take another set."
            )
        columns.append(values)
    return np.transpose(columns)
