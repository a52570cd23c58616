"""A learned density, as a smooth map from standard normals: a Knothe–Rosenblatt rearrangement.

Coordinate k is centre_k + width_k · rise_k(u_k), with a monotone rise. The centre and the log width
are cubics in the earlier rises, bounded so that far draws stay tame. Each is a regression, so the
fit takes no training, and the map follows a curved sheet without leaving it.
"""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.optimize import nnls
from scipy.special import ndtri

from bayes_pdf.decoders.linear_start import regression
from bayes_pdf.physics.grid import Floats

_MOST_TERMS, _EXAMPLES_PER_TERM = 160, 25
_LEADING = 12
_BOUND = 4.0
_WIDEST = 1.5
_KNOTS = np.linspace(-3, 3, 7)


class TriangularMap(NamedTuple):
    factors: Floats
    """[3, 1 + coordinate, term]: picks the three factors of each term. The first is 1."""
    centres: Floats
    """[term, coordinate]"""
    log_widths: Floats
    """[term, coordinate]"""
    spreads: Floats
    """[coordinate]: a constant factor of the width."""
    rises: Floats
    """[coordinate, 2 + knot]: the weights of 1, u and each tanh(u − knot)."""

    @classmethod
    def fit(cls, points: Floats) -> Self:
        """To points[example, coordinate] of about unit variance, the most important first."""
        count, size = points.shape
        terms = _terms(size, min(_MOST_TERMS, max(count // _EXAMPLES_PER_TERM, 1)))
        quantiles = ndtri((np.arange(count) + 0.5) / count)
        steps = np.column_stack([quantiles, np.tanh(quantiles[:, None] - _KNOTS)])
        squashed, features = np.ones((count, size + 1)), np.ones((count, len(terms)))
        centres, log_widths = np.zeros((2, len(terms), size))
        spreads, rises = np.zeros(size), np.zeros((size, 2 + len(_KNOTS)))
        for k, values in enumerate(points.T):
            fresh, known = terms[:, 2] == k, terms[:, 2] <= k
            features[:, fresh] = squashed[:, terms[fresh]].prod(axis=2)
            usable = features[:, known]
            centres[known, k] = regression(usable, values, 1 / count)
            misses = values - usable @ centres[known, k]
            sizes = np.log(misses**2 + 0.1 * misses.var() + 1e-30) / 2
            log_widths[known, k] = regression(usable, sizes - sizes.mean(), 30 / count)
            misses /= np.exp(_WIDEST * np.tanh(usable @ log_widths[known, k] / _WIDEST))
            spreads[k] = misses.std() + 1e-30
            misses /= spreads[k]
            # Rising steps are centred, so that the offset is free of the sign constraint.
            rises[k, 1:] = nnls(steps - steps.mean(axis=0), np.sort(misses) - misses.mean())[0]
            rises[k, 0] = misses.mean() - steps.mean(axis=0) @ rises[k, 1:]
            squashed[:, k + 1] = _BOUND * np.tanh(misses / _BOUND)
        return cls(np.eye(size + 1)[terms.T].mT, centres, log_widths, spreads, rises)

    def __call__(self, normals: Any) -> Array:
        steps = (self.rises[:, 2:] * jnp.tanh(normals[:, None] - _KNOTS)).sum(axis=1)
        rise = self.rises[:, 0] + self.rises[:, 1] * normals + steps
        squashed = jnp.concatenate([jnp.ones(1), _BOUND * jnp.tanh(rise / _BOUND)])
        first, second, third = squashed @ self.factors
        features = first * second * third
        width = jnp.exp(_WIDEST * jnp.tanh(features @ self.log_widths / _WIDEST))
        return features @ self.centres + width * self.spreads * rise


def _terms(size: int, count: int) -> np.ndarray:
    """[term, 3]: rising indices of the factors, low degrees and early coordinates first."""
    triples = combinations_with_replacement(range(min(size, _LEADING + 1)), 3)
    return np.array(sorted(triples, key=lambda t: sum(i + 3 for i in t if i))[:count])
