"""The covariance that a fit uses, which is the given one made safe to invert."""

from dataclasses import dataclass

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.measurements import Measurements

CORRELATION_FLOOR = 1e-2
_QUADRATURE_ACCURACY = 1e-6
_LEAST_PLATEAU, _PLATEAU_SPREAD = 1e-4, 10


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
    mostly reflects few samples or a rigid fit form, and trusting it makes bands too narrow. A long
    linear data set whose spectrum shows independent errors is exempt, unless the floor is raised.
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
        correlation = data.correlation.astype(float)
        doubted = np.ones(len(data), bool)
        for name, rows in data.long_datasets.items():
            if floor <= CORRELATION_FLOOR and (least := _plateau(correlation, rows)) is not None:
                doubted[rows] = False
                if least < floor:
                    notes.append(
                        f"The covariance of {name} is used as given. Its correlation matrix has"
                        f" eigenvalues down to {least:.1e}, but they level off there, as those of"
                        " independent errors under large shared ones do."
                    )
        block = np.ix_(doubted, doubted)
        values, vectors = np.linalg.eigh(correlation[block])
        if raised := np.count_nonzero(values < floor):
            correlation[block] = (vectors * np.maximum(values, floor)) @ vectors.T
            notes.append(
                f"The covariance is singular or nearly so: {raised} of {len(values)} eigenvalues of"
                f" the correlation matrix (the least {values[0]:.1e}) were raised to {floor:g}."
                " That only adds variance."
            )
    return Noise(correlation * np.outer(errors, errors), tuple(notes))


def _plateau(correlation: Floats, rows: list[int]) -> float | None:
    """The least eigenvalue of a separate block, if the lower half of its spectrum is flat.

    That marks an experiment: independent errors, and a few systematics that may be far larger. The
    spectrum of a covariance from few samples, or from a fit, goes on falling.
    """
    if np.delete(correlation[rows], rows, axis=1).any():
        return None
    values = np.linalg.eigvalsh(correlation[np.ix_(rows, rows)])
    is_flat = values[0] >= max(_LEAST_PLATEAU, np.median(values) / _PLATEAU_SPREAD)
    return float(values[0]) if is_flat else None
