"""How much the choice of method matters, in a few numbers for each curve."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from bayes_pdf.analysis.comparison.entries import ENSEMBLE
from bayes_pdf.analysis.comparison.scores import in_bulk
from bayes_pdf.replicas.curves import band


class Sensitivity(NamedTuple):
    """Over the bulk of one curve."""

    curve: str
    share: float
    """The mean share of the variance that lies between priors."""
    largest_share: float
    width_ratio: float
    """The median ratio of the widest 68% band to the narrowest."""
    shift: float
    """The largest root mean square gap between two means, in σ of the narrower band."""


def sensitivity(scores: xr.Dataset) -> list[Sensitivity]:
    """Among the methods with a density. Empty unless they come from two families or more."""
    priors = scores["prior"].values[scores["family"].values != ENSEMBLE]
    found = []
    for flavor in scores["curve"].values:
        own = scores.sel(curve=flavor, prior=priors, reference=priors)
        own = own.isel(x=own["bulk"].values > 0)
        share, widths = own["prior_share"].values, (own["upper"] - own["lower"]).values
        if np.isfinite(share).any():
            ratio = np.median(widths.max(axis=0) / widths.min(axis=0))
            shift = np.sqrt((own["shift"].values ** 2).mean(axis=-1)).max()
            found.append(Sensitivity(str(flavor), share.mean(), share.max(), ratio, shift))
    return found


def width_against(scores: xr.Dataset, answer: xr.DataTree) -> xr.DataArray:
    """[prior]: the median ratio of its 68% band to the answer's, over the bulk of every curve."""
    edges = xr.concat([band(answer, str(flavor)) for flavor in scores["curve"].values], "curve")
    ratios = (scores["upper"] - scores["lower"]) / (edges["upper"] - edges["lower"])
    return in_bulk(scores, ratios).median(("curve", "x"))
