"""The file of an impact study, which ``write_result`` writes."""

from os import PathLike

import xarray as xr

from bayes_pdf.errors import InputError

FORMAT_VERSION = 1
VERSION_KEY = "impact_format_version"


def read_impact(path: str | PathLike[str]) -> xr.DataTree:
    try:
        study = xr.load_datatree(path, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot read it as netCDF ({error}).") from error
    if VERSION_KEY not in study.attrs:
        raise InputError(f"{path}: not a result of bayes-pdf impact.")
    if (found := study.attrs[VERSION_KEY]) != FORMAT_VERSION:
        raise InputError(f"{path}: format version {found} needs a newer bayes-pdf.")
    return study
