"""Full-batch gradient descent on a quadratic loss, for all replicas together.

The matrices of a small network are too small for a matrix library. So the replica is the last
axis of every array, and one vector instruction advances eight replicas.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bayes_pdf.ntk.network import Network, Parameters
from bayes_pdf.physics.grid import Floats
from bayes_pdf.runtime.cache import compiled_programs_on_disk
from bayes_pdf.runtime.precision import float64
from bayes_pdf.runtime.progress import Report
from bayes_pdf.runtime.threads import in_parallel

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": jnp.tanh,
    "erf": jax.lax.erf,
    "relu": jax.nn.relu,
}

_LANES = 8
_LONGEST_UNROLLED = 32
_CHAINS = 4
_STRETCH = 2500  # epochs between reports, which is also how long an interrupt waits


def descend(
    network: Network,
    parameters: Parameters,
    x: Floats,
    curvature: Floats,
    sources: Floats,
    *,
    learning_rate: float,
    epochs: Sequence[int],
    report: Report = lambda stage: None,
) -> list[Parameters]:
    """The parameters at each of the rising ``epochs``, under the loss ½ fᵀMf − bᵀf.

    ``curvature`` is M[x, x′] and ``sources`` is b[replica, x]. Once a replica has overflowed the
    training stops, and the remaining epochs repeat that state.
    """
    count = len(sources)
    starts = range(0, count, _LANES if jax.default_backend() == "cpu" else count)
    lanes = [np.arange(start, start + starts.step) % count for start in starts]
    states = [jax.tree.map(partial(_to_lanes, lane), parameters) for lane in lanes]
    pulls = [_to_lanes(lane, learning_rate * sources) for lane in lanes]
    shared = network.features(x).T, learning_rate * curvature
    with float64(), compiled_programs_on_disk():
        program = _steps.lower(network, *shared, 0, states[0], pulls[0]).compile()

    def advance(steps: int, state: Parameters, pull: Floats) -> Parameters:
        with float64():
            return jax.tree.map(np.asarray, program(*shared, steps, state, pull))

    def gathered(*blocks: Floats) -> Floats:
        return np.concatenate([np.moveaxis(block, -1, 0) for block in blocks])[:count]

    history, done = [], 0
    for epoch in epochs:
        while done < epoch and all(np.isfinite(state[-1][1]).all() for state in states):
            report(f"Training {count} networks: epoch {done:,} of {epochs[-1]:,}")
            steps = int(min(epoch - done, _STRETCH))
            states, done = in_parallel(partial(advance, steps), states, pulls), done + steps
        history.append(jax.tree.map(gathered, *states))
    return history


def _to_lanes(lane: np.ndarray, array: Floats) -> Floats:
    return np.ascontiguousarray(np.moveaxis(array[lane], 0, -1))


# Unless asked, XLA uses only half of a 512-bit register.
@partial(jax.jit, static_argnums=0, compiler_options={"xla_cpu_prefer_vector_width": 512})
def _steps(
    network: Network,
    features: Array,
    curvature: Array,
    steps: Array,
    parameters: Parameters,
    sources: Array,
) -> Parameters:
    """Backpropagation is spelled out, since automatic differentiation would undo the layout."""
    activation = ACTIVATIONS[network.activation]

    def step(_: Array, parameters: Parameters) -> Parameters:
        entering, slopes = [features[:, :, None]], []
        for weights, biases in parameters[:-1]:
            summed = _contract(weights, entering[-1]) + biases[:, None]
            value, slope = jax.jvp(activation, (summed,), (jnp.ones_like(summed),))
            entering.append(value)
            slopes.append(slope)
        f = _contract(parameters[-1][0], entering[-1])[0] + parameters[-1][1]
        error, updated = (curvature @ f - sources)[None], []
        for (weights, biases), layer in zip(parameters[::-1], network.layers()[::-1], strict=True):
            by_point = error.swapaxes(0, 1)
            gradient = _contract(entering.pop().swapaxes(0, 1), by_point)
            total = _contract(jnp.ones_like(by_point[:, :1]), by_point)[0]
            updated.append(
                (weights - layer.rate_w / len(weights) * gradient, biases - layer.rate_b * total)
            )
            if slopes:
                error = _contract(weights.swapaxes(0, 1), error) * slopes.pop()
        return updated[::-1]

    return jax.lax.fori_loop(0, steps, step, parameters)


def _contract(left: Array, right: Array) -> Array:
    """Σ_k left[k, i, replica] right[k, j, replica]. Written out, a short sum is one fused loop."""
    if len(left) > _LONGEST_UNROLLED:
        return jnp.einsum("kir,kjr->ijr", left, right)
    terms = [left[k][:, None] * right[k] for k in range(len(left))]
    # In a single running sum, each addition would wait for the one before.
    chains = [reduce(jnp.add, terms[start::_CHAINS]) for start in range(min(_CHAINS, len(terms)))]
    return reduce(jnp.add, chains)
