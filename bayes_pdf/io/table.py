"""Read a table of moments. What is ambiguous is refused, and each choice made is noted."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from bayes_pdf.errors import InputError
from bayes_pdf.io.cells import Sheet, read_sheet
from bayes_pdf.io.columns import REQUIRED, Role
from bayes_pdf.io.conditions import scheme_named, shared_choice, shared_scale
from bayes_pdf.io.correlation_columns import table_correlation
from bayes_pdf.io.covariance import apply_covariance
from bayes_pdf.io.linear import holds_linear_data, read_linear_data
from bayes_pdf.io.notation import Uncertainty, parse_number, parse_operator, parse_value
from bayes_pdf.io.records import Record, located, read_records
from bayes_pdf.io.uncertainties import row_error
from bayes_pdf.physics.hadrons import PROTON, Hadron, hadron_named, polarization_named
from bayes_pdf.physics.measurements import Measurements, Row, combine_data
from bayes_pdf.physics.observables import Moment


def read_data(
    path: str | os.PathLike[str],
    *more: str | os.PathLike[str],
    covariance: str | os.PathLike[str] | ArrayLike | None = None,
    hadron: str | None = None,
    polarization: str | None = None,
    scale: float | None = None,
    flavor: str | Sequence[str] | None = None,
) -> Measurements:
    """Read moment tables and linear data. Several are taken as independent of each other.

    A table has the columns flavor, power, value, error and scale (in GeV). ``covariance`` is a
    square matrix in its row order, or a text or .npy file of one. Linear data are a folder or an
    .npz file of a matrix, x, values and a covariance; ``flavor`` is what the matrix acts on.

    ``hadron``, ``polarization``, ``scale`` and ``flavor`` stand in for what a file does not state,
    and must agree with what it does. The default is the unpolarised proton; a scale or a flavour
    is never guessed.

    Raises InputError, naming the file, the row and the cause.
    """
    paths = (path, *more)
    if not all(isinstance(each, str | os.PathLike) for each in paths):
        raise InputError("Expected one or more paths, each as its own argument.")
    tables = [each for each in paths if not holds_linear_data(each)]
    if covariance is not None and len(tables) != 1:
        raise InputError(
            f"--covariance belongs to one table of moments, and {len(tables)} were given."
            " Linear data hold their own, and a table can hold correlation columns."
        )
    if flavor is not None and len(tables) == len(paths):
        raise InputError("--flavor belongs to linear data. A table has a flavor column.")

    def read(source: str | os.PathLike[str]) -> Measurements:
        if source in tables:
            return _read_table(source, covariance, hadron, polarization, scale)
        data = read_linear_data(source, flavor=flavor, scale=scale, hadron=hadron)
        return replace(data, polarization=polarization_named(polarization or data.polarization))

    return combine_data(*map(read, paths))


def _read_table(
    path: str | os.PathLike[str],
    covariance: str | os.PathLike[str] | ArrayLike | None,
    hadron: str | None,
    polarization: str | None,
    scale: float | None,
) -> Measurements:
    sheet = read_sheet(path)
    notes = list(sheet.notes)
    records = read_records(sheet, notes)
    target = shared_choice(records, Role.HADRON, hadron_named, hadron, notes)
    target = target or _default_hadron(sheet, notes)
    spin = shared_choice(records, Role.POLARIZATION, polarization_named, polarization, notes)
    spin = spin or "unpolarized"
    shared_choice(records, Role.SCHEME, scheme_named, None, notes)

    moments, values, stated = zip(
        *(_read_row(record, target, spin, notes) for record in records), strict=True
    )
    scale = shared_scale(sheet.name, records, scale, notes)
    if covariance is None:
        errors = [error.size for error in _all_stated(stated, records)]
        correlation = table_correlation(records, moments, notes)
    else:
        known = _all_stated(stated, records) if any(stated) else None
        origins = [record.origin for record in records]
        sizes, correlation = apply_covariance(covariance, known, origins, notes)
        errors = sizes.tolist()
        if records[0].all(Role.CORRELATION):
            notes.append("The covariance replaces the correlations that the table holds.")

    rows = tuple(
        Row(moment, value, error, record.origin, _label(record))
        for moment, value, error, record in zip(moments, values, errors, records, strict=True)
    )
    return Measurements(rows, scale, target, spin, correlation, tuple(dict.fromkeys(notes)))


def _default_hadron(sheet: Sheet, notes: list[str]) -> Hadron:
    # Papers on the proton state their pion mass, which says nothing about the hadron.
    words = f"{Path(sheet.name).name} {sheet.title}".lower()
    if meson := re.search(r"(?<![a-z])(pion|kaon)(?!.mass)", words):
        notes.append(
            f"No hadron is given, so this is read as the proton, although the file mentions the"
            f" {meson[1]}. Pass --hadron {meson[1]} if that is meant."
        )
    return PROTON


def _read_row(
    record: Record, hadron: Hadron, polarization: str, notes: list[str]
) -> tuple[Moment, float, Uncertainty | None]:
    with located(record.origin):
        for role in REQUIRED:
            if not record.text(role):
                raise InputError(f"the {role} is blank. If the line is a remark, start it with #.")
        moment = Moment.parse(record.text(Role.FLAVOR), _power(record), hadron, polarization)
        value, printed = parse_value(record.text(Role.VALUE))
        if "%" in record.text(Role.VALUE):
            notes.append("Values with a % sign are divided by 100, and so are their errors.")
            if any(text for _, text in record.all(Role.ERROR)):
                raise InputError("the value is in %, so an error column is ambiguous.")
        error = row_error(record, printed, notes)
        if error and not error.size:
            raise InputError("the error is 0; it must be above zero.")
        return moment, value, error


def _power(record: Record) -> int:
    column, text = record.all(Role.POWER)[0]
    if (power := parse_operator(text)) is not None:
        return power
    try:
        number = parse_number(text)
    except InputError:
        number = None
    if number is None or number != int(number):
        raise InputError(f"the power {text!r} is neither a whole number nor of the form <x^2>.")
    if "power" not in column.words:
        raise InputError(
            f"the column {column.name!r} is ambiguous by one: some papers count <x> as 1, others"
            " as 2. Call it power if 1 means <x>, the momentum fraction, or write <x>, <x^2>."
        )
    return int(number)


def _all_stated(
    errors: Sequence[Uncertainty | None], records: Sequence[Record]
) -> list[Uncertainty]:
    for error, record in zip(errors, records, strict=True):
        if error is None:
            raise InputError(
                f"{record.origin}: there is no error. Give it in an error column or as in"
                " 0.261(7); or give no errors at all and pass --covariance."
            )
    return [error for error in errors if error]


def _label(record: Record) -> str:
    return "; ".join(" ".join(text.split()) for _, text in record.all(Role.LABEL) if text)
