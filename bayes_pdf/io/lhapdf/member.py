"""One member file in the lhagrid1 format.

After a YAML header come subgrids, each closed by ``---``: a line of x knots, a line of Q knots, a
line of parton codes, then a line of x·f for each pair of knots, with Q running fastest. The layout
and the characters of the whole file are checked, but only the lines around the wanted scale are
turned into numbers.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from bayes_pdf.errors import InputError
from bayes_pdf.io.lhapdf.metadata import Metadata
from bayes_pdf.io.lhapdf.source import SetFile
from bayes_pdf.physics.grid import Floats

GLUON_CODE = 21
KNOT_ROUNDING = 1e-6
"""Knots are printed with about seven digits, so a point this close to one counts as on it."""

_SEPARATOR = b"---"
_NUMBER_BYTES = b"0123456789+-.eEdD \t"
_FORTRAN_EXPONENT = re.compile(rb"[dD]|(?<=\d)(?=[+-]\d{3}$)")  # 1.5D-03, and 1.5-103
_FLOORS = {0: -np.inf, 1: 0.0, 2: 1e-10}  # by the value of ForcePositive


@dataclass(frozen=True, eq=False)
class Subgrid:
    x: Floats
    q: Floats
    partons: tuple[int, ...]
    line_indices: NDArray[np.intp]
    """[x, q]: where in the file the values at each pair of knots stand."""


@dataclass(frozen=True, eq=False)
class Slice:
    """A member at one scale."""

    x: Floats
    partons: tuple[int, ...]
    xf: Floats
    """[x, parton]"""
    floor: float
    """The set's authors ask for interpolated values below this to be raised to it."""


