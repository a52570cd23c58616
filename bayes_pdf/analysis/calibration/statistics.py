"""A campaign's scores. Simulations are independent, so their scatter gives each sampling error."""

import numpy as np
import xarray as xr

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats
from bayes_pdf.replicas.scores import uniformity

NOMINAL = {"coverage_68": 0.68, "coverage_95": 0.95}

_BULK = 0.1


def headline_level(campaign: xr.DataTree) -> str:
    """L1 where it was run, since that is what a real experiment does."""
    return "L1" if "L1" in campaign.children else next(iter(campaign.children))


def simulations_at(campaign: xr.DataTree, level: str | None = None) -> xr.Dataset:
    level = level or headline_level(campaign)
    if level not in campaign.children:
        raise InputError(f"This campaign has no {level}; it has {', '.join(campaign.children)}.")
    return campaign.children[level].to_dataset()


def finished(simulations: xr.Dataset) -> xr.Dataset:
    return simulations.isel(simulation=simulations["failure"].values == "")


def bulk_size(simulations: xr.Dataset) -> xr.DataArray:
    """The typical |x·q|, where it is above a tenth of its peak, and NaN elsewhere.

    Choosing or weighting points by each simulation's own truth would make a right band look wrong.
    """
    typical = abs(simulations["truth"].astype(float)).median("simulation")
    return typical.where(typical > _BULK * typical.max("x"))


def pointwise(simulations: xr.Dataset) -> xr.Dataset:
    """Scores [simulation, flavor, x] in the bulk. A failed fit covers nothing and has no width."""
    size, truth = bulk_size(simulations), simulations["truth"]
    low95, low68, _, high68, high95 = (
        edge.drop_vars("probability") for edge in simulations["band"].transpose("probability", ...)
    )
    return xr.Dataset(
        {
            "coverage_68": ((low68 <= truth) & (truth <= high68)).where(size.notnull()),
            "coverage_95": ((low95 <= truth) & (truth <= high95)).where(size.notnull()),
            "half_width": (high68 - low68) / 2 / size,
            "crps": simulations["crps"] / size,
        }
    )


def mean_and_error(values: Floats) -> tuple[float, float]:
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return float(values[0]) if len(values) else np.nan, np.nan
    return float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values)))


def calibration_scores(
    campaign: xr.DataTree, level: str | None = None, flavor: str | None = None
) -> dict[str, tuple[float, float]]:
    """Each score with its sampling error, pooled over the bulk of every curve or of one.

    ``half_width`` (of the 68% band) and ``crps`` are shares of the typical truth.
    ``bias_over_variance`` is that of the rows, and so is given only for all curves together.
    """
    simulations = simulations_at(campaign, level)
    if flavor is not None:
        if flavor not in (known := list(simulations["flavor"].values)):
            raise InputError(f"This campaign scored no {flavor}; it has {', '.join(known)}.")
        simulations = simulations.sel(flavor=[flavor])
    pooled = pointwise(simulations).mean(["flavor", "x"])
    scores = {str(name): mean_and_error(values.values) for name, values in pooled.items()}
    if flavor is None:
        bias, variance = simulations["bias"].values, simulations["variance"].values
        mean_variance = mean_and_error(variance)[0] or np.nan
        ratio = mean_and_error(bias)[0] / mean_variance
        scores["bias_over_variance"] = (
            ratio,
            mean_and_error(bias - ratio * variance)[1] / mean_variance,
        )
    return scores


def rank_chances(simulations: xr.Dataset) -> dict[str, float]:
    """For each quantity, worst first: the chance of ranks so uneven among that many quantities.

    A failed fit has no rank. Failure depends on the data alone, so the other ranks stay uniform.
    """
    ranks = finished(simulations)["rank"]
    if not ranks.size:
        return {}
    names = map(str, ranks["quantity"].values)
    chances = sorted(zip(map(uniformity, ranks.values.T), names, strict=True))
    return {name: min(1.0, len(chances) * chance) for chance, name in chances}
