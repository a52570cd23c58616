"""Values that carry their own errors and correlations: those of gvar and pyerrors.

Neither library is imported. Whoever holds such a value has loaded it already.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats


class _Library(NamedTuple):
    """The names under which it offers each thing."""

    name: str
    mean: str
    error: str
    covariance: str
    advice: str = ""


_LIBRARIES = (
    _Library("gvar", "mean", "sdev", "evalcov"),
    _Library("pyerrors", "value", "dvalue", "covariance", " Call its gamma_method() first."),
)


def is_uncertain(value: Any) -> bool:
    return _library_of(value) is not None


def means_and_covariance(values: Sequence[Any]) -> tuple[list[float], Floats, str]:
    """And the name of their library."""
    library = next(filter(None, map(_library_of, values)))
    for number, value in enumerate(values, 1):
        if _library_of(value) != library:
            raise InputError(
                f"value {number} is a {type(value).__name__}, among {library.name} values. Give all"
                " alike, or pass the others as a table of their own."
            )
        if not 0 < getattr(value, library.error) < np.inf:
            raise InputError(f"value {number} has no error above zero.{library.advice}")
    covariance = getattr(sys.modules[library.name], library.covariance)(list(values))
    means = [float(getattr(value, library.mean)) for value in values]
    return means, np.asarray(covariance, float), library.name


def _library_of(value: Any) -> _Library | None:
    for library in _LIBRARIES:
        if library.name in sys.modules and all(
            hasattr(type(value), name) for name in (library.mean, library.error)
        ):
            return library
    return None
