"""The measurements that a replica set records."""

import json

import numpy as np
import xarray as xr

from bayes_pdf.errors import InputError
from bayes_pdf.physics.definitions import observable_from
from bayes_pdf.physics.evolution import Theory
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.hadrons import hadron_named
from bayes_pdf.physics.measurements import Measurements, Row
from bayes_pdf.physics.observables import Observable, Ratio, Tabulated
from bayes_pdf.replicas.tree import stored


def recorded_data(result: xr.DataTree) -> Measurements:
    """The data as they were given, with which ``infer`` repeats the run."""
    hadron, polarization = hadron_named(result.attrs["hadron"]), result.attrs["polarization"]
    given = {
        name: array.values for name, array in result["constant_data"].to_dataset().variables.items()
    }

    definitions = [json.loads(text) for text in given["definition"]]

    def observable(index: int) -> Observable | Ratio:
        def tabulated(weights: str) -> Tabulated:
            vectors = dict(zip(map(str, given["flavor"]), given[weights][index], strict=True))
            name, curve, dataset = (
                str(given[k][index]) for k in ("observable", "row_curve", "dataset")
            )
            return Tabulated(name, vectors, curve, dataset)

        definition = definitions[index]
        if known := observable_from(definition):
            return known
        if definition["kind"] == "Ratio":
            return Ratio(tabulated("weights"), tabulated("denominator_weights"))
        return tabulated("weights")

    rows = tuple(
        Row(
            observable(i),
            float(value),
            float(given["error"][i]),
            str(given["origin"][i]),
            str(given["label"][i]),
            # Stored weights already act on the curves at the prior's scale.
            float(given["row_scale"][i]) if observable_from(definitions[i]) else None,
        )
        for i, value in enumerate(stored(result, "observed_data/data"))
    )
    scale = float(result.attrs.get("data_scale", result.attrs["scale"]))
    theory = Theory.from_json(str(given["data_theory"]))
    return Measurements(rows, scale, hadron, polarization, given["correlation"], theory=theory)


def pulls(result: xr.DataTree) -> Floats:
    """(measured − posterior mean) / error, for each row."""
    errors = np.sqrt(np.diag(stored(result, "constant_data/covariance")))
    return _misses(result) / errors


def chi2_per_row(result: xr.DataTree, dataset: str | None = None) -> float:
    """χ²/N of the posterior's mean curve, for all rows or for the linear data set of this name."""
    names = stored(result, "constant_data/dataset")
    rows = np.arange(len(names)) if dataset is None else np.flatnonzero(names == dataset)
    if not len(rows):
        known = ", ".join(dict.fromkeys(filter(None, names))) or "none"
        raise InputError(f"This result has no data set {dataset!r}; it has {known}.")
    misses, covariance = _misses(result)[rows], stored(result, "constant_data/covariance")
    return float(misses @ np.linalg.solve(covariance[np.ix_(rows, rows)], misses) / len(rows))


def _misses(result: xr.DataTree) -> Floats:
    fitted = stored(result, "posterior/prediction").mean(axis=(0, 1))
    return stored(result, "observed_data/data") - fitted
