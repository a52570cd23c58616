"""Kernels on the grid and x = 1, and the hyperparameters that they and their envelopes take."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from jax.scipy.special import ndtr
from numpy.polynomial import chebyshev

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats, X
from bayes_pdf.priors.base import standard_normal

type Setting = float | tuple[float, float]
"""A number fixes a hyperparameter. A pair is the range over which it is integrated."""

POINTS: Floats = np.append(X, 1.0)

NUGGET = 1e-12
"""Added to a unit diagonal while the length is sampled, so that each draw has a Cholesky factor."""

_CHEBYSHEV_NODES = 32


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Hyperparameter:
    """Fixed, or uniform between two ends: in its logarithm, if it is a size."""

    low: float
    high: float
    sampled: bool = field(metadata={"static": True})
    logarithmic: bool = field(metadata={"static": True})

    @classmethod
    def create(
        cls, name: str, setting: Setting, limits: tuple[float, float], *, logarithmic: bool = False
    ) -> Self:
        low, high = map(float, np.broadcast_to(setting, 2))
        if not limits[0] <= low <= high <= limits[1]:
            raise InputError(
                f"Expected {name} between {limits[0]:g} and {limits[1]:g}, as one number or as"
                f" the range low,high; received {setting}."
            )
        return cls(low, high, low < high, logarithmic)

    def sample(self, name: str) -> Array:
        """A NumPyro fragment, which records the value under this name."""
        if not self.sampled:
            return jnp.asarray(self.low)
        share = ndtr(standard_normal(f"{name}_normal"))
        if self.logarithmic:
            return numpyro.deterministic(name, self.low * (self.high / self.low) ** share)
        return numpyro.deterministic(name, self.low + (self.high - self.low) * share)


class KernelMatrix(NamedTuple):
    matrix: Array
    root: Callable[[], Array]
    """R with R Rᵀ the matrix. Only draws need it, and the marginal likelihood does not."""
    rank: int


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class FixedKernel:
    root: Floats

    @classmethod
    def create(cls, matrix: Floats) -> Self:
        """From the eigenvectors, which cope with any rank and need no jitter."""
        sizes = np.sqrt(np.diag(matrix))
        if not sizes.min() > 1e-100:
            raise InputError("The kernel vanishes. Raise C_w or C_b, or lower the depth.")
        values, vectors = np.linalg.eigh(matrix / np.outer(sizes, sizes))
        kept = values > 4 * np.finfo(float).eps * values[-1]
        return cls(sizes[:, None] * vectors[:, kept] * np.sqrt(values[kept]))

    def sample(self) -> KernelMatrix:
        root = jnp.asarray(self.root)
        return KernelMatrix(root @ root.T, lambda: root, root.shape[1])


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class LengthKernel:
    """``prefactor * exp(-separation / length**2)``, with a length that is sampled."""

    prefactor: Floats
    separation: Floats
    length: Hyperparameter

    def sample(self) -> KernelMatrix:
        length = self.length.sample("length")
        matrix = jnp.exp(self.separation * (-1 / length**2)) * self._peak

        def root() -> Array:
            if matrix.dtype == jnp.float64:
                return jnp.linalg.cholesky(matrix, symmetrize_input=False)
            return self._interpolated_root(length)

        return KernelMatrix(matrix, root, len(POINTS))

    @property
    def _peak(self) -> Floats:
        return self.prefactor + NUGGET * np.eye(len(POINTS))

    def _interpolated_root(self, length: Array) -> Array:
        """For a user's model in single precision, in which the factorisation would give NaN."""
        low, high = np.log([self.length.low, self.length.high])
        nodes = chebyshev.chebpts1(_CHEBYSHEV_NODES)
        lengths = np.exp(low + (high - low) * (nodes + 1) / 2)[:, None, None]
        roots = np.linalg.cholesky(np.exp(-self.separation / lengths**2) * self._peak)
        series = np.linalg.solve(chebyshev.chebvander(nodes, len(nodes) - 1), roots.swapaxes(0, 1))
        position = 2 * (jnp.log(length) - low) / (high - low) - 1
        terms = [jnp.ones(()), position]
        while len(terms) < len(nodes):
            terms.append(2 * position * terms[-1] - terms[-2])
        return jnp.stack(terms) @ series


type Kernel = FixedKernel | LengthKernel
