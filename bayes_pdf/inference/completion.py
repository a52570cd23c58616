"""From a sampler's positions to whole draws of every curve."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree
from numpyro import handlers
from numpyro.infer.util import constrain_fn

from bayes_pdf.inference.marginal import conditioned_residual, scatter
from bayes_pdf.inference.problem import Problem, latent_sites, origin
from bayes_pdf.physics.grid import Floats
from bayes_pdf.priors.base import STANDARD_NORMAL, GaussianCurves, standard_normal
from bayes_pdf.priors.process import GaussianProcessPrior
from bayes_pdf.runtime.keys import as_key, new_keys
from bayes_pdf.runtime.programs import Program
from bayes_pdf.runtime.threads import in_parallel

_BATCH = 50
_REDRAWS = 3
_INEXACT_LIMIT = 0.01


class Draws(NamedTuple):
    """Each array starts with the dimensions (chain, draw)."""

    xf: Floats
    latents: dict[str, Floats]
    exact: np.ndarray
    """False where the first residual drawn would have made the curves unphysical."""
    scatter: Floats | None = None
    """For a Gaussian process, what ``marginal.scatter`` gives."""
    positions: Floats | None = None
    """The sampler's, from which these were completed."""

    @property
    def pushed_below_zero(self) -> bool:
        """Whether the data ask for unphysical curves too often for the draws to be trusted."""
        return bool(self.exact.mean() < 1 - _INEXACT_LIMIT)


def posterior_draws(problem: Problem, positions: Floats, generator: np.random.Generator) -> Draws:
    """Curves for positions[chain, draw, latent]."""
    draws = _draws(problem, True, positions, generator)
    # A residual that had to be scaled back no longer meets precise data, so draw those again.
    again = ~draws.exact
    for _ in range(_REDRAWS):
        if again.any():
            redrawn = _draws(problem, True, positions[again][None], generator)
            draws.xf[again] = redrawn.xf[0]
            again[again] = ~redrawn.exact[0]
    return draws


def prior_draws(problem: Problem, count: int, generator: np.random.Generator) -> Draws:
    unused = np.zeros((1, count, len(origin(problem))))
    return _draws(problem.tempered(0.0), False, unused, generator)


def compile_completion(problem: Problem) -> None:
    _complete.compile(
        problem, True, np.zeros((_BATCH, len(origin(problem)))), np.zeros((_BATCH, 2), np.uint32)
    )


def _draws(
    problem: Problem, conditioned: bool, positions: Floats, generator: np.random.Generator
) -> Draws:
    chains, draws, size = positions.shape
    batches = np.resize(positions, (-(-chains * draws // _BATCH), _BATCH, size))
    keys = new_keys(generator, *batches.shape[:2])
    parts = in_parallel(_complete.bind(problem, conditioned), batches, keys)

    def join(*leaves: np.ndarray) -> np.ndarray:
        return np.concatenate(leaves)[: chains * draws].reshape(chains, draws, *leaves[0].shape[1:])

    return Draws(*jax.tree.map(join, *parts))._replace(positions=positions)


@Program
def _complete(problem: Problem, conditioned: Array, positions: Array, keys: Array) -> Any:
    """This serves the prior too: it then ignores the positions, and its data weigh nothing."""

    def fragment() -> tuple[Array, Array, Array | None]:
        curves = problem.curves(problem.all_flavors)
        if not isinstance(curves, GaussianCurves):
            return curves, jnp.array(True), None
        weights = problem.weights_at(curves, problem.all_flavors)
        residual = standard_normal("residual", *curves.residual_shape)
        noise = standard_normal("noise", len(weights))
        is_process = isinstance(problem.prior, GaussianProcessPrior)
        parts = scatter(curves, weights, residual, noise) if is_process else None
        residual = conditioned_residual(curves, weights, problem.values, residual, noise)
        return curves.at(residual), curves.safe_share(residual) == 1, parts

    draw_normals = _in_bulk(fragment)

    def complete(position: Array, key: Array) -> Any:
        latents = constrain_fn(
            problem.curves,
            (problem.flavors,),
            {},
            problem.unravel(position),
            return_deterministic=isinstance(problem.prior, GaussianProcessPrior),
        )
        bulk_key, site_key = jax.random.split(key)
        normals = draw_normals(bulk_key)

        def value(site: dict[str, Any]) -> Array | None:
            if site["type"] != "sample" or site["is_observed"]:
                return None
            fresh = normals.get(site["name"])
            if fresh is None:
                fresh = site["fn"](**site["kwargs"])
            return jnp.where(conditioned, latents.get(site["name"], fresh), fresh)

        seeded = handlers.seed(fragment, site_key)
        xf, exact, parts = handlers.substitute(seeded, substitute_fn=value)()
        return xf, latents, exact, parts

    return jax.vmap(complete)(positions, as_key(keys))


def _in_bulk(fragment: Callable[[], Any]) -> Callable[[Array], dict[str, Array]]:
    """Draw all the standard normal sites at once: a generator for each takes seconds to compile."""

    def normal_sites() -> dict[str, Array]:
        sites = latent_sites(fragment).items()
        return {name: site["value"] for name, site in sites if STANDARD_NORMAL in site["infer"]}

    shapes = jax.eval_shape(normal_sites)
    zeros, unravel = ravel_pytree({name: np.zeros(site.shape) for name, site in shapes.items()})
    return lambda key: unravel(jax.random.normal(key, zeros.shape))
