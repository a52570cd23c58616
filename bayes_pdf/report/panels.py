"""Grids of small panels, and the bands drawn in them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_pdf.physics.grid import Floats

COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7")


def panels(
    rows: int, columns: int, *, size: tuple[float, float] = (2.7, 2.1), **sharing: Any
) -> tuple[Figure, np.ndarray]:
    figure = Figure((size[0] * columns + 0.4, size[1] * rows + 0.8), dpi=100, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def spread_band(ax: Axes, x: Floats, replicas: Floats, color: str, label: str = "") -> None:
    """The mean of replicas[replica, x] and one standard deviation (Eqs. 20 and 21)."""
    mean, spread = replicas.mean(axis=0), replicas.std(axis=0, ddof=min(1, len(replicas) - 1))
    ax.plot(x, mean, color=color, lw=1.2, label=label)
    ax.fill_between(x, mean - spread, mean + spread, color=color, alpha=0.3, lw=0)


def label_flavor(flavor: str) -> str:
    return f"{flavor[0]}^{{{flavor[1:]}}}"
