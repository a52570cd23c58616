"""The model average: one replica set from all the methods that have an evidence."""

import json
from collections import Counter
from collections.abc import Sequence

import numpy as np
import xarray as xr
from scipy.special import softmax

from bayes_pdf.analysis.comparison.entries import ENSEMBLE, MODEL_AVERAGE, Entry
from bayes_pdf.physics.grid import Floats
from bayes_pdf.replicas.evolve import flavors_of

AVERAGE = "average"

_REPLICAS, _PRIOR_DRAWS = 2000, 1000
_POSTERIOR_GROUPS = ["posterior", "posterior_predictive", "log_likelihood"]


def votes(families: Sequence[str]) -> Floats:
    """Each method's weight before the data. Families are equal, and their members share."""
    sizes = Counter(families)
    shares = np.array([(family != ENSEMBLE) / sizes[family] for family in families])
    return shares / (shares.sum() or 1)


def weights(entries: Sequence[Entry]) -> Floats:
    """Each method's probability after the data, and NaN where it has no evidence.

    If a whole family lacks one, an average would silently ignore it, so then there is none.
    """
    evidences = np.array([entry.log_evidence for entry in entries])
    known = np.isfinite(evidences)
    scored = [entry.family for entry, has in zip(entries, known, strict=True) if has]
    found = np.full(len(entries), np.nan)
    if scored and set(scored) == {entry.family for entry in entries} - {ENSEMBLE}:
        found[known] = softmax(evidences[known] + np.log(votes(scored)))
    return found


def model_average(entries: Sequence[Entry], shares: Floats, seed: int) -> xr.DataTree:
    """Whole draws from each method, in proportion to its weight, over the curves that all have."""
    generator, shares = np.random.default_rng([seed, 2]), np.nan_to_num(shares)
    used = [index for index, share in enumerate(shares) if share > 0.5 / _REPLICAS]
    results, shares = [entries[index].result for index in used], shares[used] / shares[used].sum()
    held = list(map(flavors_of, results))
    flavors = [flavor for flavor in held[0] if all(flavor in others for others in held)]

    def part(result: xr.DataTree, group: str, count: int) -> xr.Dataset:
        draws = result[group].to_dataset()
        if "xf" in draws:
            draws = draws[["xf", "moments", "prediction"]].sel(flavor=flavors)
        shape = draws.sizes["chain"], draws.sizes["draw"]
        chain, draw = np.unravel_index(np.arange(count) * np.prod(shape) // max(count, 1), shape)
        return draws.drop_vars(["chain", "draw"]).isel(
            chain=xr.Variable("sample", chain), draw=xr.Variable("sample", draw)
        )

    def shuffled(draws: xr.Dataset, order: np.ndarray) -> xr.Dataset:
        draws = draws.isel(sample=order).rename_dims(sample="draw").expand_dims(chain=[0])
        return draws.assign_coords(draw=np.arange(len(order)))

    groups = {
        "observed_data": results[0]["observed_data"].to_dataset(),
        "constant_data": results[0]["constant_data"].to_dataset().sel(flavor=flavors),
    }
    # The priors are mixed with the same weights. Dropping a vague prior would otherwise pass for
    # a constraint from the data at every x.
    for names, size in ((["prior"], _PRIOR_DRAWS), (_POSTERIOR_GROUPS, _REPLICAS)):
        counts = np.diff(np.rint(size * np.cumsum([0, *shares])).astype(int))
        order = generator.permutation(size)
        for name in names:
            parts = [part(r, name, count) for r, count in zip(results, counts, strict=True)]
            groups[name] = shuffled(xr.concat(parts, "sample"), order)
    sources = xr.Dataset({"method_index": ("sample", np.repeat(used, counts))})
    average = xr.DataTree.from_dict(groups | {"sample_stats": shuffled(sources, order)})

    listed = {entries[index].name: float(share) for index, share in zip(used, shares, strict=True)}
    mix = ", ".join(f"{name} {share:.1%}" for name, share in listed.items())
    unphysical = shares @ [json.loads(r.attrs["diagnostics"])["unphysical_share"] for r in results]
    own_notes = [json.loads(result.attrs["notes"]) for result in results]
    notes = [note for note in own_notes[0] if all(note in others for others in own_notes)]
    notes.append(f"The replicas are a mixture of posteriors, weighted by their evidence: {mix}.")
    average.attrs = results[0].attrs | {
        "prior": AVERAGE,
        "method": MODEL_AVERAGE,
        "seed": seed,
        "settings": "{}",
        "diagnostics": json.dumps({"weights": listed, "unphysical_share": unphysical}),
        "notes": json.dumps(notes),
    }
    return average
