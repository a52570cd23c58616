"""The data set of Kriesten and Hobbs (arXiv:2312.02278, Sec. IV A): grid, split and noise."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from bayes_pdf.physics.grid import Floats, interpolation_weights

PAPER_X: Floats = np.geomspace(1e-2, 0.999, 196)

_PLUS_NOISE, _MINUS_NOISE = 0.1, 0.01


class Split(NamedTuple):
    """Indices of the curves in each part."""

    training: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def split(count: int) -> Split:
    """70%, 15% and 15% of a shuffle that is the same for every model."""
    order = np.random.default_rng(0).permutation(count)
    return Split(*np.split(order, [round(0.7 * count), round(0.85 * count)]))


def on_paper_grid(xf: Floats) -> Floats:
    """xf[..., x] at ``PAPER_X``. A curve of one sign keeps it, however steeply it falls."""
    weights, flat = _interpolation(), xf.reshape(-1, xf.shape[-1])
    positive = (flat > 0).all(axis=1) | (flat < 0).all(axis=1)
    values = np.empty((len(flat), len(PAPER_X)))
    values[~positive] = flat[~positive] @ weights
    values[positive] = np.sign(flat[positive, :1]) * np.exp(np.log(abs(flat[positive])) @ weights)
    return values.reshape(*xf.shape[:-1], -1)


def noise_widths(flavors: Sequence[str]) -> Floats:
    """[flavor, 1]: the relative width of the paper's noise."""
    return np.array([[_MINUS_NOISE if f.endswith("-") else _PLUS_NOISE] for f in flavors])


def with_noise(values: Floats, flavors: Sequence[str]) -> Floats:
    """values[..., flavor, x] with the noise of Fig. 3, which is the same in every call."""
    normals = np.random.default_rng(1).standard_normal(values.shape)
    return values * (1 + noise_widths(flavors) * normals)


@cache
def _interpolation() -> Floats:
    return interpolation_weights(PAPER_X).T
