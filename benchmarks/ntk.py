"""The figures in docs/ntk.md. It needs dis/bcdms_T3 and lhapdf under BAYES_PDF_TEST_DATA."""

import argparse
import resource
import time
from collections.abc import Callable

import numpy as np
from cases import (
    data_folder,
    print_table,
)
from scipy.linalg import expm

from bayes_pdf import ntk
from bayes_pdf.io.linear import read_linear_arrays
from bayes_pdf.physics.linear import LinearArrays

REPLICAS, EPOCHS, FROZEN_AT = 100, 50_000, 20_000


def bcdms() -> tuple[LinearArrays, np.ndarray]:
    """The table, and x·T₃ of NNPDF4.0 at its nodes."""
    folder = data_folder() / "dis" / "bcdms_T3"
    return read_linear_arrays(folder), np.load(folder / "f_bcdms.npy")


def timed[T](work: Callable[[], T]) -> tuple[T, np.ndarray]:
    """The result, with the CPU and wall seconds."""
    start = np.array([time.process_time(), time.perf_counter()])
    return work(), [time.process_time(), time.perf_counter()] - start


def numpy_loop(training: ntk.Training, replica: int, epochs: int = EPOCHS) -> np.ndarray:
    """One replica's training, in place and through the same reduced matrix. Returns its curve."""
    probed = training.matrix.any(axis=0)
    design, x = training.reduced.design[:, probed], training.x[probed, None]
    curvature = training.learning_rate * design.T @ design
    source = training.learning_rate * design.T @ training.reduced.projection
    source = source @ training.targets[replica, :, None]
    layers = [(w[replica].copy(), b[replica].copy()) for w, b in training.at(0)]
    (w1, b1), (w2, b2), (w3, b3) = layers
    for _ in range(epochs):
        h1 = np.tanh(x @ w1 + b1)
        h2 = np.tanh(h1 @ w2 + b2)
        d3 = curvature @ (h2 @ w3 + b3) - source
        d2 = d3 @ w3.T * (1 - h2 * h2)
        d1 = d2 @ w2.T * (1 - h1 * h1)
        for (weights, biases), entering, error in zip(
            layers, (x, h1, h2), (d1, d2, d3), strict=True
        ):
            weights -= entering.T @ error
            biases -= error.sum(axis=0)
    return training.network.values(layers, training.x)


def training() -> None:
    data, true = bcdms()
    trained, cost = timed(
        lambda: ntk.train(data, truth=true, learning_rate=1e-5, record=[100, FROZEN_AT])
    )
    epochs = np.linspace(0, EPOCHS, 100)
    _, analytic = timed(
        lambda: trained.flow(FROZEN_AT).evolve(trained.curves(0), trained.targets, 1e-5 * epochs)
    )
    _, with_statistics = timed(lambda: ntk.evolve(trained, FROZEN_AT, epochs))
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    curves, loop = timed(lambda: [numpy_loop(trained, replica) for replica in range(4)])
    costs = {
        "train, with compilation": cost,
        "NumPy loop, scaled from 4 replicas": loop * REPLICAS / len(curves),
        "analytic, 100 times": analytic,
        "the same with covariances, distances and χ²": with_statistics,
    }
    print_table("Seconds", {k: {"CPU": cpu, "wall": wall} for k, (cpu, wall) in costs.items()}, 2)
    # Later, the edge of stability amplifies rounding errors.
    gap = abs(numpy_loop(trained, 0, 100) - trained.curves(100)[0]).max()
    print(f"Peak memory {memory:.2f} GiB. After 100 epochs the loop's curve differs by {gap:.0e}.")

    inside = (data.x >= 0.07) & (data.x <= 0.75)
    flows = [(FROZEN_AT, "fresh"), (FROZEN_AT, "initial"), (FROZEN_AT, "trained"), (0, "initial")]
    rows = {}
    for frozen_at, start in flows:
        shift = ntk.evolve(trained, frozen_at, [EPOCHS], start=start)["shift"].values[0, inside]
        rows[f"kernel of {frozen_at}, {start} f₀"] = {
            "median": np.median(shift),
            "most": max(shift),
        }
    print_table("Shift of the mean for 0.07 ≤ x ≤ 0.75, σ", rows, 2)

    curvature = data.matrix.T @ np.linalg.solve(data.covariance, data.matrix)
    worst = max(
        abs(trained.flow(epoch).u(t) - expm(-t * trained.kernel(epoch) @ curvature)).max()
        for epoch in (0, FROZEN_AT)
        for t in (1e-5, 1e-3, 0.03, 0.5)
    )
    print(f"U(t) differs from SciPy's matrix exponential by at most {worst:.1e}.")


def widths() -> None:
    network = ntk.Network(inputs="x-log", c_w=1.5, c_b=0.1, parametrization="ntk")
    found = ntk.finite_width(network, np.geomspace(1e-3, 1, 12), (8, 32, 128, 512))
    rows = {
        str(width): {
            "one network's NTK": float(at["ntk_error"]),
            "two-point function": float(at["two_point_error"]),
            "n × four-point": width * float(at["four_point"].mean()),
        }
        for width in found["width"].values
        for at in [found.sel(width=width)]
    }
    print_table("Width", rows, 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {"training": training, "widths": widths}
    parser.add_argument("--only", choices=list(parts))
    arguments = parser.parse_args()
    for part in [arguments.only] if arguments.only else parts:
        parts[part]()
