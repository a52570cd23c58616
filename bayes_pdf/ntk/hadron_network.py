"""A whole hadron from one network, and the compiled steps that train an ensemble of them.

The network has an output for each parton, which is added to the logarithm of x^a (1−x)^b. The
exponents are drawn for each replica and stay fixed. Normalising the partons then makes the number
and momentum sum rules exact, whatever the parameters.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from bayes_pdf.ntk.descent import ACTIVATIONS
from bayes_pdf.ntk.network import Network
from bayes_pdf.physics import broad, spin
from bayes_pdf.physics.anatomy import Anatomy, anatomy
from bayes_pdf.physics.grid import X
from bayes_pdf.physics.hadrons import Hadron
from bayes_pdf.physics.shapes import LAWS, SHAPE_PARAMETERS
from bayes_pdf.runtime.programs import Program

type Arrays = dict[str, Any]

_EXPONENTS = 3  # the leading inputs of a shape law; the network stands in for the rest
_PROGRESS = 0.05  # the least fall in χ² that counts, in standard deviations of χ²


@jax.tree_util.register_static
@dataclass(frozen=True)
class HadronNetwork:
    network: Network
    hadron: Hadron
    measured: tuple[int, ...]
    """The places, among the hadron's flavours, of those on which the data depend."""
    optimizer: str

    @property
    def body(self) -> Anatomy:
        return anatomy(self.hadron.name, self.hadron.flavors)

    @property
    def spin_partons(self) -> list[spin.SpinParton]:
        """Empty for unpolarised curves."""
        return spin.spin_partons(self.hadron, self.hadron.flavors) * self.hadron.is_polarized

    def initialize(
        self, generator: np.random.Generator, replicas: int, time: float
    ) -> tuple[Arrays, Arrays]:
        """What each replica trains, and what it keeps fixed. ``time`` is ``evolution_time``."""
        outputs = len(self.spin_partons or self.body.shapes)
        trained = {
            "layers": self.network.initialize(generator, replicas, outputs),
            "shares": generator.standard_normal((replicas, len(self.body.shares))),
        }
        exponents = generator.standard_normal((replicas, outputs, SHAPE_PARAMETERS))
        exponents[..., _EXPONENTS:] = 0
        return trained, {"exponents": exponents, "time": np.full(replicas, time)}

    def curves(self, trained: Arrays, fixed: Arrays) -> Array:
        """x·q[flavor, x] of one replica."""
        activation = ACTIVATIONS[self.network.activation]
        outputs = self.network.forward(trained["layers"], X, activation)[1][-1].T
        if partons := self.spin_partons:
            signed = [
                parton.envelope(LAWS[parton.law].log_shape(exponents), fixed["time"]) * output
                for parton, exponents, output in zip(
                    partons, fixed["exponents"], outputs, strict=True
                )
            ]
            return spin.flavor_curves(partons, signed, self.hadron.flavors)
        log_shapes = [
            LAWS[law].log_shape(exponents) + output
            for law, exponents, output in zip(
                self.body.laws, fixed["exponents"], outputs, strict=True
            )
        ]
        curves = broad.partons(self.body, log_shapes, list(trained["shares"]), fixed["time"])
        return broad.flavor_curves(self.body, curves)

    def predict(self, design: Array, trained: Arrays, fixed: Arrays) -> Array:
        """``design[row, measured flavor × x]`` applied to one replica's curves."""
        return design @ self.curves(trained, fixed)[np.array(self.measured)].ravel()


def _curves(model: HadronNetwork, trained: Arrays, fixed: Arrays) -> Array:
    return jax.vmap(model.curves)(trained, fixed)


def initial_state(model: HadronNetwork, trained: Arrays) -> Arrays:
    """The state that ``advance`` carries. Each entry has the replica first."""
    count = len(trained["shares"])
    zeros = jax.tree.map(np.zeros_like, trained)
    return {
        "trained": trained,
        "best": trained,
        "averages": (zeros, zeros) if model.optimizer == "adam" else (),
        "best_chi2": np.full(count, np.inf),
        "best_epoch": np.zeros(count, int),
        "diverged": np.zeros(count, bool),
    }


def _advance(
    model: HadronNetwork, design: Array, schedule: Arrays, state: Arrays, replica: Arrays
) -> Arrays:
    """Train from epoch ``start`` to ``stop``, remembering where each replica did best.

    ``replica`` holds its ``fixed`` exponents, its whitened ``targets``, and masks of the rows on
    which it is ``fitted`` and ``judged``. Its record closes after ``patience`` idle epochs.
    """

    def chi2(trained: Arrays, replica: Arrays) -> tuple[Array, Array]:
        squares = (model.predict(design, trained, replica["fixed"]) - replica["targets"]) ** 2
        return squares @ replica["fitted"] / 2, squares @ replica["judged"]

    def step(epoch: Array, state: Arrays, replica: Arrays) -> Arrays:
        trained, averages = state["trained"], state["averages"]
        direction, judged = jax.grad(chi2, has_aux=True)(trained, replica)
        if averages:
            moments = optax.ScaleByAdamState(epoch, *averages)
            direction, moments = optax.scale_by_adam().update(direction, moments)
            averages = moments.mu, moments.nu
        running = epoch - state["best_epoch"] <= schedule["patience"]
        margin = _PROGRESS * jnp.sqrt(2 * replica["judged"].sum())
        better = running & (judged < state["best_chi2"] - margin)
        record = {"best": trained, "best_chi2": judged, "best_epoch": epoch}
        return {
            **jax.tree.map(partial(jnp.where, better), record, {key: state[key] for key in record}),
            "trained": jax.tree.map(lambda p, d: p - schedule["rate"] * d, trained, direction),
            "averages": averages,
            "diverged": state["diverged"] | (running & ~jnp.isfinite(judged)),
        }

    steps = jax.vmap(step, (None, 0, 0))
    return jax.lax.fori_loop(
        schedule["start"], schedule["stop"], lambda epoch, now: steps(epoch, now, replica), state
    )


def _responses(model: HadronNetwork, design: Array, trained: Arrays, fixed: Arrays) -> Array:
    """Θ @ designᵀ as [flavor × x, row], for one replica."""
    flat, unravel = ravel_pytree(trained)
    gradients = jax.jacrev(lambda flat: model.predict(design, unravel(flat), fixed))(flat)
    _, push = jax.linearize(lambda flat: model.curves(unravel(flat), fixed).ravel(), flat)
    return jax.vmap(push, out_axes=1)(gradients)


curves, advance, responses = Program(_curves), Program(_advance), Program(_responses)
