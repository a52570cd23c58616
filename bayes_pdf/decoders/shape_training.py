"""Training of the shipped decoder, on generated shapes only.

Each law gets a variational autoencoder on the whitened principal components of its log shapes.
The decoder's Gaussian noise is kept: it becomes the residual of the prior.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from bayes_pdf.decoders.shape_network import (
    COMPONENTS,
    LATENTS,
    NETWORK,
    ShapeDecoder,
    SkipNetwork,
)
from bayes_pdf.physics.grid import Floats, moment_weights
from bayes_pdf.physics.shapes import LAWS, SHAPE_PARAMETERS, AsymmetryLaw, ShapeLaw
from bayes_pdf.runtime.precision import float64
from bayes_pdf.runtime.progress import track

_ENCODER = SkipNetwork(2 * LATENTS, (64, 64))
_BATCH, _IMPORTANCE_DRAWS, _STEPS_PER_BLOCK = 128, 4, 200

# The residual holds this share of the spread even where the network could do without it. Then no
# data, however precise, pin the latents much tighter, and the posterior never becomes a thin sheet.
_NOISE_FLOOR = 0.28
# The residual multiplies a shape by 1 + r, so r must stay well short of −1.
_LARGEST_RESIDUAL = 0.2
_NORMALISATION_RESIDUAL = 0.05


def train_shape_decoders(
    *, steps: int = 20_000, curves: int = 200_000, seed: int = 0, progress: bool = True
) -> dict[str, ShapeDecoder]:
    """One decoder for each law in ``LAWS``, all trained together."""
    generator = np.random.default_rng(seed)
    means, components, scores = zip(
        *(_principal_components(law, curves, generator) for law in LAWS.values()), strict=True
    )
    examples = jnp.asarray(np.stack(scores), jnp.float32)
    optimizer = optax.adam(optax.cosine_decay_schedule(4e-3, steps, 0.005))

    def step(carry: tuple[Any, Any, Array], key: Array) -> tuple[Any, None]:
        state, moments, own_examples = carry
        batch_key, noise_key = jax.random.split(key)
        batch = own_examples[jax.random.randint(batch_key, (_BATCH,), 0, curves)]
        updates, moments = optimizer.update(jax.grad(_loss)(state, batch, noise_key), moments)
        return (optax.apply_updates(state, updates), moments, own_examples), None

    @jax.jit
    def block(states: Any, moments: Any, examples: Array, key: Array) -> tuple[Any, Any]:
        keys = jax.random.split(key, _STEPS_PER_BLOCK)
        return jax.vmap(lambda *carry: jax.lax.scan(step, carry, keys)[0][:2])(
            states, moments, examples
        )

    start_key, key = jax.random.split(jax.random.key(seed))
    states = jax.vmap(_initial_state)(jax.random.split(start_key, len(LAWS)))
    moments = jax.vmap(optimizer.init)(states)
    for index in track(range(-(-steps // _STEPS_PER_BLOCK)), "Training", progress):
        states, moments = jax.block_until_ready(
            block(states, moments, examples, jax.random.fold_in(key, index))
        )

    decoders = {}
    for index, (name, law) in enumerate(LAWS.items()):
        state = jax.tree.map(lambda leaf, index=index: np.asarray(leaf[index]), states)
        residual = _residual(law, np.asarray(_noise(state))[:, None] * components[index])
        decoders[name] = ShapeDecoder(state["decoder"], means[index], components[index], residual)
    return decoders


def _principal_components(
    law: ShapeLaw | AsymmetryLaw, curves: int, generator: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """The mean log shape, its components, and each generated curve's unit-variance scores."""
    with float64():
        draws = generator.standard_normal((curves, SHAPE_PARAMETERS))
        logs = np.array(jax.jit(jax.vmap(law.log_shape))(draws))
    mean = logs.mean(axis=0)
    logs -= mean
    if isinstance(law, ShapeLaw):
        # The hadron normalises each shape, so the part that only rescales it is not worth learning.
        weights = np.exp(mean) * moment_weights(0 if law.valence else 1)
        logs -= (logs @ weights / weights.sum())[:, None]
    variances, vectors = np.linalg.eigh(logs.T @ logs / curves)
    spreads, vectors = np.sqrt(variances[::-1][:COMPONENTS]), vectors[:, ::-1][:, :COMPONENTS]
    return mean, (vectors * spreads).T, logs @ vectors / spreads


def _initial_state(key: Array) -> dict[str, Any]:
    """Probabilistic PCA, the best linear decoder, from which training can only improve."""
    encoder_key, decoder_key = jax.random.split(key)
    gain = np.sqrt(1 - _NOISE_FLOOR**2)
    encoder = _ENCODER.init(encoder_key, jnp.zeros(COMPONENTS))["params"]
    decoder = NETWORK.init(decoder_key, jnp.zeros(LATENTS))["params"]
    encoder["skip"]["kernel"] = jnp.pad(gain * jnp.eye(COMPONENTS, LATENTS), ((0, 0), (0, LATENTS)))
    decoder["skip"]["kernel"] = gain * jnp.eye(LATENTS, COMPONENTS)
    return {"encoder": encoder, "decoder": decoder, "log_noise": jnp.zeros(COMPONENTS - LATENTS)}


def _noise(state: dict[str, Any]) -> Array:
    trailing = jnp.maximum(jnp.exp(state["log_noise"]), _NOISE_FLOOR)
    return jnp.concatenate([jnp.full(LATENTS, _NOISE_FLOOR), trailing])


def _loss(state: dict[str, Any], scores: Array, key: Array) -> Array:
    """The negative importance-weighted evidence bound."""
    centre, log_width = jnp.split(_ENCODER.run(state["encoder"], scores), 2, -1)
    log_width += np.log(_NOISE_FLOOR)
    kicks = jax.random.normal(key, (_IMPORTANCE_DRAWS, *centre.shape))
    latents = centre + jnp.exp(log_width) * kicks
    noise = _noise(state)
    misses = (scores - NETWORK.run(state["decoder"], latents)) / noise
    log_weights = (0.5 * (kicks**2 - latents**2) + log_width).sum(-1) - 0.5 * (misses**2).sum(-1)
    return jnp.log(noise).sum() - jax.nn.logsumexp(log_weights, axis=0).mean()


def _residual(law: ShapeLaw | AsymmetryLaw, modes: Floats) -> Floats:
    rescaling = np.full_like(modes[:1], _NORMALISATION_RESIDUAL * isinstance(law, ShapeLaw))
    modes = np.concatenate([modes, rescaling])
    return modes / np.sqrt(1 + (modes**2).sum(axis=0) / _LARGEST_RESIDUAL**2)
