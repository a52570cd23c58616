"""Cut a text table into a header and rows of cells. What the cells say is judged elsewhere."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bayes_pdf.errors import InputError
from bayes_pdf.io.columns import FREE_TEXT, Role, role_of
from bayes_pdf.io.text_files import COMMENT, HASH_COMMENT, Lines
from bayes_pdf.physics.measurements import MAX_ROWS

MAX_COLUMNS = MAX_ROWS + 100
_HEADER_SEARCH_LINES = 200
_DELIMITERS = (",", ";", "\t", "|")
_GAPS, _WORDS = "  ", " "  # columns that are set apart by wide gaps, or by any space
_TRAILING_COMMENT = re.compile(rf"(?:^|\s){HASH_COMMENT}.*", re.DOTALL)
# Spaces that lie within a cell: 0.26 ± 0.01, 0.26 (1), u+ - d+, 2 GeV, <x^3> / <x>.
_JOINED = r"(?:±|\+/?-|[-+−/])\s+\S+|[±(\[](?!\S*\)/)\S*|(?i:[gm]ev)\S*"
_WORD = re.compile(rf'"[^"]*"|\S+(?:\s+(?:{_JOINED}))*')


@dataclass(frozen=True)
class Sheet:
    """A table's cells as text. Each file format needs only to produce one of these."""

    name: str
    header: Sequence[str]
    rows: Sequence[tuple[int, Sequence[str]]]
    """Each row's number, as an editor or a spreadsheet shows it, and its cells."""
    title: str = ""
    """Whatever stands above the header."""
    notes: tuple[str, ...] = ()
    unit: str = "row"
    """What messages call a row."""
    covariance: Any = None
    """A covariance or correlation matrix that came with the table."""
    value_covariance: Any = None
    """That of values which carry their own errors. Systematic errors in the table add to it."""


class NoHeaderError(InputError):
    """The text holds no table of measurements."""


@dataclass(frozen=True)
class _Header:
    position: int
    separator: str
    names: list[str]
    roles: list[Role]
    commented: bool

    @property
    def rank(self) -> tuple[bool, bool, bool, int, int]:
        known = set(self.roles) - {Role.UNKNOWN}
        unknown = sum(
            role is Role.UNKNOWN for role, name in zip(self.roles, self.names, strict=True) if name
        )
        names_rows = Role.FLAVOR in known and bool(known & {Role.POWER, Role.NU})
        return names_rows, Role.VALUE in known, not self.commented, len(known), -unknown

    def fits(self, line: str) -> bool:
        """Whether a line that is not being read has a measurement in its columns."""
        cells = dict(zip(self.roles, _split(line, self.separator), strict=False))
        quantity = cells.get(Role.POWER) or cells.get(Role.NU, "")
        value = cells.get(Role.VALUE, "") if Role.VALUE in self.roles else "0"
        return bool(re.match(r"[<⟨]?[\dx]", quantity) and re.match(r"[-−]?\.?\d", value))


def parse_sheet(name: str, lines: Lines) -> Sheet:
    header = _find_header(name, lines)
    above, below = lines[: header.position], lines[header.position + 1 :]
    for number, line in above:
        if not COMMENT.match(line) and header.fits(line):
            raise InputError(f"{name}, row {number}: this measurement stands above the header.")

    body, notes = [], []
    for number, line in below:
        if not (comment := COMMENT.match(line)):
            body.append((number, line))
        elif header.fits(line[comment.end() :]):
            notes.append(f"{name}, row {number}: skipped, because it is marked as a comment.")

    rows = []
    split = _delimited_rows if header.separator in _DELIMITERS else _aligned_rows
    for number, cells in split(name, body, header):
        if cells[: len(header.names)] != header.names:  # tables joined end to end repeat it
            rows.append((number, _without_comment(cells, header.roles)))
        if len(rows) > MAX_ROWS:
            raise InputError(f"{name}: the table has more than the limit of {MAX_ROWS} rows.")
    return Sheet(name, header.names, rows, "\n".join(line for _, line in above), tuple(notes))


def _find_header(name: str, lines: Sequence[tuple[int, str]]) -> _Header:
    """The line and the separator that give the most column names, so titles need no marking."""
    candidates = []
    for position, (_, line) in enumerate(lines[:_HEADER_SEARCH_LINES]):
        if not re.search("flavo|quark|parton|power|value", line, re.IGNORECASE):
            continue
        # numpy.savetxt and gnuplot write the header as a comment.
        comment = COMMENT.match(line)
        text = re.sub(r"\s#\s.*", "", line[comment.end() if comment else 0 :])
        for separator in (*_DELIMITERS, _GAPS, _WORDS):
            names = _split(text, separator)
            while names and not names[-1]:
                names.pop()
            if len(names) > MAX_COLUMNS and separator in _DELIMITERS:
                raise InputError(f"{name}: the table has more than {MAX_COLUMNS} columns.")
            tabs_only_align = separator == "\t" and "" in names[1:] and names[0]
            if len(names) <= MAX_COLUMNS and not tabs_only_align:
                roles = [role_of(cell) for cell in names]
                candidates.append(_Header(position, separator, names, roles, bool(comment)))
    candidates = [c for c in candidates if len(set(c.roles) - {Role.UNKNOWN}) >= 2]
    if not candidates:
        raise NoHeaderError(
            f"{name}: found no header. Above the measurements, a line must name the columns,"
            " as in flavor,power,value,error,scale."
        )
    return max(candidates, key=lambda candidate: candidate.rank)


def _split(line: str, separator: str) -> list[str]:
    if separator in _DELIMITERS:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return []
        return [cell.strip() for cell in cells]
    cells = _WORD.findall(line) if separator == _WORDS else re.split(r"\s{2,}|\t", line.strip())
    return [cell.strip('"') for cell in cells]


def _delimited_rows(
    name: str, body: Sequence[tuple[int, str]], header: _Header
) -> Iterator[tuple[int, list[str]]]:
    width, separator = len(header.names), header.separator
    reader = csv.reader(
        (line + "\n" for _, line in body), delimiter=separator, skipinitialspace=True
    )
    while reader.line_num < len(body):
        number = body[reader.line_num][0]
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error as error:
            raise InputError(f"{name}, row {number}: {error}.") from error
        # A cell may hold a line break, but not the rows below it.
        if any(cell.partition("\n")[2].count(separator) >= 2 for cell in cells):
            raise InputError(f'{name}, row {number}: a quotation mark (") is never closed.')
        if separator == "\t" and any(cells[width:]) and sum(map(bool, cells)) == width:
            cells = [cell for cell in cells if cell]  # extra tabs, typed to line the columns up
        yield number, cells


def _aligned_rows(
    name: str, body: Sequence[tuple[int, str]], header: _Header
) -> Iterator[tuple[int, list[str]]]:
    last = len(header.names) - 1
    for number, line in body:
        line = _TRAILING_COMMENT.sub("", line)
        cells = _split(line, _GAPS)
        if len(cells) != last + 1:
            cells = _split(line, _WORDS)
            # A label may run to the end of the line, unless that would swallow a stray number.
            rest = " ".join(cells[last:])
            if header.roles[last] is Role.LABEL and rest[:1].isalpha():
                cells[last:] = [rest]
        yield number, cells


def _without_comment(cells: list[str], roles: Sequence[Role]) -> list[str]:
    for index, cell in enumerate(cells):
        is_text = index < len(roles) and roles[index] in FREE_TEXT
        if "#" in cell and not is_text and (comment := _TRAILING_COMMENT.search(cell)):
            return [*cells[:index], cell[: comment.start()].strip()]
    return cells
