"""A replica set's correlations and chains, each on the axes given."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayes_pdf.physics.grid import X, moment_weights
from bayes_pdf.replicas.correlations import correlation
from bayes_pdf.replicas.curves import curve
from bayes_pdf.replicas.tree import stored
from bayes_pdf.report.style import curve_label, flavor_math, x_axis


def plot_correlation_map(
    result: xr.DataTree, flavor: str, ax: Axes, *, of: str | None = None, log_x: bool = False
) -> Axes:
    """The correlation of a curve at each x with each moment of ``of``, by default of itself."""
    draws, other = curve(result, flavor), curve(result, of or flavor)
    powers = stored(result, "posterior/power")
    weights = xr.DataArray(moment_weights(powers[:, None]), {"power": powers, "x": X})
    found = correlation(other.dot(weights), draws.sel(x=slice(8e-4, 0.99)))["correlation"]
    mesh = ax.pcolormesh(
        found["x"], powers, found.values, cmap="RdBu_r", vmin=-1, vmax=1, rasterized=True
    )
    x_axis(ax, log_x)
    spin = result.attrs["polarization"]
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_ylabel(rf"$n$ of $\langle x^n \rangle_{{{flavor_math(str(other.name), spin)}}}$")
    ax.figure.colorbar(mesh, ax=ax, label=f"correlation with {curve_label(str(draws.name), spin)}")
    return ax


def plot_ranks(result: xr.DataTree, flavor: str, ax: Axes, *, x: float = 0.3) -> Axes:
    """Each chain's cumulative ranks of x·q at one x, less the uniform. Mixed chains stay near 0."""
    draws = curve(result, flavor, [x])
    values = draws.values[..., 0]
    ranks = (values.ravel().argsort().argsort().reshape(values.shape) + 0.5) / values.size
    levels = np.linspace(0, 1, 51)
    for index, chain in enumerate(np.sort(ranks)):
        ax.plot(levels, np.searchsorted(chain, levels) / len(chain) - levels, lw=1, c=f"C{index}")
    spread = 1.96 * np.sqrt(levels * (1 - levels) / values.shape[1] * (1 - 1 / len(values)))
    ax.fill_between(levels, -spread, spread, color="0.5", alpha=0.15, lw=0)
    name = curve_label(str(draws.name), result.attrs["polarization"])
    ax.set(xlim=(0, 1), xlabel=f"rank of {name} at $x = {x:g}$", ylabel="chain − uniform")
    return ax
