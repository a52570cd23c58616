"""The measurements that a replica set records."""

import numpy as np
import xarray as xr

from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.hadrons import hadron_named
from bayes_pdf.physics.measurements import Measurements, Row
from bayes_pdf.physics.observables import Moment, Observable, Tabulated


def recorded_data(result: xr.DataTree) -> Measurements:
    """The data as they were given, with which ``infer`` repeats the run."""
    hadron, polarization = hadron_named(result.attrs["hadron"]), result.attrs["polarization"]
    stored = {
        name: array.values for name, array in result["constant_data"].to_dataset().variables.items()
    }

    def observable(index: int) -> Observable:
        if flavor := str(stored["row_flavor"][index]):
            return Moment.parse(flavor, int(stored["row_power"][index]), hadron, polarization)
        weights = dict(zip(map(str, stored["flavor"]), stored["weights"][index], strict=True))
        return Tabulated(str(stored["observable"][index]), weights)

    rows = tuple(
        Row(
            observable(i),
            float(value),
            float(stored["error"][i]),
            str(stored["origin"][i]),
            str(stored["label"][i]),
        )
        for i, value in enumerate(result["observed_data"]["data"].values)
    )
    return Measurements(
        rows, float(result.attrs["scale"]), hadron, polarization, stored["correlation"]
    )


def pulls(result: xr.DataTree) -> Floats:
    """(measured − posterior mean) / error, for each row."""
    fitted = result["posterior"]["prediction"].values.mean(axis=(0, 1))
    errors = np.sqrt(np.diag(result["constant_data"]["covariance"].values))
    return (result["observed_data"]["data"].values - fitted) / errors
