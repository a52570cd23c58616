"""A Gaussian residual, against data with unit errors: integrate it out, and draw it back."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import cho_solve, solve_triangular

from bayes_pdf.priors.base import GaussianCurves, standard_normal


def marginal_misfit(curves: GaussianCurves, weights: Any, values: Any) -> tuple[Array, Array]:
    """χ² and the log determinant of the covariance, with the residual as part of it."""
    misses = values - jnp.tensordot(weights, curves.mean)
    if curves.covariance:
        return _misfit(misses, curves.covariance(weights))
    return _misfit(misses, _gram(_response(curves, weights)))


def conditioned_residual(
    curves: GaussianCurves, weights: Any, values: Any, residual: Array, noise: Array
) -> Array:
    """Turn standard normal draws of the residual and the noise into a posterior residual.

    This is Matheron's rule: move the draw by what it would need to explain the real data in place
    of its own.
    """
    response = _response(curves, weights)
    miss = values - jnp.tensordot(weights, curves.mean) - response @ residual.ravel() - noise
    return residual + _explaining(response, miss).reshape(residual.shape)


def scatter(curves: GaussianCurves, weights: Any, residual: Array, noise: Array) -> Array:
    """The two independent changes by which that draw leaves the posterior mean: [2, flavor, x].

    The first is the data's noise, carried into the curves. The second is what the data leave
    unexplained of the prior's draw.
    """
    response = _response(curves, weights)
    moves = _explaining(response, jnp.stack([noise, response @ residual.ravel()]))
    carried, explained = moves.reshape(2, *residual.shape)
    return jax.vmap(curves.shift)(jnp.stack([-carried, residual - explained]))


def pinned(curves: GaussianCurves, forms: Any) -> GaussianCurves:
    """Sample the part of the residual that moves forms[form, flavor, x], and leave the rest.

    The forms then do not depend on the residual, so a ratio over one of them is linear in it.
    """
    response = _response(curves, forms)
    gram = _gram(response)
    # A sum rule can fix a form, or a sum of them, and then there is nothing of it to sample.
    ridge = 1e-12 * (jnp.diag(gram) + jnp.tensordot(forms, curves.mean) ** 2)
    directions = solve_triangular(jnp.linalg.cholesky(gram + jnp.diag(ridge)), response, lower=True)
    sampled = standard_normal("denominators", len(forms)) @ directions
    offset = curves.shift(sampled.reshape(curves.residual_shape))

    def free(residual: Array) -> Array:
        return residual - (directions @ residual.ravel() @ directions).reshape(residual.shape)

    return GaussianCurves(
        mean=curves.mean + offset,
        shift=lambda residual: curves.shift(free(residual)),
        residual_shape=curves.residual_shape,
        safe_share=lambda r: curves.safe_share(free(r) + sampled.reshape(r.shape)),
        offset=offset,
    )


def _explaining(response: Array, misses: Array) -> Array:
    """The most probable residual behind misses[..., row]."""
    return cho_solve((_cholesky(_gram(response)), True), misses.T).T @ response


def _response(curves: GaussianCurves, weights: Any) -> Array:
    """How each row moves with each entry of the residual: [row, entry]."""
    transpose = jax.linear_transpose(curves.shift, jnp.zeros(curves.residual_shape))
    return jax.vmap(transpose)(weights)[0].reshape(len(weights), -1)


def _cholesky(covariance: Array) -> Array:
    return jnp.linalg.cholesky(jnp.eye(len(covariance)) + covariance, symmetrize_input=False)


@jax.custom_vjp
def _gram(response: Array) -> Array:
    return response @ response.T


# Its cotangent is symmetric, which spares one of two products.
_gram.defvjp(lambda response: (_gram(response), response), lambda saved, bar: (2 * bar @ saved,))


@jax.custom_vjp
def _misfit(misses: Array, covariance: Array) -> tuple[Array, Array]:
    return _misfit_forward(misses, covariance)[0]


def _misfit_forward(misses: Array, covariance: Array) -> tuple[Any, Any]:
    lower = _cholesky(covariance)
    inverse = cho_solve((lower, True), jnp.eye(len(lower)))
    solved = inverse @ misses
    return (misses @ solved, 2 * jnp.log(jnp.diag(lower)).sum()), (inverse, solved)


def _misfit_backward(saved: Any, cotangents: tuple[Array, Array]) -> tuple[Array, Array]:
    # In closed form, because differentiating through the factorisation costs several solves more.
    (inverse, solved), (chi2, log_det) = saved, cotangents
    return 2 * chi2 * solved, log_det * inverse - chi2 * jnp.outer(solved, solved)


_misfit.defvjp(_misfit_forward, _misfit_backward)