class Member:
    def __init__(self, file: SetFile, info: Metadata) -> None:
        self._path = file.path
        content = file.read()
        if b"#" in content:
            content = re.sub(rb"(?m)^[ \t]*#[^\r\n]*", b"", content)
        raw_lines = content.splitlines()
        self._lines = list(map(bytes.strip, raw_lines))

        header_end = self._next_separator(0)
        header = Metadata.parse(file.path, b"\n".join(raw_lines[:header_end]))
        grid_format = header.get("Format", str, info.get("Format", str, "lhagrid1"))
        if grid_format != "lhagrid1":
            raise InputError(f"{file.path}: the format is {grid_format}; only lhagrid1 is read.")
        forcing = header.get("ForcePositive", int, info.get("ForcePositive", int, 0))
        if forcing not in _FLOORS:
            raise InputError(f"{file.path}: ForcePositive is {forcing}; expected 0, 1 or 2.")
        self._floor = _FLOORS[forcing]
        self.subgrids = self._find_subgrids(header_end + 1)

    def at(self, scale: float) -> Slice:
        """Interpolate in log Q. On a threshold, the subgrid above it is used."""
        for subgrid in reversed(self.subgrids):
            columns, weights = _scale_weights(tuple(subgrid.q.tolist()), scale)
            if columns:
                values = self._table(subgrid.line_indices[:, columns].ravel(), len(subgrid.partons))
                xf = weights @ values.reshape(len(subgrid.x), len(columns), -1)
                return Slice(subgrid.x, subgrid.partons, xf, self._floor)
        spans = ", ".join(f"{subgrid.q[0]:g} to {subgrid.q[-1]:g}" for subgrid in self.subgrids)
        raise InputError(f"{self._path}: its subgrids cover {spans} GeV, but not {scale:g} GeV.")

    def _damage(self, index: int, cause: str) -> InputError:
        return InputError(f"{self._path}, line {index + 1}: {cause}.")

    def _next_separator(self, start: int) -> int:
        try:
            return self._lines.index(_SEPARATOR, start)
        except ValueError:
            last = max(len(self._lines) - 1, 0)
            raise self._damage(last, "the file ends without its '---'; it is truncated") from None

    def _find_subgrids(self, start: int) -> list[Subgrid]:
        filled = np.flatnonzero(np.fromiter(map(bool, self._lines), bool, len(self._lines)))
        subgrids: list[Subgrid] = []
        while start <= filled[-1] or not subgrids:
            end = self._next_separator(start)
            indices = filled[np.searchsorted(filled, start) : np.searchsorted(filled, end)]
            if b"".join(self._lines[start:end]).translate(None, _NUMBER_BYTES):
                for index in indices.tolist():
                    self._numbers(index)
            if len(indices):
                subgrids.append(self._subgrid(indices, end))
            start = end + 1
        return subgrids

    def _subgrid(self, indices: NDArray[np.intp], end: int) -> Subgrid:
        if len(indices) < 4:
            raise self._damage(end, "a subgrid needs x knots, Q knots, parton codes and values")
        x, q, codes = map(self._numbers, indices[:3])
        if len(x) < 4 or x[0] <= 0 or x[-1] > 1 + KNOT_ROUNDING or np.any(np.diff(x) <= 0):
            raise self._damage(indices[0], "expected four or more rising x knots within (0, 1]")
        if q[0] <= 0 or np.any(np.diff(q) < 0):
            raise self._damage(indices[1], "expected positive Q knots in rising order")
        partons = tuple(int(code) or GLUON_CODE for code in codes)
        if np.any(codes % 1) or len(set(partons)) < len(partons):
            raise self._damage(indices[2], "expected distinct whole numbers as parton codes")
        if len(indices) - 3 != len(x) * len(q):
            raise self._damage(
                end,
                f"the subgrid that ends here has {len(indices) - 3} lines of values, but its"
                f" {len(x)} x knots and {len(q)} Q knots need {len(x) * len(q)}",
            )
        return Subgrid(x, q, partons, indices[3:].reshape(len(x), len(q)))

    def _numbers(self, index: int) -> Floats:
        try:
            return _parse_line(self._lines[index])
        except ValueError as error:
            raise self._damage(index, str(error)) from None

    def _table(self, indices: NDArray[np.intp], width: int) -> Floats:
        try:
            table = np.loadtxt([self._lines[index] for index in indices.tolist()], ndmin=2)
            if table.shape[1] == width and np.isfinite(table).all():
                return table
        except ValueError:
            pass
        # Line by line is slower, but reads Fortran's exponents and can say where a fault is.
        rows = [self._numbers(index) for index in indices]
        for index, row in zip(indices, rows, strict=True):
            if len(row) != width:
                raise self._damage(index, f"expected {width} values, found {len(row)}")
        return np.array(rows)


@lru_cache(maxsize=64)  # members repeat each other's lines of knots
def _parse_line(line: bytes) -> Floats:
    numbers = []
    for word in line.split():
        try:
            number = float(_FORTRAN_EXPONENT.sub(b"e", word))
        except ValueError:
            number = np.nan
        if not np.isfinite(number) or b"_" in word:  # Python reads 1_0 as 10
            raise ValueError(f"{word[:30].decode(errors='replace')!r} is not a finite number")
        numbers.append(number)
    return np.array(numbers)


@lru_cache(maxsize=64)
def _scale_weights(knots: tuple[float, ...], scale: float) -> tuple[list[int], Floats]:
    """The Q knots that enter at a scale, with their weights; none if it lies outside them."""
    q = np.array(knots)
    hits = np.flatnonzero(np.abs(q / scale - 1) <= KNOT_ROUNDING)
    if len(hits):
        return [int(hits[-1])], np.ones(1)
    if not q[0] < scale < q[-1]:
        return [], np.ones(0)
    # A repeated knot marks a threshold, where the curves may jump. No spline may cross one.
    stretch = np.cumsum(np.diff(q, prepend=0) == 0)
    above = int(np.searchsorted(q, scale))
    smooth = np.flatnonzero(stretch == stretch[above])
    # Four knots keep the kink of an unmarked threshold from ringing through the whole subgrid.
    first = max(min(above - 2 - int(smooth[0]), len(smooth) - 4), 0)
    columns = smooth[first : first + 4]
    return columns.tolist(), CubicSpline(np.log(q[columns]), np.eye(len(columns)))(np.log(scale))
