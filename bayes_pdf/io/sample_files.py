"""Load resampled values, and put each quantity under the row of the table that it belongs to."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.io.covariance import parse_npy, split_cells
from bayes_pdf.io.notation import parse_number
from bayes_pdf.io.records import located
from bayes_pdf.io.row_syntax import plain_key
from bayes_pdf.io.structures import as_columns
from bayes_pdf.io.text_files import COMMENT, HDF5, read_bytes, read_lines, split_part
from bayes_pdf.physics.grid import Floats

MAX_NUMBERS = 4_000_000
_OUTLIER = 20  # standard deviations of the bulk


def load_samples(source: Any, name: str, keys: Sequence[str], notes: list[str]) -> Floats:
    """[sample, row]. ``keys`` are the names by which the samples may refer to the table's rows."""
    names: Sequence[str] = ()
    if isinstance(source, str | os.PathLike):
        file, part = split_part(source)
        if file.suffix.lower() in HDF5:
            source = _read_hdf5(file, part, keys)
        elif file.suffix.lower() == ".npy":
            source = parse_npy(read_bytes(file), name)
        else:
            names, source = _read_text(name, keys)
    with located(name):
        if hasattr(source, "columns"):  # ordered, unlike a mapping
            names, source = [str(column) for column in source.columns], np.asarray(source)
        elif isinstance(source := as_columns(source), Mapping):
            names, source = keys, _by_name(source, keys)
        if not (samples := _real(source)).size:
            raise InputError("it holds no samples.")
        if samples.ndim == 1:
            samples = samples[:, None]
        samples = _arranged(samples, name, names, keys, notes)
        for sample, row in np.argwhere(~np.isfinite(samples))[:1].tolist():
            raise InputError(f"sample {sample + 1} of {keys[row]} is not a finite number.")
    distances = abs(samples - np.median(samples, axis=0))
    typical = np.quantile(distances, 0.68, axis=0)
    for sample, row in np.argwhere(distances > _OUTLIER * typical)[:1].tolist():
        notes.append(
            f"Sample {sample + 1} of {keys[row]} in {name} lies far from the rest."
            " Check that it is a sample."
        )
    return samples


def _arranged(
    samples: Floats, name: str, names: Sequence[str], keys: Sequence[str], notes: list[str]
) -> Floats:
    count, plain = len(keys), [plain_key(each) for each in names]
    if _are_named(plain, keys) and samples.shape[1:] == (len(names),):
        notes.append(f"The samples of {name} are matched to the table's rows by name.")
        return samples[:, [plain.index(plain_key(key)) for key in keys]]
    for position, each in enumerate(plain[-count:]):
        if each in map(plain_key, keys) and each != plain_key(keys[position]):
            raise InputError(
                f"only some columns are named after rows. Expected each of {_listed(keys)} once."
            )
    if samples.shape[1:] == (count + 1,) and _counts_up(samples[:, 0]):
        notes.append(f"The first column of {name} only counts the samples, and is not used.")
        samples = samples[:, 1:]
    shape = " by ".join(map(str, samples.shape))
    if samples.ndim != 2 or count not in samples.shape:
        raise InputError(
            f"the table has {count} row(s), so expected {count} column(s) with a sample on each"
            f" line; received {shape or 'one number'}."
        )
    if samples.shape == (count, count):
        raise InputError(
            f"in a {shape} array, either the lines or the columns could be the samples, and they"
            " are too few either way. A covariance matrix goes to --covariance."
        )
    along = "column" if samples.shape[1] == count else "line"
    samples = samples if along == "column" else samples.T
    if any(map(_counts_up, samples.T)):
        raise InputError(f"one {along} only counts the samples, so a row of the table has none.")
    notes.append(f"The {along}s of {name} are taken in the table's order: {_listed(keys)}.")
    return samples


def _are_named(plain: Sequence[str], keys: Sequence[str]) -> bool:
    wanted = set(map(plain_key, keys))
    return len(wanted) == len(keys) and all(plain.count(key) == 1 for key in wanted)


def _counts_up(column: Floats) -> bool:
    steps = np.diff(column)
    return len(column) > 2 and bool((steps > 0).all() and (column == np.round(column)).all())


def _listed(keys: Sequence[str]) -> str:
    return ", ".join(keys[:12]) + ", …" * (len(keys) > 12)


