"""The broad family: shapes in, positive partons that obey every sum rule out.

Each q⁺ is valence plus twice the sea, so q⁺ ≥ |q⁻|. Valence partons are normalised to their
number. Each sea then takes a share of the momentum that is left, and the gluon takes the rest.
"""

import operator
from collections.abc import Sequence
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayes_pdf.physics.anatomy import Anatomy
from bayes_pdf.physics.grid import Floats, X, moment_weights
from bayes_pdf.physics.shapes import LAWS

_VALENCE_MOMENTUM_LIMIT = 0.95
_SOFT_VALENCE = np.sqrt(X) * (1 - X) ** 4 / (moment_weights(0) @ (np.sqrt(X) * (1 - X) ** 4))


# Curves travel as lists, one array each: XLA fuses these sparse sums into single loops, where
# matrix products over a stack would cost a transposition at every step of the sampler.
type Curves = Sequence[Array]


def partons(body: Anatomy, log_shapes: Curves, share_latents: Curves, time: float) -> Curves:
    """x·q of each parton, from log shapes at 1 GeV and one standard normal for each share."""
    evolved = [
        log + time * LAWS[law].evolution for log, law in zip(log_shapes, body.laws, strict=True)
    ]
    shapes = [jnp.exp(log) for log in _combine(body.exponents, evolved)]
    curves, free = _valence(body, shapes[: len(body.numbers)])
    for share, latent in zip(body.shares, share_latents, strict=True):
        logit = np.log(share.median / (1 - share.median)) + share.drift * time
        momentum = free * jax.nn.sigmoid(logit + share.width * latent)
        place = slice(len(curves), len(curves) + len(share.partons))
        norm = momentum / _momentum(body.multiplicity[place], shapes[place])
        curves += [norm * shape for shape in shapes[place]]
        free -= momentum
    if body.has_gluon:
        curves.append(shapes[-1] * (free / (shapes[-1] @ moment_weights(1))))
    return curves


def flavor_curves(body: Anatomy, curves: Curves) -> Array:
    """x·q[flavor, x] from the partons."""
    return jnp.stack(_combine(body.mixing, curves))


def perturbation(body: Anatomy, curves: Curves, log_changes: Curves) -> Curves:
    """The change in the partons when the log shapes change a little.

    It is linear in ``log_changes`` and keeps every sum rule exactly.
    """
    changes = [c * r for c, r in zip(curves, _combine(body.exponents, log_changes), strict=True)]
    for index, number in enumerate(body.numbers):
        changes[index] -= curves[index] * (changes[index] @ moment_weights(0) / number)
    if body.has_gluon:
        changes[-1] -= curves[-1] * (
            _momentum(body.multiplicity, changes) / (curves[-1] @ moment_weights(1))
        )
    return changes


def _valence(body: Anatomy, shapes: Curves) -> tuple[list[Array], Array]:
    """Normalised valence partons, and the momentum that they leave."""
    multiplicity = body.multiplicity[: len(shapes)]
    hard = [
        shape * (n / (shape @ moment_weights(0)))
        for n, shape in zip(body.numbers, shapes, strict=True)
    ]
    # Hard shapes could carry more than all the momentum. Blending in a soft shape prevents that
    # with no wall for a sampler to hit, and changes a momentum below 0.65 by less than 0.1%.
    soft = body.numbers[:, None] * _SOFT_VALENCE
    floor = multiplicity @ soft @ moment_weights(1)
    excess = _momentum(multiplicity, hard) - floor
    kept = (1 + (excess / (_VALENCE_MOMENTUM_LIMIT - floor)) ** 12) ** (-1 / 12)
    blends = [kept * h + (1 - kept) * s for h, s in zip(hard, soft, strict=True)]
    return blends, 1 - floor - kept * excess


def _momentum(multiplicity: Floats, curves: Curves) -> Array:
    return _combine(multiplicity[None], curves)[0] @ moment_weights(1)


def _combine(matrix: Floats, curves: Curves) -> list[Array]:
    return [
        reduce(operator.add, (float(c) * curve for c, curve in zip(row, curves, strict=True) if c))
        for row in matrix
    ]
