"""The ensemble evolved with its kernels frozen, against the one that was trained."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import xarray as xr

from bayes_pdf.errors import InputError
from bayes_pdf.ntk.flow import checked_times
from bayes_pdf.ntk.kernels import check_choice
from bayes_pdf.ntk.network import Parameters, check_size
from bayes_pdf.ntk.training import Training
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.noise import Noise
from bayes_pdf.replicas.closure import bias_and_variance
from bayes_pdf.replicas.distances import ensemble_distance, mean_shift

type Start = Literal["fresh", "initial", "trained"]

_CURVES, _PAIRS = ("epoch", "replica", "x"), ("epoch", "x", "other_x")


def trained_ensemble(training: Training) -> xr.Dataset:
    """The networks' own curves at the recorded epochs, and how well they fit."""
    f = np.stack([training.curves(epoch) for epoch in training.epochs])
    return xr.Dataset(
        {"f": (_CURVES, f), **_quality(training, f)}, training.coords(training.epochs)
    )


def evolve(
    training: Training,
    frozen_at: int,
    epochs: Iterable[float] | None = None,
    *,
    start: Start = "fresh",
) -> xr.Dataset:
    """f_t = U(t) f₀ + V(t) Y, with each replica's kernel frozen at the epoch ``frozen_at``.

    f₀ is a ``fresh`` draw of the prior, each network's own ``initial`` curve, or its ``trained``
    curve at ``frozen_at``, from which the epochs then count on. They default to the recorded ones,
    and may be infinite. Distances are from the trained ensemble at its last epoch.
    """
    origin, parameters = starting_point(training, frozen_at, start)
    if epochs is None:
        epochs = [epoch for epoch in training.epochs if epoch >= origin]
    epochs = list(epochs)
    times = elapsed(training, origin, epochs)
    nodes = len(training.x)
    per_epoch = len(training.targets) * 5 * nodes + 3 * nodes**2
    check_size(len(times) * per_epoch, "epochs × curves and covariances")

    f0 = training.network.values(parameters, training.x)
    u_part, v_part = training.flow(frozen_at).parts(f0, training.targets, times)
    f, last = u_part + v_part, training.curves(training.epochs[-1])
    cross = _covariance(u_part, v_part)
    variables = {
        "f": (_CURVES, f),
        "u_part": (_CURVES, u_part),
        "v_part": (_CURVES, v_part),
        "c_00": (_PAIRS, _covariance(u_part, u_part)),
        "c_0y": (_PAIRS, cross + cross.mT),
        "c_yy": (_PAIRS, _covariance(v_part, v_part)),
        "distance": (("epoch", "x"), [ensemble_distance(now, last) for now in f]),
        "shift": (("epoch", "x"), [mean_shift(now, last) for now in f]),
        **_quality(training, f),
    }
    coords = training.coords(epochs) | {"other_x": training.x}
    return xr.Dataset(variables, coords, {"frozen_at": frozen_at, "start": start})


def starting_point(training: Training, frozen_at: int, start: Start) -> tuple[int, Parameters]:
    """The epoch at which the flow begins, and the networks that give f₀."""
    check_choice("start", start, Start)
    if start == "fresh":
        generator = np.random.default_rng(training.seed)  # training uses only its children
        return 0, training.network.initialize(generator, len(training.targets))
    origin = frozen_at if start == "trained" else 0
    return origin, training.at(origin)


def elapsed(training: Training, origin: int, epochs: Iterable[float]) -> Floats:
    """The flow's time t at these epochs."""
    steps = np.array(list(epochs), float) - origin
    if (steps < 0).any():
        raise InputError(f"This flow begins at epoch {origin}, and cannot run backwards.")
    return checked_times(steps * training.learning_rate)


def _covariance(first: Floats, second: Floats) -> Floats:
    first, second = (part - part.mean(axis=1, keepdims=True) for part in (first, second))
    return first.mT @ second / (first.shape[1] - 1)


def _quality(training: Training, f: Floats) -> dict[str, Any]:
    """χ² per row of each replica and of the mean; bias only where the truth is known."""
    design = training.reduced.design
    exact = np.zeros(len(design)) if training.truth is None else design @ training.truth
    # The few reduced rows give the same χ². Their variance makes the average one over all rows.
    noise = Noise(np.eye(len(design)) * len(training.central) / len(design), ())
    bias, variance = bias_and_variance(f @ design.T, exact, noise)
    return {
        "chi2": (("epoch", "replica"), training.chi2(f, training.targets)),
        "chi2_of_mean": ("epoch", training.chi2(f.mean(axis=1), training.central)),
        "variance": ("epoch", variance),
        **({} if training.truth is None else {"bias": ("epoch", bias)}),
    }
