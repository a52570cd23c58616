"""An ensemble of bare networks, f(x) = NN(x), trained on linear data of one curve."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bayes_pdf.errors import ConvergenceError, InputError
from bayes_pdf.ntk.descent import descend
from bayes_pdf.ntk.flow import FrozenFlow, ReducedData
from bayes_pdf.ntk.kernels import check_choice
from bayes_pdf.ntk.network import Network, Parameters, check_size
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.linear import LinearArrays, checked_arrays, linear_data
from bayes_pdf.physics.noise import Noise, conservative_noise
from bayes_pdf.replicas.closure import closure_data, data_replicas
from bayes_pdf.runtime.progress import stages

type Level = Literal["data", "L0", "L1", "L2"]

MAX_EPOCHS = 10_000_000

_RECORDS = 25


@dataclass(frozen=True, eq=False)
class Training:
    """The networks at each recorded epoch, and the data on which they were trained."""

    network: Network
    x: Floats
    matrix: Floats
    noise: Noise
    truth: Floats | None
    level: Level
    central: Floats
    """[row]"""
    targets: Floats
    """Y[replica, row]"""
    learning_rate: float
    seed: int
    parameters: Mapping[int, Parameters]

    @property
    def epochs(self) -> list[int]:
        return sorted(self.parameters)

    @cached_property
    def reduced(self) -> ReducedData:
        return ReducedData.create(self.matrix, self.noise.covariance)

    def curves(self, epoch: int, x: ArrayLike | None = None) -> Floats:
        """f[replica, x], at the data's nodes or at any x."""
        return self.network.values(self.at(epoch), self.x if x is None else x)

    def kernel(self, epoch: int, x: ArrayLike | None = None) -> Floats:
        """The empirical NTK, Θ[replica, x, x′]."""
        return self.network.tangent_kernel(self.at(epoch), self.x if x is None else x)

    def flow(self, frozen_at: int) -> FrozenFlow:
        """U and V of every replica, each with its own kernel as it is at that epoch."""
        responses = self.kernel(frozen_at) @ self.reduced.design.T
        return FrozenFlow.from_responses(responses, self.reduced)

    def chi2(self, f: Floats, values: Floats) -> Floats:
        """χ² per row of curves f[..., x]."""
        reachable = values @ self.reduced.projection.T
        beyond = ((values @ self._whitening.T) ** 2).sum(axis=-1) - (reachable**2).sum(axis=-1)
        misses = f @ self.reduced.design.T - reachable
        return ((misses**2).sum(axis=-1) + np.maximum(beyond, 0)) / len(self.central)

    def descend(self, start: Parameters, epochs: Iterable[int], progress: bool) -> list[Parameters]:
        """Train on from ``start``, evaluating the networks only where the matrix has weight."""
        probed = self.matrix.any(axis=0)
        design = self.reduced.design[:, probed]
        with stages(progress) as report:
            return descend(
                self.network,
                start,
                self.x[probed],
                design.T @ design,
                self.targets @ self.reduced.projection.T @ design,
                learning_rate=self.learning_rate,
                epochs=list(epochs),
                report=report,
            )

    @cached_property
    def _whitening(self) -> Floats:
        return self.noise.whitening()

    def coords(self, epochs: Iterable[float]) -> dict[str, Any]:
        """Labels for arrays over epochs, replicas and nodes."""
        return {"epoch": list(epochs), "replica": np.arange(len(self.targets)), "x": self.x}

    def at(self, epoch: int) -> Parameters:
        if epoch not in self.parameters:
            raise InputError(
                f"Epoch {epoch} was not recorded; these were: {', '.join(map(str, self.epochs))}."
                " Name it in record= when training."
            )
        return self.parameters[epoch]


