"""Maps between physical values and a network's features, [example, group, feature].

A group is a set of flavours with a network of its own: all of them together, or each alone.
"""

from typing import NamedTuple, Self

import numpy as np

from bayes_pdf.decoders.pca import principal_components
from bayes_pdf.physics.grid import Floats

_THINNEST = 1e-3
"""A combination of moments that varies less than this share of them is not magnified further."""


def varying(values: Floats) -> np.ndarray:
    """Which columns are not constants, as the number sum rules are."""
    return values.std(axis=0) > 1e-9 * abs(values).mean(axis=0)


class Standardiser(NamedTuple):
    """The paper's scaling: each column less its mean, over its spread. There is one group."""

    mean: Floats
    spread: Floats

    @classmethod
    def fit(cls, values: Floats, divisor: float = 1.0) -> Self:
        return cls(values.mean(axis=0), divisor * np.where(varying(values), values.std(axis=0), 1))

    def scaled(self, values: Floats) -> Floats:
        return ((values - self.mean) / self.spread).reshape(len(values), 1, self.mean.size)

    def unscaled(self, features: Floats) -> Floats:
        return features.reshape(*features.shape[:-2], *self.mean.shape) * self.spread + self.mean


class Whitener(NamedTuple):
    """Uncorrelated combinations of each group's log moments, with unit variance.

    Neighbouring moments are nearly proportional. The shape lies in their small differences, which
    gradient descent on standardised moments takes very long to find.
    """

    knees: Floats
    """[moment]: asinh(moment / knee) stands in for the logarithm, so any sign will do."""
    mean: Floats
    forward: Floats
    """[moment, group, feature]"""
    backward: Floats
    """[group, feature, moment]"""

    @classmethod
    def fit(cls, values: Floats, membership: np.ndarray) -> Self:
        """``membership[group, moment]`` says which moments each group sees."""
        one_signed = abs(np.sign(values).sum(axis=0)) == len(values)
        knees = np.where(one_signed, np.quantile(abs(values), 0.01, axis=0), values.std(axis=0))
        knees = np.where(knees > 0, knees, 1)
        logs = np.arcsinh(values / knees)
        membership = membership & varying(values)
        groups, width = len(membership), max(membership.sum(axis=1).max(), 1)
        forward, backward = np.zeros((2, groups, width, len(knees)))
        for group, seen in enumerate(membership):
            if count := seen.sum():
                units = logs[:, seen].std(axis=0)
                _, axes, spreads = principal_components(logs[:, seen] / units)
                spreads = np.hypot(spreads, _THINNEST)[:, None]
                forward[group][:count, seen] = axes / spreads / units
                backward[group][:count, seen] = axes * spreads * units
        return cls(knees, logs.mean(axis=0), np.moveaxis(forward, 2, 0), backward)

    def scaled(self, values: Floats) -> Floats:
        return np.tensordot(np.arcsinh(values / self.knees) - self.mean, self.forward, 1)

    def unscaled(self, features: Floats) -> Floats:
        return self.knees * np.sinh(np.tensordot(features, self.backward, 2) + self.mean)
