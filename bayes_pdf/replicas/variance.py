"""The split of a Gaussian process's posterior variance by its source."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats, X
from bayes_pdf.physics.hadrons import hadron_named
from bayes_pdf.physics.observables import parse_curve

GROUP = "variance_split"
SOURCES = ("noise", "unresolved", "hyperparameters")


def variance_group(xf: Floats, scatter: Floats, flavors: Sequence[str]) -> xr.Dataset:
    """The covariance between flavours at each x, for each source.

    ``scatter[chain, draw, 2, flavor, x]`` is what the first two sources added to each draw. What
    remains of a draw is the mean for its hyperparameters.
    """
    means = xf - scatter.sum(axis=2)
    parts = (scatter[:, :, 0], scatter[:, :, 1], means - means.mean(axis=(0, 1)))
    count = xf.shape[0] * xf.shape[1]
    covariance = [np.einsum("cdfx,cdgx->fgx", part, part) / count for part in parts]
    coords = {"source": list(SOURCES), "flavor": list(flavors), "other_flavor": list(flavors)}
    return xr.Dataset({"covariance": ((*coords, "x"), covariance)}, coords | {"x": X})


def variance_split(result: xr.DataTree, flavor: str) -> xr.DataArray:
    """The variance(source, x) of x·q for an explicit combination such as ``u+ - d+``.

    ``noise`` comes from the data's errors, ``unresolved`` is the part of the prior that these data
    cannot resolve, and ``hyperparameters`` is the spread of the mean between kernels.
    """
    if GROUP not in result.children:
        raise InputError("Only the priors gp, nngp and ntk split their variance.")
    hadron = hadron_named(result.attrs["hadron"])
    terms = hadron.reduce(parse_curve(flavor, hadron))
    covariance = result[GROUP].to_dataset()["covariance"]
    factors = [terms.get(name, 0.0) for name in covariance["flavor"].values]
    variance = np.einsum("sfgx,f,g->sx", covariance.values, factors, factors)
    return xr.DataArray(np.maximum(variance, 0), {"source": list(SOURCES), "x": X}, name=flavor)
