"""Gradient flow with a frozen kernel, for data that are not linear in f, such as ratios."""

from collections.abc import Callable

import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike
from scipy.integrate import solve_ivp

from bayes_pdf.errors import ConvergenceError, InputError
from bayes_pdf.ntk.flow import ReducedData, checked_kernel, checked_times
from bayes_pdf.physics.grid import Floats
from bayes_pdf.runtime.precision import float64
from bayes_pdf.runtime.progress import track

_MOST_EVALUATIONS = 100_000


def integrate_flow(
    kernel: ArrayLike,
    predict: Callable[[Array], Array],
    covariance: ArrayLike,
    f0: ArrayLike,
    values: ArrayLike,
    times: ArrayLike,
    *,
    tolerance: float = 1e-8,
    progress: bool = True,
) -> Floats:
    """f_t[time, replica, x] under df/dt = Θ (∂T/∂f)ᵀ C⁻¹ (Y − T(f)).

    ``predict`` is T: a function of one curve f[x] that JAX can differentiate. ``f0`` is
    [replica, x]; the kernel and the values may be shared or given for each replica. The rates of
    the flow span many decades, so the integrator is implicit and has the exact Jacobian.
    """
    kernel, times = checked_kernel(kernel), checked_times(times)
    f0, values = np.atleast_2d(np.asarray(f0, float)), np.atleast_1d(np.asarray(values, float))
    (count, points), rows = f0.shape, values.shape[-1]
    if np.isinf(times).any():
        raise InputError("A flow can be integrated only to finite times.")
    with float64():
        predicted = jax.eval_shape(predict, f0[0]).shape
    if (
        kernel.shape not in ((points, points), (count, points, points))
        or values.shape not in ((rows,), (count, rows))
        or (predicted, np.shape(covariance)) != ((rows,), (rows, rows))
    ):
        raise InputError(
            f"These shapes do not belong together: f0 {f0.shape}, kernel {kernel.shape}, values"
            f" {values.shape}, predictions {predicted}, covariance {np.shape(covariance)}."
        )
    whitening = ReducedData.create(np.eye(rows), np.asarray(covariance, float)).projection
    kernels = np.broadcast_to(kernel, (count, points, points))
    values = np.broadcast_to(values, (count, rows))

    def velocity(f: Array, kernel: Array, values: Array) -> Array:
        return -kernel @ jax.grad(lambda f: ((whitening @ (values - predict(f))) ** 2).sum() / 2)(f)

    functions = jax.jit(velocity), jax.jit(jax.jacfwd(velocity))
    ordered, order = np.unique(times, return_inverse=True)
    with float64():
        paths = [
            _integrate(*functions, (kernels[k], values[k]), f0[k], ordered, tolerance, k)
            for k in track(range(count), "Integrating the flow", progress)
        ]
    return np.stack(paths, axis=1)[order]


def _integrate(
    velocity: Callable[..., Array],
    jacobian: Callable[..., Array],
    arguments: tuple[Floats, Floats],
    f0: Floats,
    times: Floats,
    tolerance: float,
    replica: int,
) -> Floats:
    if not times[-1]:
        return f0[None]
    budget = iter(range(_MOST_EVALUATIONS))
    failure = (
        f"The flow of replica {replica} cannot be integrated past t = {{:.3g}}."
        " Does a prediction have a pole there, as a ratio has where its denominator vanishes?"
    )

    def checked(time: float, f: Floats) -> Floats:
        speed = np.asarray(velocity(f, *arguments))
        if next(budget, None) is None or not np.isfinite(speed).all():
            raise ConvergenceError(failure.format(time))
        return speed

    path = solve_ivp(
        checked,
        (0, times[-1]),
        f0,
        "LSODA",
        dense_output=True,
        jac=lambda _, f: np.asarray(jacobian(f, *arguments)),
        rtol=tolerance,
        atol=tolerance * (abs(f0).max() or 1),
    )
    if not path.success:
        raise ConvergenceError(failure.format(path.t[-1]))
    return path.sol(times).T
