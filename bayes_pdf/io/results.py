"""Result files: a replica set as netCDF."""

from os import PathLike
from pathlib import Path

import xarray as xr

from bayes_pdf.errors import InputError
from bayes_pdf.replicas.tree import FORMAT_VERSION
from bayes_pdf.runtime.files import atomic_path


def write_result(result: xr.DataTree, path: str | PathLike[str]) -> None:
    with atomic_path(Path(path)) as scratch:
        result.to_netcdf(scratch, engine="h5netcdf")


def read_result(path: str | PathLike[str]) -> xr.DataTree:
    """Load a whole result into memory, and close its file."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file.")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as stored:
            result = stored.load()
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not a netCDF file, or a damaged one ({error}).") from error
    found = result.attrs.get("format_version")
    if found is None or "posterior" not in result.children:
        raise InputError(f"{path}: not a result of bayes-pdf.")
    if found != FORMAT_VERSION:
        raise InputError(f"{path}: format version {found} needs a newer bayes-pdf.")
    return result
