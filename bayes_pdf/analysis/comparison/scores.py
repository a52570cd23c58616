"""Every number of a comparison, computed from all the draws of each method.

The methods run along the dimension ``prior``, because xarray keeps the word method for itself.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from bayes_pdf.analysis.comparison.average import votes
from bayes_pdf.analysis.comparison.entries import Entry
from bayes_pdf.analysis.comparison.information import information_gain
from bayes_pdf.analysis.predictions import next_moments
from bayes_pdf.analysis.reach import curves_of_interest
from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats, X
from bayes_pdf.replicas.curves import curve, moment
from bayes_pdf.replicas.distances import ensemble_distance, mean_shift
from bayes_pdf.replicas.rows import chi2_per_row, pulls, recorded_data
from bayes_pdf.replicas.tree import stored

_BULK_RANGE, _BULK_HEIGHT = (0.01, 0.9), 0.1
_QUANTILES = {"lower": 0.16, "median": 0.5, "upper": 0.84}


def scores_of(entries: Sequence[Entry], weights: Floats, answer: xr.DataTree) -> xr.Dataset:
    """``answer`` is the result that the report leads with. It picks the curves and their bulk."""
    shown = [f for f in curves_of_interest(answer) if all(_has(e.result, f) for e in entries)]
    return xr.merge(
        [_of_methods(entries, weights), _of_moments(entries), _of_curves(entries, shown, answer)],
        compat="no_conflicts",
        join="exact",
    )


def in_bulk(scores: xr.Dataset, values: xr.DataArray) -> xr.DataArray:
    """Mask the x where a curve is negligible, or beyond what moments can reach."""
    return values.where(scores["bulk"] > 0)


def distances(scores: xr.Dataset) -> xr.DataArray:
    """[reference, prior]: the root mean square of ``shift`` over the bulk of every curve."""
    return np.sqrt(in_bulk(scores, scores["shift"] ** 2).mean(("curve", "x")))


def _of_methods(entries: Sequence[Entry], weights: Floats) -> xr.Dataset:
    def each(value: Callable[[Entry], Any], *dims: str) -> tuple[tuple[str, ...], np.ndarray]:
        return ("prior", *dims), np.array([value(entry) for entry in entries])

    variables = {
        "family": each(lambda e: e.family),
        "remark": each(lambda e: e.remark),
        "seconds": each(lambda e: e.seconds),
        "log_evidence": each(lambda e: e.log_evidence),
        "log_evidence_error": each(lambda e: e.log_evidence_error),
        "weight": (("prior",), weights),
        "chi2_per_row": each(lambda e: chi2_per_row(e.result)),
        "fitted": each(lambda e: stored(e.result, "posterior/prediction").mean((0, 1)), "row"),
        "fitted_error": each(lambda e: stored(e.result, "posterior/prediction").std((0, 1)), "row"),
        "pull": each(lambda e: pulls(e.result), "row"),
        "loo_log_density": each(lambda e: e.left_out.log_density, "row"),
        "loo_mean": each(lambda e: e.left_out.mean, "row"),
        "loo_spread": each(lambda e: e.left_out.spread, "row"),
        "loo_pull": each(
            lambda e: (e.left_out.values - e.left_out.mean) / e.left_out.spread, "row"
        ),
        "loo_how": each(lambda e: e.left_out.how.astype(str), "row"),
        "pareto_k": each(lambda e: e.left_out.pareto_k, "row"),
    }
    rows = stored(entries[0].result, "observed_data/row")
    return xr.Dataset(variables, {"prior": [entry.name for entry in entries], "row": rows})


def _of_moments(entries: Sequence[Entry]) -> xr.Dataset:
    held = (set(stored(entry.result, "posterior/flavor")) for entry in entries)
    following = next_moments(recorded_data(entries[0].result), list(set.intersection(*held)))
    found = np.empty((len(entries), len(following), 2))
    for entry, own in zip(entries, found, strict=True):
        for index, wanted in enumerate(following):
            draws = moment(entry.result, wanted.flavor, wanted.power).values
            own[index] = draws.mean(), draws.std()
    dims = "prior", "moment"
    return xr.Dataset(
        {
            "predicted": (dims, found[..., 0]),
            "predicted_error": (dims, found[..., 1]),
            "moment_flavor": ("moment", np.array([m.flavor for m in following], str)),
            "moment_power": ("moment", np.array([m.power for m in following], int)),
        },
        {"moment": np.array(list(map(str, following)), str)},
    )


def _of_curves(entries: Sequence[Entry], shown: list[str], answer: xr.DataTree) -> xr.Dataset:
    weights = votes([entry.family for entry in entries])
    has_priors = len({entry.family for entry, w in zip(entries, weights, strict=True) if w}) > 1
    names = [entry.name for entry in entries]

    def of_curve(flavor: str) -> xr.Dataset:
        draws = [_draws(entry.result, flavor) for entry in entries]
        priors = [_draws(entry.result, flavor, "prior") for entry in entries]
        edges = np.stack([np.quantile(own, list(_QUANTILES.values()), axis=0) for own in draws], 1)
        means, variances = (np.array([f(own, axis=0) for own in draws]) for f in (np.mean, np.var))
        between = weights @ (means - weights @ means) ** 2
        share = between / np.maximum(between + weights @ variances, 1e-300)
        height = np.median(abs(_draws(answer, flavor)), axis=0)
        height[(_BULK_RANGE[0] > X) | (_BULK_RANGE[1] < X)] = 0
        by_method, by_pair = ("prior", "x"), ("reference", "prior", "x")
        return xr.Dataset(
            {
                **{name: (by_method, edge) for name, edge in zip(_QUANTILES, edges, strict=True)},
                "information": (by_method, list(map(information_gain, draws, priors))),
                "shift": (by_pair, [[mean_shift(own, base) for own in draws] for base in draws]),
                "distance": (by_pair, [[ensemble_distance(a, b) for a in draws] for b in draws]),
                "prior_share": ("x", share if has_priors else np.full(len(X), np.nan)),
                "bulk": ("x", (height > _BULK_HEIGHT * height.max()).astype(np.int8)),
            },
            {"prior": names, "reference": names, "x": X, "curve": flavor},
        )

    return xr.concat([of_curve(flavor) for flavor in shown], "curve")


def _draws(result: xr.DataTree, flavor: str, group: str = "posterior") -> Floats:
    return curve(result, flavor, group=group).values.reshape(-1, len(X))


def _has(result: xr.DataTree, flavor: str) -> bool:
    try:
        curve(result, flavor, group="prior")
    except InputError:
        return False
    return True
