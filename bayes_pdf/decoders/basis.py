"""A few numbers for each curve, from which it comes back with its sign and its sum rule.

A channel is one flavour, or the sea q⁺ − |q⁻| where the family keeps that positive. Its scores are
the principal components of its logarithm, or of its asinh if the family lets it change sign.
The logs hold one entry after the last x: the log momentum, to which a positive channel with no
number sum rule is normalised. Otherwise a small error in a steep tail could multiply its momentum.
"""

from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import chdtrc

from bayes_pdf.decoders.families import Family
from bayes_pdf.decoders.pca import principal_components
from bayes_pdf.physics.grid import Floats, X, moment_weights

SCORES = 14

_NUMBER, _MOMENTUM = moment_weights(0), moment_weights(1)
_MOMENTUM_WEIGHT = 3.0
# q⁺ − |q⁻| is rounding noise where the sea has died, so it is taken to be at least this share.
_LEAST_SEA = 1e-7
_LEAST_TO_TEST, _CHANCE_OF_DEPENDENCE = 1000, 1e-5


class CurveBasis(NamedTuple):
    mixing: Floats
    """[flavor, channel]"""
    numbers: Floats
    """[channel]: the integral that a sum rule fixes, or zero."""
    knees: Floats
    """[channel, x]: the size below which a signed channel is linear. Zero for a positive one."""
    mean: Floats
    """[channel, log]"""
    projection: Floats
    """[channel, score, log]"""
    components: Floats
    """[channel, score, log]"""

    @classmethod
    def fit(cls, family: Family, rows: np.ndarray) -> Self:
        """From these rows of the family. A channel's scores have a total variance of 1."""
        xf, mixing = family.xf[rows], _mixing(family)
        channels = _channels(mixing, xf)
        signed = (_channels(mixing, family.xf) <= 0).any(axis=(0, 2))
        knees = signed[:, None] * (np.sqrt(np.mean(channels**2, axis=0)) + 1e-30)
        logs = _logs(channels, knees)
        projection = []
        for values, log in zip(channels.swapaxes(0, 1), logs.swapaxes(0, 1), strict=True):
            # Logarithms vary most in the far tails, where they matter least.
            size = abs(values).mean(axis=0) * X / (X + 2e-3)
            weights = np.append(0.02 + np.sqrt(size / size.max()), _MOMENTUM_WEIGHT)
            weights /= np.maximum(log.std(axis=0), 1)
            _, axes, spreads = principal_components(log * weights)
            kept = spreads[:SCORES, None] > 1e-6 * spreads[0]
            projection.append(kept * axes[:SCORES] * weights / np.linalg.norm(spreads))
        mean = logs.mean(axis=0)
        centred = (logs - mean).swapaxes(0, 1)
        scores = np.stack(projection) @ centred.mT
        components = scores @ centred / ((scores**2).sum(axis=2, keepdims=True) + 1e-300)
        numbers = np.array([abs(family.hadron.numbers.get(f, 0)) for f in family.flavors], float)
        return cls(mixing, numbers, knees, mean, np.stack(projection), components)

    def scores(self, xf: Floats) -> Floats:
        """[curve, channel, score] from [curve, flavor, x]."""
        logs = _logs(_channels(self.mixing, xf), self.knees) - self.mean
        return (logs.swapaxes(0, 1) @ self.projection.mT).swapaxes(0, 1)

    def curves(self, scores: Floats) -> Floats:
        """[..., flavor, x] from [..., channel, score]."""
        logs = self.mean + np.einsum("...cs,csx->...cx", scores, self.components, optimize=True)
        return self.mixing @ channels_from_logs(logs, self.knees, self.numbers, np)[0]


def channels_from_logs(logs: Any, knees: Any, numbers: Any, xp: ModuleType) -> tuple[Any, Any]:
    """Normalised channels [..., channel, x], and their derivatives by the logs at a fixed norm."""
    rising = xp.exp(logs[..., :-1])
    falling = 1 / xp.where(knees > 0, rising, 1)
    values = xp.where(knees > 0, knees * (rising - falling) / 2, rising)
    slopes = xp.where(knees > 0, knees * (rising + falling) / 2, rising)
    free = (numbers == 0) & (knees[:, 0] > 0)
    wanted = xp.where(numbers > 0, numbers, xp.exp(logs[..., -1]))
    norms = wanted / xp.where(numbers > 0, values @ _NUMBER, xp.where(free, 1, values @ _MOMENTUM))
    return values * norms[..., None], slopes * norms[..., None]


def are_independent(scores: Floats) -> bool:
    """Whether there are curves enough to tell that no channel's scores follow another's."""
    count, channels, _ = scores.shape
    if count < _LEAST_TO_TEST or channels == 1:
        return False
    leading = scores[..., :4].swapaxes(0, 1)
    features = np.concatenate([leading, abs(leading)], axis=2)
    bases = np.linalg.qr(features - features.mean(axis=1, keepdims=True))[0]
    pairs = np.array([bases[a].T @ bases[b] for a in range(channels) for b in range(a)])
    # The sum finds many weak correlations, and the largest finds a single one.
    chi2 = count * pairs**2
    chances = chdtrc(chi2.size, chi2.sum()), chi2.size * chdtrc(1, chi2.max())
    return bool(min(chances) > _CHANCE_OF_DEPENDENCE)


def _mixing(family: Family) -> Floats:
    flavors, mixing = family.flavors, np.eye(len(family.flavors))
    for flavor, number in family.hadron.numbers.items():
        if flavor in flavors:
            minus = flavors.index(flavor)
            mixing[minus, minus] = np.sign(number)
            if f"{flavor[0]}+" in flavors:
                plus = flavors.index(f"{flavor[0]}+")
                valence = np.sign(number) * family.xf[:, minus]
                above = family.xf[:, plus] >= valence * (1 - _LEAST_SEA / 2)
                mixing[plus, minus] = (above & (valence > 0)).all()
    return mixing


def _channels(mixing: Floats, xf: Floats) -> Floats:
    is_sea = np.count_nonzero(mixing, axis=1)[:, None] > 1
    return np.linalg.inv(mixing) @ xf + _LEAST_SEA * is_sea * xf


def _logs(channels: Floats, knees: Floats) -> Floats:
    logs, signed = np.log(channels.clip(1e-300)), knees.any(axis=1)
    logs[:, signed] = np.arcsinh(channels[:, signed] / knees[signed])
    momenta = np.where(signed, 1, channels @ _MOMENTUM)
    return np.concatenate([logs, np.log(momenta)[..., None]], axis=2)
