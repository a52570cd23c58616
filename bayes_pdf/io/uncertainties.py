"""One symmetric error for a row, from those printed with its value and those in columns."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from bayes_pdf.errors import InputError
from bayes_pdf.io.columns import Role
from bayes_pdf.io.notation import Uncertainty, parse_error
from bayes_pdf.io.records import Record

_TOTAL = re.compile(r"\b(?:tot|total|combined)\b")
_PLAIN = re.compile(r"err|error|unc|uncertainty|sigma|σ")


def row_error(
    record: Record, printed: Sequence[Uncertainty], notes: list[str]
) -> Uncertainty | None:
    """The row's errors in quadrature, or None if it states none."""
    columns, blank = _column_errors(record)
    if not printed and not columns:
        return None
    if blank:
        notes.append(f"{record.origin}: the blank {' and '.join(blank)} counts as zero.")
    parts = _without_double_counting(record.origin, printed, columns, notes)
    for part in parts:
        if part.smaller_side != part.size:
            notes.append(
                f"{record.origin}: the asymmetric error, {part.smaller_side:g} one way and"
                f" {part.size:g} the other, is taken as ±{part.size:g}; the value is not moved."
            )
    if len(parts) > 1:
        notes.append("Several errors on one value are added in quadrature.")
    return _quadrature(parts)


def statistical_part(record: Record, printed: Sequence[Uncertainty]) -> Uncertainty | None:
    """The error that a row offers as statistical: stat, its first bracket, or a plain error."""
    columns, _ = _column_errors(record)
    named = [error for name, error in columns if "stat" in name and "sys" not in name]
    plain = [error for name, error in columns if "sys" not in name and not _TOTAL.search(name)]
    return next(iter([*named, *printed, *plain]), None)


def states_total(record: Record) -> bool:
    return any(_is_total(name) for name, _ in _column_errors(record)[0])


def _is_total(name: str) -> bool:
    return bool(_TOTAL.search(name)) and "sys" not in name


def _quadrature(parts: Sequence[Uncertainty]) -> Uncertainty:
    size = math.hypot(*(part.size for part in parts))
    # A part that is zero stands for "none", not for a number rounded to no digits.
    return Uncertainty(size, size, math.hypot(*(part.rounding for part in parts if part.size)))


def _column_errors(record: Record) -> tuple[list[tuple[str, Uncertainty]], list[str]]:
    """Each error column's entry, with ``up`` and ``down`` paired, and the names of blank ones."""
    errors, blank = [], []
    pairs: dict[str, dict[str, Uncertainty]] = {}
    seen = set()
    for column, text in record.all(Role.ERROR):
        base, side = column.side
        if (base, side) in seen:
            raise InputError(f"two columns are called {column.name!r}; rename or delete one.")
        seen.add((base, side))
        if not text:
            blank.append(repr(column.name))
        elif side:
            unsigned = text.lstrip("-−") if side == "-" else text
            pairs.setdefault(base, {})[side] = parse_error(unsigned)
        else:
            errors.append((base, parse_error(text)))
    for base, sides in pairs.items():
        if len(sides) == 1:
            raise InputError(f"the asymmetric {base!r} has only its {''.join(sides)} side.")
        smaller, larger = sorted(sides.values(), key=lambda error: error.size)
        errors.append((base, replace(larger, smaller_side=smaller.size)))
    return errors, blank


def _without_double_counting(
    origin: str,
    printed: Sequence[Uncertainty],
    columns: Sequence[tuple[str, Uncertainty]],
    notes: list[str],
) -> list[Uncertainty]:
    """The parts to add: all of them, unless one column is already the total of the others."""
    for name, total in columns:
        others = [*printed, *(error for other, error in columns if other != name)]
        summed = _quadrature(others)
        excess = total.size - summed.size
        slack = min(total.rounding + summed.rounding, 0.1 * total.size) + 1e-9 * total.size
        called_total = _is_total(name)
        if called_total and excess < -slack:
            raise InputError(
                f"the {name}, {total.size:g}, is below the {summed.size:g} of its parts."
            )
        # An error that equals a lone sys is a coincidence, not a total.
        may_be_total = _PLAIN.fullmatch(name) and (printed or len(others) > 1)
        if others and (called_total or (may_be_total and abs(excess) <= slack)):
            notes.append(f"{origin}: {name!r} is taken as the total of the row's other errors.")
            return [total]
    return [*printed, *(error for _, error in columns)]
