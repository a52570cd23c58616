"""A comparison against x. Each function draws on the axes given, and leaves the legend to you."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from bayes_pdf.analysis.comparison.average import AVERAGE
from bayes_pdf.analysis.comparison.entries import ENSEMBLE
from bayes_pdf.analysis.comparison.tree import method_names, result_of, scores
from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats, X
from bayes_pdf.replicas.curves import band, curve
from bayes_pdf.report.reference import Reference, draw_reference
from bayes_pdf.report.style import Style, curve_label, literal, method_styles, x_axis

_MOST_FILLED = 3


def plot_methods(
    comparison: xr.DataTree,
    flavor: str,
    ax: Axes,
    *,
    methods: Sequence[str] | None = None,
    log_x: bool = False,
    lhapdf: Reference | None = None,
) -> Axes:
    """Each method's median, over the answer's 68% band. Named ``methods`` get their own bands."""
    framed, extent = x_axis(ax, log_x) <= X, [0.0]
    answer = comparison.attrs["answer"]
    # One wild median must not flatten the rest.
    most = 1.8 * abs(np.array(_edges(comparison, answer, flavor)))[:, framed].max()
    for name, style in chosen_styles(comparison, methods, with_average=True):
        lower, median, upper = _edges(comparison, name, flavor)
        ax.plot(X, median, lw=1.4, **_line(name, style))
        extent += [*median[framed].clip(-most, most)]
        if methods or name == answer:
            ax.fill_between(X, lower, upper, color=style.color, alpha=0.18, lw=0)
            extent += [*lower[framed], *upper[framed]]
    if lhapdf is not None:
        draw_reference(lhapdf, comparison, flavor, ax)
    ax.set(ylim=(1.08 * min(extent), 1.08 * max(extent) or None), ylabel=_label(comparison, flavor))
    return ax


def plot_ratios(
    comparison: xr.DataTree,
    flavor: str,
    ax: Axes,
    *,
    methods: Sequence[str] | None = None,
    reference: str | None = None,
    log_x: bool = False,
    lhapdf: Reference | None = None,
) -> Axes:
    """The edges of each 68% band over the median of ``reference``, by default the answer.

    If that curve changes sign, or is compatible with zero, differences are drawn instead.
    """
    reference = reference or comparison.attrs["answer"]
    framed = x_axis(ax, log_x) <= X
    low, base, high = _edges(comparison, reference, flavor)
    main = framed & (X < 0.7)
    is_ratio = np.ptp(np.sign(base[main])) == 0 and np.mean((low * high > 0)[main]) > 0.5
    offset: Any = 0.0 if is_ratio else base
    unit: Any = np.where(base * base[framed][0] > 0, base, np.nan) if is_ratio else 1.0
    reach, styles = [], dict(chosen_styles(comparison, methods, with_average=True))
    for name, style in styles.items():
        lower, _, upper = ((edge - offset) / unit for edge in _edges(comparison, name, flavor))
        reach.append(abs(np.array([lower, upper]))[:, framed].max())
        if name == reference:
            ax.fill_between(
                X, lower, upper, color=style.color, alpha=0.18, lw=0, label=literal(name)
            )
        else:
            ax.plot(X, lower, lw=1.1, **_line(name, style))
            ax.plot(X, upper, lw=1.1, **_line("", style))
            if len(styles) <= _MOST_FILLED:
                ax.fill_between(X, lower, upper, color=style.color, alpha=0.12, lw=0)
    if lhapdf is not None:
        draw_reference(lhapdf, comparison, flavor, ax, offset, unit)
    ax.axhline(float(is_ratio), color="0.3", lw=0.6)
    ax.set(
        ylim=(0, 2) if is_ratio else (-1.1 * max(reach), 1.1 * max(reach)),
        ylabel=f"{_label(comparison, flavor)} {'/' if is_ratio else '−'} {literal(reference)}",
    )
    return ax


def plot_information(
    comparison: xr.DataTree,
    flavor: str,
    ax: Axes,
    *,
    methods: Sequence[str] | None = None,
    log_x: bool = False,
) -> Axes:
    """The information that each method gains from the data, against x."""
    framed = (x_axis(ax, log_x) <= X) & (X < 0.9)
    scored, top = _scored(comparison, flavor), 1.0
    for name, style in chosen_styles(comparison, methods):
        own = scored.sel(prior=name)
        ax.plot(X, own["information"], lw=1.3, **_line(name, style))
        # Training can carry an ensemble far from where it started, which would flatten the rest.
        most = 4.0 if own["family"] == ENSEMBLE else np.inf
        top = max(top, min(own["information"].values[framed].max(), most))
    ax.set(ylim=(0, 1.08 * top), ylabel=f"bits gained on {_label(comparison, flavor)}")
    return ax


def plot_prior_share(
    comparison: xr.DataTree, flavor: str, ax: Axes, *, log_x: bool = False
) -> Axes:
    """The share of the variance that lies between priors, with each family counted equally."""
    x_axis(ax, log_x)
    share = 100 * _scored(comparison, flavor)["prior_share"].values
    ax.plot(X, share, color="k", lw=1.3)
    ax.fill_between(X, share, color="k", alpha=0.12, lw=0)
    ax.set(ylim=(0, 100), ylabel=f"{_label(comparison, flavor)}: % between priors")
    return ax


def chosen_styles(
    comparison: xr.DataTree, methods: Sequence[str] | None = None, *, with_average: bool = False
) -> Iterator[tuple[str, Style]]:
    """A method keeps its style whichever others are drawn."""
    names = method_names(comparison)
    styles = method_styles(names)
    names += [AVERAGE] * (with_average and AVERAGE in comparison.children)
    for name in [methods] if isinstance(methods, str) else methods or names:
        if name not in names:
            raise InputError(f"Cannot draw {name!r} here; choose from {', '.join(names)}.")
        yield name, styles[name]


def _line(name: str, style: Style) -> dict[str, Any]:
    return {"color": style.color, "ls": style.linestyle, "label": literal(name)}


def _edges(comparison: xr.DataTree, method: str, flavor: str) -> list[Floats]:
    """From all the draws where the comparison scored this curve, and else from those it kept."""
    scored = scores(comparison)
    if flavor in scored["curve"] and method in scored["prior"]:
        found = scored.sel(curve=flavor, prior=method)
    else:
        found = band(result_of(comparison, method), flavor)
    return [found[edge].values for edge in ("lower", "median", "upper")]


def _scored(comparison: xr.DataTree, flavor: str) -> xr.Dataset:
    scored, name = scores(comparison), _spelling(comparison, flavor)
    if name not in scored["curve"]:
        raise InputError(
            f"{flavor} was not scored; choose from {', '.join(scored['curve'].values)}."
        )
    return scored.sel(curve=name)


def _spelling(comparison: xr.DataTree, flavor: str) -> str:
    if flavor in scores(comparison)["curve"]:
        return flavor
    return str(curve(result_of(comparison), flavor, group="prior").name)


def _label(comparison: xr.DataTree, flavor: str) -> str:
    return curve_label(_spelling(comparison, flavor), comparison.attrs["polarization"])
