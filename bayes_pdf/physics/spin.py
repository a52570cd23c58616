"""The family of helicity and transversity distributions.

Each parton is a positive random shape, which sets how it falls at both ends, times a smooth
Gaussian function of either sign. No sum rule applies.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from bayes_pdf.physics.grid import Floats, moment_weights
from bayes_pdf.physics.hadrons import Hadron
from bayes_pdf.physics.shapes import LAWS, ripples


class SpinParton(NamedTuple):
    name: str
    law: str
    size: float
    """The spread of its power-1 moment at 1 GeV."""
    ripple: float
    """The weight of the functions that change sign, against a constant."""
    flavors: dict[str, int]
    """How many times it enters each q± or g."""

    def envelope(self, log_shape: Array, time: float) -> Array:
        start = jnp.exp(log_shape)
        evolved = start * jnp.exp(time * LAWS[self.law].evolution)
        # The power-0 moment hardly evolves, so it carries the size from 1 GeV to the scale.
        number = self.size * (start @ moment_weights(0)) / (start @ moment_weights(1))
        return evolved * (number / (evolved @ moment_weights(0)))

    @property
    def modes(self) -> Floats:
        """[mode, x]: with standard normal coefficients, the function of either sign."""
        waves = ripples()
        return np.concatenate([np.ones_like(waves[:1]), self.ripple * waves]) / np.hypot(
            1, self.ripple
        )


def spin_partons(hadron: Hadron, flavors: Sequence[str]) -> list[SpinParton]:
    """The partons behind these curves. Fewer flavours keep a prefix of the list."""
    light = []
    for quark, number in hadron.valence:
        plus, minus = f"{quark}+", f"{quark}-"
        light += [
            SpinParton(f"{quark}_quark", "spin-quark", 0.1 * number, 0.25, {plus: 1, minus: 1}),
            SpinParton(f"{quark}_antiquark", "spin-sea", 0.01, 1.0, {plus: 1, minus: -1}),
        ]
    partons = [
        *light,
        SpinParton("strange_sea", "spin-sea", 0.008, 1.0, {"s+": 2}),
        SpinParton("charm_sea", "spin-sea", 0.002, 1.0, {"c+": 2}),
        SpinParton("gluon", "spin-sea", 0.12, 1.0, {"g": 1}),
    ]
    while not partons[-1].flavors.keys() & set(flavors):
        partons.pop()
    return partons


def flavor_curves(
    partons: Sequence[SpinParton], curves: Sequence[Array], flavors: Sequence[str]
) -> Array:
    """x·Δq[flavor, x] from one curve for each parton."""
    pairs = list(zip(partons, curves, strict=True))
    return jnp.stack(
        [sum(p.flavors[f] * curve for p, curve in pairs if f in p.flavors) for f in flavors]
    )
