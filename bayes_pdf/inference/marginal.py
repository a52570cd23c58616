"""A Gaussian residual, against data with unit errors: integrate it out, and draw it back."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import cho_solve

from bayes_pdf.priors.base import GaussianCurves


def marginal_misfit(curves: GaussianCurves, weights: Any, values: Any) -> tuple[Array, Array]:
    """χ² and the log determinant of the covariance, with the residual as part of it."""
    return _misfit(values - jnp.tensordot(weights, curves.mean), _response(curves, weights))


def conditioned_residual(
    curves: GaussianCurves, weights: Any, values: Any, residual: Array, noise: Array
) -> Array:
    """Turn standard normal draws of the residual and the noise into a posterior residual.

    This is Matheron's rule: move the draw by what it would need to explain the real data in place
    of its own.
    """
    response = _response(curves, weights)
    miss = values - jnp.tensordot(weights, curves.mean) - response @ residual.ravel() - noise
    return residual + (cho_solve((_cholesky(response), True), miss) @ response).reshape(
        residual.shape
    )


def _response(curves: GaussianCurves, weights: Any) -> Array:
    """How each row moves with each entry of the residual: [row, entry]."""
    transpose = jax.linear_transpose(curves.shift, jnp.zeros(curves.residual_shape))
    return jax.vmap(transpose)(weights)[0].reshape(len(weights), -1)


def _cholesky(response: Array) -> Array:
    covariance = jnp.eye(len(response)) + response @ response.T
    return jnp.linalg.cholesky(covariance, symmetrize_input=False)


@jax.custom_vjp
def _misfit(misses: Array, response: Array) -> tuple[Array, Array]:
    return _misfit_forward(misses, response)[0]


def _misfit_forward(misses: Array, response: Array) -> tuple[Any, Any]:
    lower = _cholesky(response)
    inverse = cho_solve((lower, True), jnp.eye(len(lower)))
    solved = inverse @ misses
    return (misses @ solved, 2 * jnp.log(jnp.diag(lower)).sum()), (inverse, solved, response)


def _misfit_backward(saved: Any, cotangents: tuple[Array, Array]) -> tuple[Array, Array]:
    # In closed form, because differentiating through the factorisation costs several solves more.
    (inverse, solved, response), (chi2, log_det) = saved, cotangents
    return 2 * chi2 * solved, 2 * (log_det * inverse - chi2 * jnp.outer(solved, solved)) @ response


_misfit.defvjp(_misfit_forward, _misfit_backward)
