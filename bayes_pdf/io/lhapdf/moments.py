"""The Mellin moments of an LHAPDF set as measurements, with the set's own correlations."""

import os
from collections.abc import Sequence

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.io.lhapdf.identity import Particle, identify
from bayes_pdf.io.lhapdf.pdf_set import PARTON_SIGNS, PdfSet, read_lhapdf
from bayes_pdf.io.lhapdf.tails import outside_grid
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.hadrons import Hadron, polarization_named
from bayes_pdf.physics.measurements import Measurements, Row
from bayes_pdf.physics.observables import MAX_POWER, Moment

MAX_TAIL_IN_ERRORS = 0.3
"""A shift of this many standard deviations takes the coverage of a 68% interval to 66%."""

_ROUNDING = 1e-12
_NOTABLE_OFFSET_IN_ERRORS = 0.1


def lhapdf_moments(
    source: str | os.PathLike[str] | PdfSet,
    *,
    scale: float,
    max_power: int,
    flavors: Sequence[str] | None = None,
    polarization: str | None = None,
    relative_error: float | None = None,
    min_power: int = 1,
) -> Measurements:
    """The moments ``min_power`` to ``max_power`` of each flavour in turn, at a scale in GeV.

    Flavours are spelled as in a moment table, so a bare ``u`` follows the parity rule. The default
    is u and d for the proton, u for the pion, and u and s for the kaon. ``relative_error`` replaces
    the set's covariance with independent errors of that fraction of each value.
    """
    if not 0 <= min_power <= max_power <= MAX_POWER:
        raise InputError(
            f"The powers must rise within 0 to {MAX_POWER}; received {min_power} to {max_power}."
        )
    if relative_error is not None and not 0 < relative_error < 1:
        raise InputError(
            f"The relative error is a fraction between 0 and 1, such as 0.05 for 5%;"
            f" received {relative_error:g}."
        )
    polarization = polarization_named(polarization or "unpolarized")
    pdf = source if isinstance(source, PdfSet) else read_lhapdf(source)
    particle, notes = identify(pdf, scale, polarization)

    powers = range(min_power, max_power + 1)
    moments = _list_moments(flavors, powers, particle.hadron, polarization)
    members = _member_moments(pdf, particle, moments, scale)
    vanishing = np.abs(members).max(axis=0) < _ROUNDING * np.abs(members).max(initial=_ROUNDING)
    if vanishing.all():
        raise InputError(f"{pdf.name}: every moment asked for is zero at {scale:g} GeV.")
    if vanishing.any():
        names = ", ".join(str(moments[index]) for index in np.flatnonzero(vanishing))
        notes.append(f"Left out, being zero in every member: {names}.")
        moments = [moments[index] for index in np.flatnonzero(~vanishing)]
        members = members[:, ~vanishing]

    values = pdf.central(members)
    if relative_error is None:
        errors, correlation = _errors_of_set(pdf, moments, members)
        notes.append(f"Errors and correlations are from {pdf.uncertainty}.")
    else:
        errors, correlation = relative_error * np.abs(values), None
        notes.append(
            f"Errors are {100 * relative_error:g}% of each value and independent, as asked."
            f" They are not those of {pdf.name}, which has {pdf.uncertainty}."
        )
    rows = tuple(
        Row(moment, float(value), float(error), label=pdf.name)
        for moment, value, error in zip(moments, values, errors, strict=True)
    )
    notes += _remarks_on_set(pdf, moments, np.abs(members[0] - values) / errors)
    notes.append(_judge_tails(pdf, particle, moments, errors, scale))
    return Measurements(rows, float(scale), particle.hadron, polarization, correlation, (*notes,))


def _list_moments(
    flavors: Sequence[str] | None, powers: range, hadron: Hadron, polarization: str
) -> list[Moment]:
    if flavors is None:
        flavors = [quark for quark, _ in hadron.valence if f"{quark}-" in hadron.flavors]
    elif isinstance(flavors, str):
        flavors = flavors.split(",")
    if not flavors:
        raise InputError("Give at least one flavor.")
    moments = (Moment.parse(f, power, hadron, polarization) for f in flavors for power in powers)
    return list(dict.fromkeys(moments))


