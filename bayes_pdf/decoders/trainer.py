"""The one trainer. It runs many members, and each member's groups, as one vectorised program."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from bayes_pdf.decoders.checkpoints import Checkpoints
from bayes_pdf.decoders.linear_start import linear_maps, start_from
from bayes_pdf.decoders.networks import Network, random_parameters
from bayes_pdf.decoders.presets import LIKELIHOOD_WIDTH, Schedule
from bayes_pdf.errors import InputError
from bayes_pdf.runtime.programs import Program
from bayes_pdf.runtime.progress import Report

MOST_BYTES = 12 * 2**30
"""Of all members' weights together: just enough for 100 of the paper's VAIM."""

_CHUNK_BYTES, _CHUNK_MEMBERS = 2**28, 10
_PLATEAU_EPOCHS, _PLATEAU_FACTOR = 10, 0.75
_SECONDS_BETWEEN_CHECKPOINTS = 20

type Watch = Callable[[int, Any], bool | None]
"""Called between epochs with their count and a chunk's best parameters. True ends that chunk."""


class Examples(NamedTuple):
    """Scaled features, each [example, group, feature]."""

    curves: np.ndarray
    moments: np.ndarray
    """As a fast decoder is given them, with any noise."""
    exact: np.ndarray
    """The moments that the encoder should read."""


class Trained(NamedTuple):
    params: Any
    """Each leaf starts with [member, group]."""
    losses: np.ndarray
    """[member, group]: the best loss on the validation part."""
    epochs: np.ndarray
    """[member, group]: the epoch that reached it."""


