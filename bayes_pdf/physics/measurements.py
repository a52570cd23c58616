"""Measurements: observables with values and one covariance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats, X
from bayes_pdf.physics.hadrons import PROTON, Hadron
from bayes_pdf.physics.observables import Observable, Tabulated

MAX_ROWS = 1000
LONGEST_LISTED = 12
"""A linear data set with more rows than this is reported as a whole."""
SAME_SCALE = 1e-4
"""The relative difference below which two scales are one."""


@dataclass(frozen=True)
class Row:
    observable: Observable
    value: float
    error: float
    origin: str = ""
    """Where the row came from, for messages: ``moments.csv, row 3``."""
    label: str = ""
    """The user's own words about the row, such as its source."""

    def __post_init__(self) -> None:
        where = self.origin or str(self.observable)
        if not np.isfinite(self.value):
            raise InputError(f"{where}: the value is {self.value}, not a finite number.")
        if not (np.isfinite(self.error) and self.error > 0):
            raise InputError(f"{where}: the error is {self.error:g}; it must be above zero.")


@dataclass(frozen=True, eq=False)
class Measurements:
    rows: tuple[Row, ...]
    scale: float
    """The MS-bar scale of every row, in GeV."""
    hadron: Hadron = PROTON
    polarization: str = "unpolarized"
    correlation: Floats | None = None
    """The rows' correlation matrix as given, possibly singular. None for independent rows."""
    notes: tuple[str, ...] = ()
    """Choices made in reading, which the summary repeats and the result records."""

    def __post_init__(self) -> None:
        count = len(self.rows)
        if not 0 < count <= MAX_ROWS:
            raise InputError(f"Expected 1 to {MAX_ROWS} measurements, received {count}.")
        if not (np.isfinite(self.scale) and self.scale > 0):
            raise InputError(f"The scale must be a positive number of GeV, not {self.scale}.")
        if self.correlation is not None and self.correlation.shape != (count, count):
            raise InputError(
                f"Expected a {count} by {count} correlation matrix,"
                f" received shape {self.correlation.shape}."
            )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def values(self) -> Floats:
        return np.array([row.value for row in self.rows], float)

    @property
    def errors(self) -> Floats:
        return np.array([row.error for row in self.rows], float)

    @cached_property
    def flavors(self) -> tuple[str, ...]:
        """The hadron's curves that some row depends on."""
        touched = self.weights(self.hadron.flavors).any(axis=(0, 2))
        return tuple(f for f, used in zip(self.hadron.flavors, touched, strict=True) if used)

    @cached_property
    def datasets(self) -> dict[str, list[int]]:
        """The rows of each linear data set, by its name."""
        groups: dict[str, list[int]] = {}
        for index, row in enumerate(self.rows):
            if isinstance(row.observable, Tabulated) and row.observable.dataset:
                groups.setdefault(row.observable.dataset, []).append(index)
        return groups

    @property
    def long_datasets(self) -> dict[str, list[int]]:
        return {name: rows for name, rows in self.datasets.items() if len(rows) > LONGEST_LISTED}

    def weights(self, flavors: Sequence[str]) -> Floats:
        """W[row, flavor, x], whose contraction with the curves predicts the rows."""
        weights = np.zeros((len(self), len(flavors), len(X)))
        for index, row in enumerate(self.rows):
            for curve, vector in row.observable.weights().items():
                for flavor, sign in self.hadron.reduce({curve: 1.0}).items():
                    if flavor in flavors:
                        weights[index, flavors.index(flavor)] += sign * vector
        return weights

    def describe(self, index: int) -> str:
        """One row for a message: where it stands, how it was read and what it says."""
        row = self.rows[index]
        where = row.origin or f"row {index + 1}"
        return f"{where}: {row.observable} is {with_error(row.value, row.error)}"

    def describe_rows(self, indices: Iterable[int]) -> list[str]:
        """A line for each row, or one for many rows of one data set."""
        lines = {index: self.describe(index) for index in indices}
        for name, rows in self.datasets.items():
            if len(chosen := [row for row in rows if row in lines]) > LONGEST_LISTED:
                lines = {index: line for index, line in lines.items() if index not in chosen}
                lines[chosen[0]] = f"{name}: {len(chosen)} rows, {self.rows[chosen[0]].observable}"
        return [lines[index] for index in sorted(lines)]


def combine_data(*parts: Measurements) -> Measurements:
    """Independent sets of measurements as one, with their rows in this order."""
    from scipy.linalg import block_diag

    if not parts or not all(isinstance(part, Measurements) for part in parts):
        raise InputError("Expected one or more sets of measurements, each as its own argument.")
    first = parts[0]
    for part in parts[1:]:
        same_scale = np.isclose(part.scale, first.scale, rtol=SAME_SCALE)
        if not same_scale or (part.hadron, part.polarization) != (first.hadron, first.polarization):
            raise InputError(
                f"{_conditions(first)}, but {_conditions(part)}."
                " Data that are fitted together must share all three."
            )
    for one, other in combinations(parts, 2):
        if np.array_equal(one.values, other.values) and np.array_equal(one.errors, other.errors):
            raise InputError(
                f"{one.describe(0)}: these data are given twice, which would shrink their errors."
            )
    if len(parts) == 1:
        return first
    blocks = [np.eye(len(p)) if p.correlation is None else p.correlation for p in parts]
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return replace(
        first,
        rows=tuple(row for part in parts for row in part.rows),
        correlation=block_diag(*blocks) if any(p.correlation is not None for p in parts) else None,
        notes=(*notes, f"The {len(parts)} data sets are taken as independent of each other."),
    )


def _conditions(data: Measurements) -> str:
    row = data.rows[0]
    return (
        f"{row.origin or row.observable} is for the {data.polarization} {data.hadron.name}"
        f" at {data.scale:g} GeV"
    )


def with_error(value: float, error: float) -> str:
    """A number as papers print it, with two digits of error: ``0.2610(67)``."""
    if not error > 1e-12 * abs(value):
        return f"{value:.6g}"
    decimals = 1 - int(np.floor(np.log10(float(f"{error:.1e}"))))
    if decimals <= 0:
        return f"{value:.0f}({error:.0f})"
    if decimals == 1:
        return f"{value:.1f}({error:.1f})"
    return f"{value:.{decimals}f}({error * 10**decimals:.0f})"
