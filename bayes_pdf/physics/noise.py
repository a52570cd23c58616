"""The covariance that a fit uses, which is the given one made safe to invert."""

from dataclasses import dataclass

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.measurements import Measurements

CORRELATION_FLOOR = 1e-2
_QUADRATURE_ACCURACY = 1e-6


@dataclass(frozen=True, eq=False)
class Noise:
    covariance: Floats
    notes: tuple[str, ...]
    """What was changed, if anything."""

    def whitening(self, rows: np.ndarray | slice = slice(None)) -> Floats:
        """The matrix that turns the errors of these rows into independent standard normals."""
        return np.linalg.inv(np.linalg.cholesky(self.covariance[rows][:, rows]))


def conservative_noise(data: Measurements, floor: float = CORRELATION_FLOOR) -> Noise:
    """Raise the correlation matrix's eigenvalues to ``floor``, which only ever adds variance.

    A small eigenvalue claims that some combination of rows is known far better than any row. That
    mostly reflects few samples or a rigid fit form, and trusting it makes bands too narrow.
    """
    if not 1e-8 <= floor <= 1:
        raise InputError(f"The correlation floor must lie between 1e-8 and 1, not {floor:g}.")
    notes = []
    errors = np.maximum(data.errors, _QUADRATURE_ACCURACY * abs(data.values))
    if raised := np.count_nonzero(errors > data.errors):
        notes.append(
            f"{raised} error(s) were raised to {_QUADRATURE_ACCURACY:g} of the value,"
            " the accuracy of the moment integrals."
        )
    correlation = np.eye(len(data))
    if data.correlation is not None:
        correlation = data.correlation
        values, vectors = np.linalg.eigh(correlation)
        if raised := np.count_nonzero(values < floor):
            correlation = (vectors * np.maximum(values, floor)) @ vectors.T
            notes.append(
                f"The covariance is singular or nearly so: {raised} of {len(data)} eigenvalues of"
                f" the correlation matrix (the least {values[0]:.1e}) were raised to {floor:g}."
                " That only adds variance."
            )
    return Noise(correlation * np.outer(errors, errors), tuple(notes))