def _terms_in_set(moment: Moment, particle: Particle) -> dict[str, float]:
    return {flavor: particle.sign(flavor) * factor for flavor, factor in moment.terms}


def _member_moments(
    pdf: PdfSet, particle: Particle, moments: Sequence[Moment], scale: float
) -> Floats:
    """[member, moment]"""
    flavors = sorted({flavor for moment in moments for flavor, _ in moment.terms})
    integrals = pdf.moments(flavors, range(MAX_POWER + 1), scale)
    members = np.zeros((len(pdf), len(moments)))
    for index, moment in enumerate(moments):
        for flavor, factor in _terms_in_set(moment, particle).items():
            members[:, index] += factor * integrals[:, flavors.index(flavor), moment.power]
    return members


def _errors_of_set(
    pdf: PdfSet, moments: Sequence[Moment], members: Floats
) -> tuple[Floats, Floats]:
    remedy = (
        "For central values with errors of your choice, give --relative-error, such as 0.05 for 5%."
    )
    if not pdf.has_errors:
        raise InputError(f"{pdf.name} has {pdf.uncertainty}. {remedy}")
    covariance = pdf.covariance(members)
    errors = np.sqrt(np.diag(covariance))
    if len(fixed := np.flatnonzero(errors <= _ROUNDING * np.abs(members[0]))):
        raise InputError(
            f"The members of {pdf.name} give {moments[int(fixed[0])]} no error. {remedy}"
        )
    correlation = np.clip(covariance / np.outer(errors, errors), -1, 1)
    np.fill_diagonal(correlation, 1)
    return errors, correlation


def _remarks_on_set(pdf: PdfSet, moments: Sequence[Moment], offsets: Floats) -> list[str]:
    """``offsets`` is how far member 0 lies from each central value, in errors."""
    notes = []
    if offsets.max() > _NOTABLE_OFFSET_IN_ERRORS:
        notes.append(
            f"Values are the mean of the replicas. Member 0 is up to {offsets.max():.2f}σ from it."
        )
    if pdf.unused_members:
        notes.append(
            f"{pdf.unused_members} of the member files went unused, as LHAPDF uses none past"
            " NumMembers."
            if pdf.has_errors
            else "Values are those of member 0 alone."
        )
    used = {code for moment in moments for f, _ in moment.terms for code in PARTON_SIGNS[f]}
    if absent := sorted(used - pdf.partons):
        notes.append(f"The set has no column for the partons {absent}, which count as zero.")
    return notes


def _judge_tails(
    pdf: PdfSet, particle: Particle, moments: Sequence[Moment], errors: Floats, scale: float
) -> str:
    tails = [outside_grid(pdf, _terms_in_set(m, particle), m.power, scale) for m in moments]
    shares = tails / errors
    worst = int(np.argmax(shares))
    span = f"{pdf.x_min:.3g} <= x <= {pdf.x_max:.4g}"
    if shares[worst] > MAX_TAIL_IN_ERRORS:
        spoiled = {m.power for m, s in zip(moments, shares, strict=True) if s > MAX_TAIL_IN_ERRORS}
        raise InputError(
            f"{pdf.name} covers only {span}. The rest could add {tails[worst]:.1e} to"
            f" {moments[worst]}, which is {shares[worst]:.2f} of its error; the limit is"
            f" {MAX_TAIL_IN_ERRORS}. Leave out power {', '.join(map(str, sorted(spoiled)))} with"
            " --min-power or --max-power, or give a larger --relative-error."
        )
    return (
        f"Integrals cover the set's grid, {span}, with no extrapolation. The rest could add about"
        f" {shares[worst]:.1g}σ to {moments[worst]}, and no more to the others."
    )
