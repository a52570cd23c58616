"""The short text that follows a fit."""

import json
from collections.abc import Iterator, Sequence

import xarray as xr

from bayes_pdf.analysis.predictions import next_moments
from bayes_pdf.analysis.reach import constrained_ranges, curves_of_interest
from bayes_pdf.physics.measurements import Measurements, with_error
from bayes_pdf.replicas.curves import moment
from bayes_pdf.replicas.rows import pulls, recorded_data
from bayes_pdf.replicas.tree import stored

_NOTABLE_TENSION = 3.0


def summary(result: xr.DataTree) -> str:
    """How each row was read and fitted, what is predicted, and how far to trust the band."""
    data = recorded_data(result)
    sections = (
        [heading(result)],
        _rows(result, data),
        _predictions(result, data),
        _reach(result),
        [*_diagnostics(result), *(f"Note: {note}" for note in json.loads(result.attrs["notes"]))],
    )
    # A label from a user's file must not be able to steer their terminal.
    text = "\n\n".join("\n".join(section) for section in map(list, sections) if section)
    return "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)


def heading(result: xr.DataTree) -> str:
    run = result.attrs
    return (
        f"{run['polarization'].capitalize()} {run['hadron']} at {run['scale']:g} GeV"
        f" ({run['scheme']}); prior {run['prior']}, method {run['method']}, seed {run['seed']}"
    )


def _rows(result: xr.DataTree, data: Measurements) -> list[str]:
    fitted = stored(result, "posterior/prediction")
    cells = [
        (
            row.origin.rpartition(" ")[2] or str(index + 1),
            str(row.observable),
            with_error(row.value, row.error),
            with_error(fitted[..., index].mean(), fitted[..., index].std()),
            f"{pull:+.1f}",
            " ".join(row.label.split()),
        )
        for index, (row, pull) in enumerate(zip(data.rows, pulls(result), strict=True))
    ]
    source = "source" if any(row.label for row in data.rows) else ""
    return _table([("row", "read as", "measured", "fitted", "pull", source), *cells])


def _predictions(result: xr.DataTree, data: Measurements) -> Iterator[str]:
    cells = []
    for following in next_moments(data):
        draws = moment(result, following.flavor, following.power).values
        cells.append((str(following), with_error(draws.mean(), draws.std())))
    if cells:
        yield "Predicted next moments"
        yield from _table(cells)


def _reach(result: xr.DataTree) -> Iterator[str]:
    shown = curves_of_interest(result)
    cells = [
        (
            flavor,
            " and ".join(
                f"{low:.2g} < x < {high:.2g}" for low, high in constrained_ranges(result, flavor)
            )
            or "nowhere",
        )
        for flavor in shown
    ]
    if untouched := [f for f in stored(result, "posterior/flavor") if f not in shown]:
        cells.append((", ".join(untouched), "nowhere (not measured)"))
    yield "The data constrain these x ranges; elsewhere the band is mostly or only the prior"
    yield from _table(cells)


def _diagnostics(result: xr.DataTree) -> Iterator[str]:
    found, sizes = json.loads(result.attrs["diagnostics"]), result["posterior"].sizes
    count = sizes["chain"] * sizes["draw"]
    if "rhat" in found:
        yield (
            f"Converged: on the curves R-hat <= {found['rhat']:.4f} and bulk ESS >="
            f" {found['ess']:.0f}; {found['divergences']} divergences; {count} draws."
        )
    elif "pareto_k" in found:
        yield (
            f"Converged: Pareto k {found['pareto_k']:.2f}, importance ESS {found['ess']:.0f};"
            f" {count} draws, reweighted to the exact posterior."
        )
    else:
        yield f"{count} replicas."
    if "tension" in found:
        yield f"Tension among the rows and with the prior: {found['tension']:.1f} sigma."
        if found["tension"] > _NOTABLE_TENSION:
            yield "Warning: that is high. Check the rows, and compare priors, before you publish."
    if share := found["unphysical_share"]:
        yield f"Warning: {share:.1%} of the draws have q+ below |q-|, or quark momentum above 1."


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
