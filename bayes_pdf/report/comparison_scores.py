"""A comparison by row, by moment and by method, each on the axes given."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from bayes_pdf.analysis.comparison.scores import distances
from bayes_pdf.analysis.comparison.tree import result_of, scores
from bayes_pdf.physics.measurements import LONGEST_LISTED
from bayes_pdf.replicas.tree import stored
from bayes_pdf.report.comparison_curves import chosen_styles
from bayes_pdf.report.style import literal, moment_math


def plot_pulls(
    comparison: xr.DataTree,
    ax: Axes,
    *,
    methods: Sequence[str] | None = None,
    left_out: bool = False,
) -> Axes:
    """Each row's pull. With ``left_out``, against its prediction from the other rows alone."""
    pulls = scores(comparison)["loo_pull" if left_out else "pull"]
    rows, styles = pulls["row"].values, dict(chosen_styles(comparison, methods))
    is_short = len(rows) <= LONGEST_LISTED
    for level in (1, 2):
        ax.axhspan(-level, level, color="0.5", alpha=0.1, lw=0)
    ax.axhline(0, color="0.3", lw=0.6)
    for offset, (name, style) in zip(_offsets(len(styles)), styles.items(), strict=True):
        ax.plot(
            rows + offset,
            pulls.sel(prior=name),
            style.marker,
            color=style.color,
            ms=5 if is_short else 1.5,
            label=literal(name),
        )
    if is_short:
        readings = stored(result_of(comparison), "constant_data/observable")
        spin = comparison.attrs["polarization"]
        labels = [moment_math(str(r), spin) or f"row {k}" for k, r in enumerate(readings, 1)]
        ax.set_xticks(rows, labels, rotation=60 * (len(rows) > 5))
    else:
        ax.set_xlabel("row")
    reach = max(3, 1.1 * float(abs(pulls).fillna(0).max()))
    name = "pull when left out" if left_out else "(measured − fitted) / error"
    ax.set(xlim=(0.5, len(rows) + 0.5), ylim=(-reach, reach), ylabel=name)
    return ax


def plot_predictions(
    comparison: xr.DataTree, ax: Axes, *, methods: Sequence[str] | None = None
) -> Axes:
    """The unmeasured moments, with 1σ errors, in units of the first method's prediction."""
    scored, styles = scores(comparison), dict(chosen_styles(comparison, methods))
    places, first = np.arange(scored.sizes["moment"]), next(iter(styles))
    zero, unit = (scored[key].sel(prior=first).values for key in ("predicted", "predicted_error"))
    ax.axhline(0, color="0.3", lw=0.6)
    for offset, (name, style) in zip(_offsets(len(styles)), styles.items(), strict=True):
        own = scored.sel(prior=name)
        ax.errorbar(
            places + offset,
            (own["predicted"].values - zero) / unit,
            own["predicted_error"].values / unit,
            fmt=style.marker,
            color=style.color,
            ms=4,
            lw=1.1,
            label=literal(name),
        )
    spin = comparison.attrs["polarization"]
    ax.set_xticks(places, [moment_math(str(m), spin) or "" for m in scored["moment"].values])
    ax.set_ylabel(f"shift from {literal(first)}, in its σ")
    return ax


def plot_evidence(comparison: xr.DataTree, ax: Axes) -> Axes:
    """Each method's log evidence, less the best."""
    scored = scores(comparison).dropna("prior", subset=["log_evidence"])
    styles = dict(chosen_styles(comparison))
    gaps = scored["log_evidence"].values - max(scored["log_evidence"].values, default=0)
    names = list(map(str, scored["prior"].values))
    for place, (name, error) in enumerate(zip(names, scored["log_evidence_error"], strict=True)):
        color, marker, _ = styles[name]
        ax.barh(place, gaps[place], 0.5, color=color, alpha=0.3)
        ax.errorbar(gaps[place], place, xerr=float(error), fmt=marker, color=color)
    ax.set_yticks(range(len(names)), list(map(literal, names)))
    ax.axvline(0, color="0.3", lw=0.6)
    ax.use_sticky_edges = False
    ax.invert_yaxis()
    ax.set_xlabel("log evidence, less the best")
    return ax


def plot_distances(comparison: xr.DataTree, ax: Axes) -> Axes:
    """How far each column's mean lies from each row's, in standard deviations of the row."""
    found = distances(scores(comparison))
    names, top = list(map(literal, found["prior"].values)), max(2.0, float(found.max()))
    ax.pcolormesh(*[np.arange(len(names))] * 2, found.values, cmap="Blues", vmin=0, vmax=top)
    for (row, column), value in np.ndenumerate(found.values):
        if row != column:
            color = "w" if value > 0.6 * top else "k"
            ax.text(
                column, row, f"{value:.1f}", ha="center", va="center", color=color, size="small"
            )
    ax.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(names)), names)
    ax.invert_yaxis()
    return ax


def _offsets(count: int) -> np.ndarray:
    return (np.arange(count) - (count - 1) / 2) * 0.7 / max(count, 4)
