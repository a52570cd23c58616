"""Read linear data: a folder of arrays, or one .npz file of them."""

import os
from pathlib import Path

from bayes_pdf.errors import InputError
from bayes_pdf.io.covariance import read_npy
from bayes_pdf.physics.linear import LinearArrays, checked_arrays

# The second names are those of the NNPDF tools' arrays.
_NAMES = {
    "matrix": ("matrix", "FK"),
    "x": ("x", "fk_grid"),
    "values": ("values", "data"),
    "covariance": ("covariance", "Cy"),
}


def read_linear_arrays(path: str | os.PathLike[str]) -> LinearArrays:
    """The matrix, x, values and covariance of a folder of .npy files, on their own grid."""
    files = {file.stem: file for file in Path(path).glob("*.npy")}
    found = {}
    for role, names in _NAMES.items():
        if not (present := [name for name in names if name in files]):
            raise InputError(f"{path}: there is no {' or '.join(names)}.")
        found[role] = read_npy(str(files[present[0]]))
    return checked_arrays(**found, name=os.fspath(path))
