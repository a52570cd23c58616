"""Band plots."""

import re

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_pdf.analysis.reach import constrained_ranges, curves_of_interest
from bayes_pdf.physics.grid import X
from bayes_pdf.replicas.curves import band, curve
from bayes_pdf.report.summary import heading

_BLUE, _GREY = "#0072B2", "#6E6E6E"


def plot_band(result: xr.DataTree, flavor: str, ax: Axes, *, log_x: bool = False) -> Axes:
    """Draw one curve's median, 68% and 95% bands and prior, and where the data constrain it."""
    lowest = 1e-3 if log_x else 0.0
    inner, outer = band(result, flavor), band(result, flavor, level=0.95)
    prior = band(result, flavor, group="prior")
    ax.plot(X, inner["median"], color=_BLUE, lw=1.5, label="median")
    for edges, alpha, label in ((inner, 0.4, "68%"), (outer, 0.18, "95%")):
        ax.fill_between(
            X, edges["lower"], edges["upper"], color=_BLUE, alpha=alpha, lw=0, label=label
        )
    ax.plot(X, prior["lower"], color=_GREY, lw=0.9, ls="--", label="prior 68%")
    ax.plot(X, prior["upper"], color=_GREY, lw=0.9, ls="--")

    ends = np.array([lowest, *np.ravel(constrained_ranges(result, flavor)), 1.0]).reshape(-1, 2)
    for index, (start, stop) in enumerate(ends):
        label = "" if index else "mostly prior"
        ax.axvspan(
            start,
            stop,
            facecolor="#F3F3F3",
            edgecolor="#DADADA",
            hatch="//",
            lw=0,
            zorder=0,
            label=label,
        )

    # A sea grows without bound at small x, and would flatten the rest of the plot.
    framed = outer.sel(x=slice(lowest or 0.02, None))
    bottom, top = min(0, float(framed["lower"].min())), max(0, float(framed["upper"].max()))
    name = re.sub(r"([udsc])([+-])", r"\1^{\2}", str(curve(result, flavor).name))
    mark = {"helicity": r"\Delta ", "transversity": r"\delta "}.get(
        result.attrs["polarization"], ""
    )
    name = re.sub("[udscg]", lambda quark: mark + quark[0], name)
    ax.set(
        xscale="log" if log_x else "linear",
        xlim=(lowest, 1),
        ylim=(1.08 * bottom, 1.08 * top or None),
        xlabel="$x$",
        ylabel=f"$x\\,({name})$"
        if " + " in name or " - " in name or name[0] == "-"
        else f"$x\\,{name}(x)$",
    )
    return ax


def plot_bands(result: xr.DataTree, *, log_x: bool = False) -> Figure:
    """One panel for each valence curve and each measured combination."""
    flavors = curves_of_interest(result)
    columns = 2 if len(flavors) in (2, 4) else 3
    rows = -(-len(flavors) // columns)
    figure = Figure(figsize=(4.2 * columns, 3.0 * rows + 0.7), dpi=130, layout="constrained")
    for index, flavor in enumerate(flavors):
        ax = plot_band(result, flavor, figure.add_subplot(rows, columns, index + 1), log_x=log_x)
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    figure.suptitle(heading(result), fontsize="medium", parse_math=False)
    return figure
