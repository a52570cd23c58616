"""The YAML of a set's .info file, which the header of a member file may override."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import yaml

from bayes_pdf.errors import InputError


@dataclass(frozen=True)
class Metadata:
    path: Path
    entries: Mapping[str, Any]

    @classmethod
    def parse(cls, path: Path, content: bytes) -> Self:
        try:
            entries = _load_yaml(content) or {}
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}.") from error
        except yaml.YAMLError as error:
            raise InputError(f"{path}: not a text file.") from error
        if not isinstance(entries, dict):
            raise InputError(f"{path}, line 1: expected a header of 'Key: value' lines.")
        return cls(path, entries)

    def get[T](self, key: str, convert: Callable[[str], T], default: T) -> T:
        if self.entries.get(key, "") == "":
            return default
        try:
            return convert(str(self.entries[key]))
        except ValueError:
            raise InputError(f"{self.path}: cannot read '{key}: {self.entries[key]}'.") from None


@lru_cache(maxsize=8)  # the members of a set share a few headers
def _load_yaml(content: bytes) -> Any:
    # Only the authors' names are ever outside ASCII. BaseLoader leaves every value as text.
    return yaml.load(content.decode("utf-8-sig", errors="replace"), yaml.BaseLoader)
