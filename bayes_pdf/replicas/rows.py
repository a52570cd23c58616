"""The measurements that a replica set records."""

import numpy as np
import xarray as xr

from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.hadrons import hadron_named
from bayes_pdf.physics.measurements import Measurements, Row
from bayes_pdf.physics.observables import Moment, Observable, Tabulated
from bayes_pdf.replicas.tree import stored


def recorded_data(result: xr.DataTree) -> Measurements:
    """The data as they were given, with which ``infer`` repeats the run."""
    hadron, polarization = hadron_named(result.attrs["hadron"]), result.attrs["polarization"]
    given = {
        name: array.values for name, array in result["constant_data"].to_dataset().variables.items()
    }

    def observable(index: int) -> Observable:
        if flavor := str(given["row_flavor"][index]):
            return Moment.parse(flavor, int(given["row_power"][index]), hadron, polarization)
        weights = dict(zip(map(str, given["flavor"]), given["weights"][index], strict=True))
        return Tabulated(str(given["observable"][index]), weights)

    rows = tuple(
        Row(
            observable(i),
            float(value),
            float(given["error"][i]),
            str(given["origin"][i]),
            str(given["label"][i]),
        )
        for i, value in enumerate(stored(result, "observed_data/data"))
    )
    return Measurements(
        rows, float(result.attrs["scale"]), hadron, polarization, given["correlation"]
    )


def pulls(result: xr.DataTree) -> Floats:
    """(measured − posterior mean) / error, for each row."""
    fitted = stored(result, "posterior/prediction").mean(axis=(0, 1))
    errors = np.sqrt(np.diag(stored(result, "constant_data/covariance")))
    return (stored(result, "observed_data/data") - fitted) / errors
