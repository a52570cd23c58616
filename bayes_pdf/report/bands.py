"""Band plots."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_pdf.analysis.reach import constrained_ranges, curves_of_interest
from bayes_pdf.physics.grid import X
from bayes_pdf.replicas.curves import band, curve
from bayes_pdf.report.reference import Reference, checked_reference, draw_reference
from bayes_pdf.report.style import curve_label, method_styles, x_axis
from bayes_pdf.report.summary import heading

_GREY = "#6E6E6E"


def plot_band(
    result: xr.DataTree,
    flavor: str,
    ax: Axes,
    *,
    log_x: bool = False,
    lhapdf: Reference | None = None,
    color: str | None = None,
) -> Axes:
    """Draw one curve's median, 68% and 95% bands and prior, and where the data constrain it.

    The colour is by default the method's own. ``lhapdf`` is a set to draw over the band.
    """
    method = result.attrs["prior"].lower()
    color = color or method_styles([method])[method].color
    framed_from = x_axis(ax, log_x)
    inner, outer = band(result, flavor), band(result, flavor, level=0.95)
    prior = band(result, flavor, group="prior")
    ax.plot(X, inner["median"], color=color, lw=1.5, label="median")
    for edges, alpha, label in ((inner, 0.35, "68%"), (outer, 0.16, "95%")):
        ax.fill_between(
            X, edges["lower"], edges["upper"], color=color, alpha=alpha, lw=0, label=label
        )
    ax.plot(X, prior["lower"], color=_GREY, lw=0.9, ls="--", label="prior 68%")
    ax.plot(X, prior["upper"], color=_GREY, lw=0.9, ls="--")
    if lhapdf is not None:
        draw_reference(lhapdf, result, flavor, ax)

    ends = [ax.get_xlim()[0], *np.ravel(constrained_ranges(result, flavor)), 1.0]
    for index, (start, stop) in enumerate(np.reshape(ends, (-1, 2))):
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

    framed = outer.sel(x=slice(framed_from, None))
    bottom, top = min(0, float(framed["lower"].min())), max(0, float(framed["upper"].max()))
    ax.set(
        ylim=(1.08 * bottom, 1.08 * top or None),
        ylabel=curve_label(str(curve(result, flavor).name), result.attrs["polarization"]),
    )
    return ax


def plot_bands(
    result: xr.DataTree, *, log_x: bool = False, lhapdf: Reference | None = None
) -> Figure:
    """One panel for each valence curve and each measured combination."""
    if lhapdf is not None:
        conditions = (result.attrs[key] for key in ("hadron", "polarization", "scale"))
        lhapdf = checked_reference(lhapdf, *conditions)
    flavors = curves_of_interest(result)
    columns = 2 if len(flavors) in (2, 4) else 3
    rows = -(-len(flavors) // columns)
    figure = Figure(figsize=(4.2 * columns, 3.0 * rows + 0.7), dpi=130, layout="constrained")
    for index, flavor in enumerate(flavors):
        ax = figure.add_subplot(rows, columns, index + 1)
        plot_band(result, flavor, ax, log_x=log_x, lhapdf=lhapdf)
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
    )
    figure.suptitle(heading(result), fontsize="medium", parse_math=False)
    return figure