def fit(
    network: Network,
    schedule: Schedule,
    training: Examples,
    validation: Examples,
    *,
    members: int = 1,
    seed: int = 0,
    report: Report = lambda _: None,
    checkpoints: Checkpoints | None = None,
    watch: Watch | None = None,
) -> Trained:
    """Train each member with its own seed, optimiser, rate and stopping point."""
    shapes, groups = network.shapes(), training.curves.shape[1]
    size = 4 * groups * sum(leaf.size for leaf in jax.tree.leaves(shapes))
    if members * size > MOST_BYTES:
        raise InputError(
            f"{members} members would hold {members * size / 2**30:.0f} GB of weights;"
            f" at most {MOST_BYTES // size} of this size are supported."
        )
    # The weights, their best copy, two Adam moments and a gradient, and an epoch's random numbers.
    working = 5 * size + 4 * groups * len(training.curves) * (network.latents + 1)
    chunks = -(-members // int(np.clip(_CHUNK_BYTES // working, 1, _CHUNK_MEMBERS)))
    # The last chunk is padded with spare members, so that one program serves all.
    indices = np.arange(chunks * -(-members // chunks)).reshape(chunks, -1)
    by_group = jax.tree.map(lambda a: np.asarray(a.swapaxes(0, 1), np.float32, order="C"), training)
    held_out = jax.tree.map(lambda a: np.asarray(a.swapaxes(0, 1), np.float32), validation)
    maps = [linear_maps(network, *part) for part in zip(*by_group, strict=True) if network.fast]
    run_epoch = _epoch.bind(network, np.float32(schedule.l2), tuple(by_group), tuple(held_out))
    job = _Job(network, schedule, len(training.curves), seed, run_epoch)

    def start(member: int) -> Any:
        generator = np.random.default_rng([seed, member, 0])
        params = [random_parameters(shapes, generator) for _ in range(groups)]
        for own, linear in zip(params, maps, strict=False):
            start_from(own, linear)
        return _stacked(params)

    results = []
    for chunk, chosen in enumerate(indices):
        state = checkpoints.load(chunk) if checkpoints else None
        state = state or _initial_state(_stacked([start(int(member)) for member in chosen]))
        who = f"members {chosen[0] + 1} to {min(chosen[-1] + 1, members)} of {members}, "
        saved = time.monotonic()
        try:
            while not job.is_done(state):
                if watch and watch(int(state["epoch"]), state["best"]):
                    break
                loss = f", loss {state['loss'].mean():.3g}" if state["epoch"] else ""
                stage = f"epoch {state['epoch'] + 1} of {schedule.epochs}{loss}"
                report(f"Training {network.architecture}: {who * (members > 1)}{stage}")
                state = job.advance(state, chosen)
                if checkpoints and time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                    checkpoints.save(chunk, state)
                    saved = time.monotonic()
        finally:
            if checkpoints:
                checkpoints.save(chunk, state)
        results.append(Trained(state["best"], state["loss"], state["best_epoch"]))
    return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:members], *results)


@dataclass(frozen=True)
class _Job:
    network: Network
    schedule: Schedule
    examples: int
    seed: int
    run_epoch: Callable[..., Any]

    def is_done(self, state: dict[str, Any]) -> bool:
        return state["epoch"] >= self.schedule.epochs or not self._active(state).any()

    def advance(self, state: dict[str, Any], members: np.ndarray) -> dict[str, Any]:
        """One epoch. Its random numbers depend on the seed, the member and the epoch alone."""
        epoch, active, schedule = state["epoch"] + 1, self._active(state), self.schedule
        shape = self.examples // schedule.batch, schedule.batch
        width = self.network.latents * self.network.kind.variational
        generators = [np.random.default_rng([self.seed, m, int(epoch)]) for m in members]
        order = [g.permutation(self.examples)[: np.prod(shape)].reshape(shape) for g in generators]
        kicks = [g.standard_normal((*shape, width), np.float32) for g in generators]
        rate = schedule.rate * active * _PLATEAU_FACTOR ** state["plateaus"]
        if schedule.patience is None:
            rate = rate * np.cos(np.pi / 2 * (epoch - 0.5) / schedule.epochs) ** 2
        moving, loss = self.run_epoch(
            state["moving"], rate.astype(np.float32), np.stack(order), np.stack(kicks)
        )
        better = active & (loss < state["loss"])
        best_epoch = np.where(better, epoch, state["best_epoch"])
        stalled = ~better & ((epoch - best_epoch) % _PLATEAU_EPOCHS == 0)

        def keep(new: np.ndarray, old: np.ndarray) -> np.ndarray:
            return np.where(np.expand_dims(better, tuple(range(2, new.ndim))), new, old)

        return {
            "epoch": np.asarray(epoch),
            "moving": moving,
            "best": jax.tree.map(keep, moving["params"], state["best"]),
            "loss": keep(loss, state["loss"]),
            "best_epoch": best_epoch,
            "plateaus": state["plateaus"] + stalled * (schedule.patience is not None),
        }

    def _active(self, state: dict[str, Any]) -> np.ndarray:
        return state["epoch"] - state["best_epoch"] < (self.schedule.patience or np.inf)


def _stacked(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def _initial_state(params: Any) -> dict[str, Any]:
    zeros = jax.tree.map(np.zeros_like, params)
    counts = np.zeros(jax.tree.leaves(params)[0].shape[:2], np.int32)
    return {
        "epoch": np.array(0),
        "moving": {"params": params, "count": counts, "mu": zeros, "nu": zeros},
        "best": params,
        "loss": np.full(counts.shape, np.inf, np.float32),
        "best_epoch": counts,
        "plateaus": counts,
    }


def loss(network: Network, params: Any, examples: Sequence[Array], kicks: Any) -> Array:
    """Reconstruction, plus the moment error and the KL term where the architecture has them."""
    curves, moments, exact = examples
    encoded = network.encode(params, curves, moments, kicks)
    read = encoded["moments"]
    terms = [
        (network.run(params, "decoder", encoded["code"]) - curves) ** 2,
        (read - exact[:, : read.shape[1]]) ** 2,
        encoded["kl"],
    ]
    if network.fast:
        # A true evidence bound, so that the latent's spread is that of the curves.
        terms[0] /= 2 * LIKELIHOOD_WIDTH**2
        return jnp.stack([term.sum() for term in terms]).sum() / len(curves)
    return jnp.stack([term.mean() for term in terms if term.size]).sum()


@Program
def _epoch(
    network: Network, l2: Array, training: Any, validation: Any, *by_member: Any
) -> tuple[Any, Array]:
    adam = optax.scale_by_adam()

    def one(training: Any, validation: Any, state: Any, rate: Array, order: Any, kicks: Any) -> Any:
        def step(state: Any, batch: Any) -> tuple[Any, None]:
            params, (rows, kick) = state["params"], batch
            slopes = jax.grad(partial(loss, network))(params, [a[rows] for a in training], kick)
            if not network.fast:
                slopes = jax.tree.map(lambda g, w: g + 2 * l2 * w * (w.ndim > 1), slopes, params)
            before = optax.ScaleByAdamState(state["count"], state["mu"], state["nu"])
            steps, after = adam.update(slopes, before)
            params = jax.tree.map(lambda weight, step: weight - rate * step, params, steps)
            return {"params": params, **after._asdict()}, None

        state = jax.lax.scan(step, state, (order, kicks))[0]
        fixed = np.random.default_rng(0).standard_normal((len(validation[0]), kicks.shape[-1]))
        return state, loss(network, state["params"], validation, fixed.astype(np.float32))

    def member(state: Any, rate: Array, order: Array, kicks: Array) -> Any:
        return _vectorised(
            partial(one, order=order, kicks=kicks), training, validation, state, rate
        )

    return _vectorised(member, *by_member)


def _vectorised(function: Callable[..., Any], *arguments: Any) -> Any:
    """``vmap``, but for a length of 1: even that batch dimension slows large layers fourfold."""
    if len(jax.tree.leaves(arguments)[0]) > 1:
        return jax.vmap(function)(*arguments)
    result = function(*jax.tree.map(lambda leaf: leaf[0], arguments))
    return jax.tree.map(lambda leaf: leaf[None], result)
