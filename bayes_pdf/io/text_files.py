"""The lines of a text file that a user named, within the size limits."""

import os
import re
from pathlib import Path

from bayes_pdf.errors import InputError

MAX_BYTES = 32 * 2**20  # room for the largest table's full correlation matrix
MAX_LINES = 100_000

# A spreadsheet's #N/A or #DIV/0! is a broken cell, which must not vanish as a comment.
HASH_COMMENT = r"#(?!(?i:N/A|NV\b|[A-Z/0]+[!?])|#+(?:[,;]|$))"
COMMENT = re.compile(rf"""[\s"',;|]*(?:#+\s|#+$|{HASH_COMMENT}|%|//)""")
_BLANK_OR_RULE = re.compile(r"""[\s"',;|:=+_*-]*|```\w*\s*""")
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".numbers", ".json", ".yaml", ".yml", ".npz", ".h5"}


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    if Path(path).is_dir():
        raise InputError(f"{path}: this is a folder; name a file.")
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror or error}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MAX_BYTES >> 20} MiB.")
    return content


def read_lines(path: str | os.PathLike[str]) -> list[tuple[int, str]]:
    """Each line that is neither empty nor a drawn rule, with its number as an editor shows it."""
    content = read_bytes(path)
    if (suffix := Path(path).suffix.lower()) in _OTHER_FORMATS:
        raise InputError(f"{path}: {suffix} files cannot be read. Save the table as CSV (UTF-8).")
    not_text = InputError(f"{path}: the file is not UTF-8 text. Save it as CSV in UTF-8.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text:
        raise not_text
    lines = re.split(r"\r\n?|\n", text, maxsplit=MAX_LINES)
    if len(lines) > MAX_LINES:
        raise InputError(f"{path}: the file is longer than the limit of {MAX_LINES} lines.")
    kept = [(n, line) for n, line in enumerate(lines, 1) if not _BLANK_OR_RULE.fullmatch(line)]
    if not kept:
        raise InputError(f"{path}: the file is empty.")
    return kept