def train(
    data: LinearArrays,
    *,
    network: Network = Network(),  # noqa: B008 (it is immutable)
    truth: ArrayLike | None = None,
    level: Level | None = None,
    replicas: int = 100,
    epochs: int = 50_000,
    learning_rate: float | None = None,
    record: Iterable[int] = (),
    seed: int = 0,
    progress: bool = True,
) -> Training:
    """Train one network for each replica, by full-batch gradient descent on ½χ².

    With ``truth``, the true curve at the nodes, this is a closure test at ``level`` L0, L1 or L2
    (the default). Level ``data`` takes replicas of the measured values. The networks are kept at
    the epochs in ``record`` and at some two dozen others, evenly spaced in their logarithm.

    The learning rate defaults to the edge of stability of the typical initial network.
    """
    data, truth = _checked_data(data, truth)
    level = level or ("data" if truth is None else "L2")
    check_choice("level", level, Level)
    kept = _recorded_epochs(epochs, record)
    _check_settings(replicas, learning_rate, seed)
    nodes = len(data.x)
    check_size(len(kept) * replicas * network.size(), "records × replicas × parameters")
    check_size(
        len(kept) * nodes * max(replicas * max(nodes, *network.hidden) / 5, 15 * nodes),
        "the kernels and covariances on these nodes",
    )

    # The floor on the correlations depends on neither the flavour nor the scale.
    rows = linear_data(
        data.matrix[:, :1], [0.5], data.values, data.covariance, flavor="g", scale=1.0
    )
    noise = conservative_noise(rows)
    for_data, for_networks = np.random.default_rng(seed).spawn(2)
    if level == "data":
        central, targets = data.values, data_replicas(data.values, noise, replicas, for_data)
    elif truth is None:
        raise InputError(f"A closure test at {level} needs the true curve.")
    else:
        central, targets = closure_data(level, data.matrix @ truth, noise, replicas, for_data)

    history = {0: network.initialize(for_networks, replicas)}
    learning_rate = learning_rate or _edge_of_stability(network, history[0], data, noise)
    training = Training(
        network, data.x, data.matrix, noise, truth, level, central, targets, learning_rate, seed,
        history,
    )  # fmt: skip
    history.update(zip(kept, training.descend(history[0], kept, progress), strict=True))
    _check_descent(training)
    return training


def _checked_data(
    data: LinearArrays, truth: ArrayLike | None
) -> tuple[LinearArrays, Floats | None]:
    if not isinstance(data, tuple) or len(data) != len(LinearArrays._fields):
        raise InputError(
            f"Expected (matrix, x, values, covariance), received a {type(data).__name__}."
        )
    matrix, x, values, covariance = checked_arrays(*data, name="The data")
    if matrix.size != len(values) * len(x):
        raise InputError(f"The study is of one curve, and the matrix acts on {matrix.shape[1]}.")
    if truth is not None:
        truth = np.asarray(truth)
        if truth.shape != x.shape or truth.dtype.kind not in "fiu" or not np.isfinite(truth).all():
            raise InputError(
                f"Expected the true curve as {len(x)} finite numbers, one for each node;"
                f" received shape {truth.shape}."
            )
    if not x.all():
        raise InputError("The networks are defined for x above 0. Drop the node at x = 0.")
    return LinearArrays(matrix.reshape(len(values), -1), x, values, covariance), truth


def _recorded_epochs(epochs: int, record: Iterable[int]) -> list[int]:
    if not (isinstance(epochs, int | np.integer) and 1 <= epochs <= MAX_EPOCHS):
        raise InputError(f"Expected 1 to {MAX_EPOCHS:,} epochs, received {epochs}.")
    wanted = list(record)
    if outside := [epoch for epoch in wanted if not 0 <= epoch <= epochs or epoch % 1]:
        raise InputError(f"The training has epochs 0 to {epochs}, and no epoch {outside[0]}.")
    spaced = [float(f"{epoch:.1e}") for epoch in np.geomspace(1, epochs, _RECORDS)[:-1]]
    return sorted({0, int(epochs), *(min(int(epoch), epochs) for epoch in spaced + wanted)})


def _check_settings(replicas: int, learning_rate: float | None, seed: int) -> None:
    if replicas < 2:
        raise InputError(f"An ensemble needs at least 2 replicas, not {replicas}.")
    if learning_rate is not None and not 0 < learning_rate < np.inf:
        raise InputError(f"The learning rate must be above zero, not {learning_rate:g}.")
    if not 0 <= seed < 2**63:
        raise InputError(f"The seed must be a whole number from 0 to 2^63 - 1, not {seed!r}.")


def _edge_of_stability(
    network: Network, parameters: Parameters, data: LinearArrays, noise: Noise
) -> float:
    """About 2 / h_max, cut to one digit. A replica somewhat past that edge settles back onto it."""
    kernels = network.tangent_kernel(parameters, data.x)
    edge = 2.2 / np.median(FrozenFlow.create(kernels, data.matrix, noise.covariance).rates[:, -1])
    digits, _, exponent = f"{edge:e}".partition("e")
    return float(f"{digits[0]}e{exponent}")


def _check_descent(training: Training) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        first, last = (
            training.chi2(training.curves(epoch), training.targets)
            for epoch in (0, training.epochs[-1])
        )
    # At the edge of stability a few replicas are always in a passing spike.
    allowed = first if np.median(last) > np.median(first) else 100 * first.max()
    if diverged := np.count_nonzero(~(last <= allowed)):
        stable = min(2 / training.flow(0).rates.max(), training.learning_rate / 2)
        raise ConvergenceError(
            f"Gradient descent diverged for {diverged} of {len(last)} replicas at the learning"
            f" rate {training.learning_rate:g}. Try {stable:.1g}."
        )