def _by_name(columns: Mapping[Any, Any], keys: Sequence[str]) -> Floats:
    if not _are_named([plain_key(str(name)) for name in columns], keys):
        raise InputError(
            f"expected samples named {_listed(keys)}, each once, but found"
            f" {_listed(list(map(str, columns)))}. An id column in the table names its rows."
        )
    named = {plain_key(str(name)): column for name, column in columns.items()}
    chosen = [_real(named[plain_key(key)]) for key in keys]
    if len({column.shape for column in chosen}) > 1 or chosen[0].ndim != 1:
        raise InputError("each row needs one list of samples, and all of the same length.")
    return np.stack(chosen, axis=1)


def _real(numbers: Any) -> Floats:
    try:
        return np.asarray(numbers).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(
            "expected an array of real numbers. Real and imaginary parts each need a column."
        ) from None


def _read_text(name: str, keys: Sequence[str]) -> tuple[list[str], list[list[float]]]:
    names: list[str] = []
    rows: list[list[float]] = []
    for number, line in read_lines(name):
        comment = COMMENT.match(line)
        if not rows and (comment or _is_heading(line)):
            # Of the titles and comments above the numbers, one may name the columns.
            text = line[comment.end() if comment else 0 :]
            cells = re.split(r"[,;|\t]", text) if re.search(r"[,;|\t]", text) else text.split()
            cells = [cell.strip(" \"'") for cell in cells]
            if set(map(plain_key, cells)) & set(map(plain_key, keys)):
                names = cells
            elif not comment and len(re.findall(r"\d[.,]\d\d", line)) >= max(len(keys) - 1, 1):
                raise InputError(f"{name}, row {number}: samples must be numbers, with no labels.")
        elif not comment:
            with located(f"{name}, row {number}"):
                cells = split_cells(line, len(rows[0]) if rows else _width(line))
                if rows and len(cells) != len(rows[0]):
                    raise InputError(f"it has {len(cells)} numbers, the first has {len(rows[0])}.")
                rows.append([_number(cell) for cell in cells])
    if not rows:
        raise InputError(f"{name}: it holds no samples.")
    return names, rows


def _is_heading(line: str) -> bool:
    """Words, or the column numbers that pandas writes where it has no names."""
    digits = re.findall(r"""[^\s,;|"']+""", line)
    is_numbered = any(digits == [str(start + i) for i in range(len(digits))] for start in (0, 1))
    words = re.search(r"[a-z]{4}|(?<![\w.])(?!nan|inf)[a-z]", line.partition("#")[0], re.I)
    return is_numbered or bool(words)


def _width(line: str) -> int:
    """How many numbers a line has if its commas can be decimal, and otherwise 0."""
    cells = re.findall(r"""[^\s;|"']+""", line.partition("#")[0])
    return len(cells) if all(cell.count(",") + cell.count(".") <= 1 for cell in cells) else 0


def _number(cell: str) -> float:
    try:
        return float(cell)  # several times faster, for long files
    except ValueError:
        return float(parse_number(cell))


def _read_hdf5(file: Path, part: str, keys: Sequence[str]) -> Any:
    """The one dataset in a file or group, or a mapping of those named after the rows."""
    import h5py

    try:
        with h5py.File(file, "r") as root, located(str(file)):
            if (node := root.get(part or "/")) is None:
                raise InputError(f"there is no {part!r}; it holds {_listed(list(root))}.")
            found = {part: node} if isinstance(node, h5py.Dataset) else {}
            if isinstance(node, h5py.Group):
                node.visititems(lambda path, item: found.update({path: item}))
                found = {p: item for p, item in found.items() if isinstance(item, h5py.Dataset)}
            wanted = set(map(plain_key, keys))
            named = {path: item for path, item in found.items() if plain_key(path) in wanted}
            if not named and len(found) != 1:
                raise InputError(
                    f"it holds {_listed([item.name for item in found.values()]) or 'no dataset'}."
                    f" Name the samples' dataset, as in {file}:/path, or have one for each row,"
                    " named by the table's id column."
                )
            chosen = named or found
            if any(item.dtype.kind not in "fiu" for item in chosen.values()):
                raise InputError("expected real numbers. Real and imaginary parts go in two rows.")
            if sum(item.size or 0 for item in chosen.values()) > MAX_NUMBERS:
                raise InputError(f"the samples are more than the limit of {MAX_NUMBERS} numbers.")
            arrays = {path: item[()] for path, item in chosen.items()}
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else "not HDF5, or damaged"
        raise InputError(f"{file}: cannot read it: {reason}.") from error
    return arrays if named else next(iter(arrays.values()))
