"""Write measurements as one plain CSV file, which ``read_data`` reads back in full."""

import csv
import os
import re
from pathlib import Path

from bayes_pdf.errors import InputError
from bayes_pdf.physics.measurements import Measurements, Row
from bayes_pdf.physics.observables import Moment
from bayes_pdf.runtime.files import atomic_path

_COLUMNS = ("flavor", "power", "value", "error", "scale", "hadron", "polarization", "source")
# What a spreadsheet would take for a formula, a number or a date, or would strip a quote from.
_NOT_PLAIN_TEXT = re.compile(r"[=+\-@']|[\d.,/: eE%+-]+$")


def write_data(data: Measurements, path: str | os.PathLike[str]) -> None:
    """Write one row a measurement, with its correlations in columns such as ``corr(u+ 1)``.

    Each of those columns names the row that it refers to, so rows can be deleted or reordered.
    Where one moment is measured twice, an ``id`` column supplies the names.
    """
    moments = [_moment_of(row) for row in data.rows]
    header = list(_COLUMNS)
    shared = [float(data.scale), data.hadron.name, data.polarization]
    records: list[list[object]] = [
        [_text(m.flavor), m.power, float(row.value), float(row.error), *shared, _text(row.label)]
        for m, row in zip(moments, data.rows, strict=True)
    ]
    if data.correlation is not None:
        keys = [moment_key(moment) for moment in moments]
        if len(set(keys)) < len(keys):
            keys = [f"r{number}" for number in range(1, len(keys) + 1)]
            header.append("id")
            records = [[*record, key] for record, key in zip(records, keys, strict=True)]
        header += [f"corr({key})" for key in keys]
        for record, correlations in zip(records, data.correlation.tolist(), strict=True):
            record += correlations
    with (
        atomic_path(Path(path)) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        csv.writer(file, lineterminator="\n").writerows([header, *records])


def moment_key(moment: Moment) -> str:
    """How a correlation column names the row that measures this moment."""
    return f"{moment.flavor} {moment.power}"


def _moment_of(row: Row) -> Moment:
    if not isinstance(row.observable, Moment):
        raise InputError(f"A table holds only moments, and {row.observable} is not one.")
    return row.observable


def _text(cell: str) -> str:
    """One line that a spreadsheet keeps as text, behind its guard apostrophe if need be."""
    cell = " ".join(cell.split())
    return f"'{cell}" if _NOT_PLAIN_TEXT.match(cell) else cell
