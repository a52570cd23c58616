"""Gradient flow on linear data with the kernel frozen: f_t = U(t) f₀ + V(t) Y.

Write M = FKᵀC⁻¹FK as RᵀR, and diagonalise RΘRᵀ = W diag(h) Wᵀ. Then

    U(t) = exp(−ΘMt) = 1 − ΘRᵀ W diag[(1 − e^(−ht)) / h] Wᵀ R

Neither Θ nor M is inverted and no eigenvalue is cut, so flat directions need no special care.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.noise import Noise

_EPSILON = np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class ReducedData:
    """Linear data in as few rows as their rank: χ² = |design @ f − projection @ Y|² + constant."""

    design: Floats
    """R[mode, x]. Its rows are the eigenvectors of M, largest first, times √eigenvalue."""
    projection: Floats
    """[mode, row]"""

    @classmethod
    def create(cls, matrix: Floats, covariance: Floats) -> Self:
        try:
            whitening = Noise(np.asarray(covariance, float), ()).whitening()
        except np.linalg.LinAlgError:
            raise InputError("The covariance must be a positive definite matrix.") from None
        whitened = whitening @ matrix
        left, sizes, _ = np.linalg.svd(whitened, full_matrices=False)
        basis = left[:, sizes > _EPSILON * sizes[0]].T
        if not len(basis):
            raise InputError("The matrix is zero, so the data say nothing about the curve.")
        return cls(basis @ whitened, basis @ whitening)


@dataclass(frozen=True, eq=False)
class FrozenFlow:
    """The flow of one kernel, or of one for each replica. Times come first in every result."""

    rates: Floats
    """h[..., mode], rising: the eigenvalues of ΘM that the data can make non-zero."""
    responses: Floats
    """ΘRᵀW[..., x, mode]"""
    modes: Floats
    """W[..., mode, mode]"""
    data: ReducedData

    @classmethod
    def create(cls, kernel: ArrayLike, matrix: ArrayLike, covariance: ArrayLike) -> Self:
        """From Θ[..., x, x′], FK[row, x] and the data's covariance."""
        kernel, matrix = checked_kernel(kernel), np.asarray(matrix, float)
        expected = (len(np.atleast_1d(covariance)), kernel.shape[-1])
        if matrix.shape != expected:
            raise InputError(f"Expected a matrix of shape {expected}, received {matrix.shape}.")
        data = ReducedData.create(matrix, np.asarray(covariance, float))
        return cls.from_responses(kernel @ data.design.T, data)

    @classmethod
    def from_responses(cls, responses: Floats, data: ReducedData) -> Self:
        """From ΘRᵀ, which is all of the kernel that the flow needs."""
        rates, modes = np.linalg.eigh(data.design @ responses)
        return cls(np.maximum(rates, 0), responses @ modes, modes, data)

    def u(self, time: float) -> Floats:
        """U(t)[..., x, x′]"""
        return np.eye(self.responses.shape[-2]) - self._gain(time) @ self.data.design

    def v(self, time: float) -> Floats:
        """V(t)[..., x, row]"""
        return self._gain(time) @ self.data.projection

    def parts(self, f0: Floats, values: Floats, times: ArrayLike) -> tuple[Floats, Floats]:
        """U(t) f₀ and V(t) Y as [time, ..., x], from f₀[..., x] and Y[..., row]."""
        return (
            f0 - self._respond(f0 @ self.data.design.T, times),
            self._respond(values @ self.data.projection.T, times),
        )

    def evolve(self, f0: Floats, values: Floats, times: ArrayLike) -> Floats:
        """f_t[time, ..., x]. The time is the learning rate times the number of epochs."""
        return f0 + self._respond(values @ self.data.projection.T - f0 @ self.data.design.T, times)

    def _gain(self, time: float) -> Floats:
        return (self.responses * self._elapsed(time)) @ self.modes.mT

    def _respond(self, reduced: Floats, times: ArrayLike) -> Floats:
        amplitudes = reduced[..., None, :] @ self.modes
        return np.moveaxis((amplitudes * self._elapsed(times)) @ self.responses.mT, -2, 0)

    def _elapsed(self, times: ArrayLike) -> Floats:
        """(1 − e^(−ht)) / h as [..., time, mode]."""
        times, rates = checked_times(times)[:, None], self.rates[..., None, :]
        # A rate that is only rounding error must not act for ever, so its clock stops.
        rounding = _EPSILON * rates.shape[-1] * rates[..., -1:] + 1e-290
        horizon = np.where(rates > rounding, 50 / np.maximum(rates, rounding), 1e-3 / rounding)
        times = np.where(np.isinf(times) & (rates <= rounding), 0, np.minimum(times, horizon))
        return times * exprel(-rates * times)


def checked_times(times: ArrayLike) -> Floats:
    times = np.atleast_1d(np.asarray(times, float))
    if times.ndim != 1 or not times.size or not (times >= 0).all():
        raise InputError("Expected a list of times, none below zero.")
    return times


def checked_kernel(kernel: ArrayLike) -> Floats:
    kernel = np.asarray(kernel, float)
    if kernel.ndim < 2 or kernel.shape[-1] != kernel.shape[-2] or not np.isfinite(kernel).all():
        raise InputError(f"Expected a finite square kernel, received shape {kernel.shape}.")
    tolerance = 1e-8 * abs(kernel).max()
    if abs(kernel - kernel.mT).max() > tolerance or np.linalg.eigvalsh(kernel).min() < -tolerance:
        raise InputError("The kernel must be symmetric and positive semi-definite.")
    return kernel
