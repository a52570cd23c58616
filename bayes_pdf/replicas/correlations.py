"""Monte Carlo correlations between any quantities of a replica set (arXiv:2312.02278, Eqs. 20–22).

The covariance and the variances share one normalisation, so that Corr(X, X) is exactly 1.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats

MOST_PAIRS = 5_000_000
LEAST_REPLICAS = 10

_SAMPLE = ("chain", "draw")
_BLOCKS, _SHIFTS = 20, 30


class FalseCorrelation(NamedTuple):
    rms: float
    """The root mean square of the correlations between different flavours."""
    noise: float
    """What this many replicas would give if the flavours were independent."""
    error: float
    """The Monte Carlo scatter of ``rms`` in that case."""

    @property
    def significance(self) -> float:
        """In σ. Within about ±3 the false correlations vanish."""
        return (self.rms - self.noise) / self.error


def correlation(first: xr.DataArray, second: xr.DataArray) -> xr.Dataset:
    """The ``correlation`` of each entry of one quantity with each of another, and its ``error``.

    Replicas run along ``chain`` and ``draw``. A name that both quantities use gets the prefix
    ``other_`` in the second. The error is a jackknife over blocks of consecutive replicas, so it
    allows for a chain's autocorrelation. A constant, such as a sum rule, gives NaN.
    """
    (left, right), (rows, columns) = _columns(first, second)
    blocks = np.array_split(np.arange(len(left)), min(_BLOCKS, len(left)))

    def sums(a: Floats, b: Floats) -> tuple[Floats, ...]:
        return a.T @ b, a.sum(axis=0), b.sum(axis=0), (a**2).sum(axis=0), (b**2).sum(axis=0)

    def pearson(count: int, ab: Floats, a: Floats, b: Floats, aa: Floats, bb: Floats) -> Floats:
        variances = np.outer(aa - a**2 / count, bb - b**2 / count)
        with np.errstate(invalid="ignore", divide="ignore"):
            return ((ab - np.outer(a, b) / count) / np.sqrt(variances)).clip(-1, 1)

    totals = sums(left, right)
    value = pearson(len(left), *totals)
    scatter = np.zeros_like(value)
    for block in blocks:
        rest = map(np.subtract, totals, sums(left[block], right[block]))
        scatter += (pearson(len(left) - len(block), *rest) - value) ** 2
    error = np.sqrt(scatter * (len(blocks) - 1) / len(blocks))

    shared = {*rows.dims, *rows.coords} & {*columns.dims, *columns.coords}
    columns = columns.rename({name: f"other_{name}" for name in shared})
    dims, shape = rows.dims + columns.dims, rows.shape + columns.shape
    variables = {"correlation": (dims, value.reshape(shape)), "error": (dims, error.reshape(shape))}
    return xr.Dataset(variables, {**rows.coords, **columns.coords}, {"replicas": len(left)})


def false_correlation(first: xr.DataArray, second: xr.DataArray) -> FalseCorrelation:
    """One number for the correlation between entries of different flavours, such as moments and xf.

    It is false where the flavours are independent, as in the toy family. Each quantity needs a
    coordinate whose name ends in ``flavor``.
    """
    (left, right), templates = _columns(first, second)
    left_flavors, right_flavors = map(_flavors, templates)
    usable = np.outer(np.isfinite(left[0]), np.isfinite(right[0]))
    across = (left_flavors[:, None] != right_flavors) & usable
    if not across.any():
        raise InputError("These quantities have no varying entries of different flavors.")

    def rms(shift: int) -> float:
        products = np.roll(left, shift, axis=0).T @ right / len(left)
        return float(np.sqrt(np.mean(products[across] ** 2)))

    # Sliding one quantity along the replicas makes it independent, and keeps all else about it.
    shifts = np.unique(np.linspace(0.1, 0.9, _SHIFTS) * len(left) // 1).astype(int)
    chance = np.array([rms(shift) for shift in shifts])
    return FalseCorrelation(rms(0), float(chance.mean()), float(chance.std(ddof=1)))


def _columns(*quantities: xr.DataArray) -> tuple[list[Floats], list[xr.DataArray]]:
    """Standardised values [replica, entry], NaN for a constant, and each quantity's labels."""
    if not all(isinstance(q, xr.DataArray) and "draw" in q.dims for q in quantities):
        raise InputError(
            "Expected two xarray DataArrays with a dimension 'draw', such as"
            " result['posterior/moments'] and curve(result, 'd+')."
        )
    sizes = [{dim: q.sizes[dim] for dim in _SAMPLE if dim in q.dims} for q in quantities]
    count = int(np.prod(list(sizes[0].values())))
    if sizes[0] != sizes[1] or count < LEAST_REPLICAS:
        raise InputError(
            f"Expected the same replicas in both quantities, and at least {LEAST_REPLICAS};"
            f" received {sizes[0]} and {sizes[1]}."
        )
    if (pairs := np.prod([q.size // count for q in quantities])) > MOST_PAIRS:
        raise InputError(f"That is {pairs} pairs, and at most {MOST_PAIRS} are supported.")
    columns, templates = [], []
    for quantity in quantities:
        values = quantity.transpose(*sizes[0], ...).values.reshape(count, -1).astype(float)
        spread = values.std(axis=0)
        spread[~(spread > 1e-12 * abs(values).mean(axis=0))] = np.nan
        columns.append((values - values.mean(axis=0)) / spread)
        templates.append(quantity.isel(dict.fromkeys(sizes[0], 0), drop=True))
    return columns, templates


def _flavors(template: xr.DataArray) -> np.ndarray:
    for name in template.coords:
        if str(name).endswith("flavor"):
            return template[name].broadcast_like(template).transpose(*template.dims).values.ravel()
    raise InputError(f"{template.name or 'A quantity'} has no coordinate that names its flavor.")
