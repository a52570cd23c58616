"""The replica set: the one layout in which every method returns its draws."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from bayes_pdf.physics.definitions import definition_of
from bayes_pdf.physics.grid import DX, Floats, X, moment_weights
from bayes_pdf.physics.hadrons import GLUON, QUARKS, Hadron
from bayes_pdf.physics.measurements import Measurements
from bayes_pdf.physics.noise import Noise
from bayes_pdf.physics.observables import Moment, Ratio

FORMAT_VERSION = 1

_LIBRARIES = ("bayes-pdf", "jax", "jaxlib", "numpyro", "flax", "numpy", "scipy", "xarray", "arviz")
_SAMPLE = ("chain", "draw")


@dataclass(frozen=True)
class Fit:
    """What any method hands back. An ensemble is one chain, with a draw for each member."""

    method: str
    flavors: tuple[str, ...]
    xf: Floats
    """[chain, draw, flavor, x]"""
    prior_xf: Floats
    """The same, before the data."""
    latents: Mapping[str, Floats] = field(default_factory=dict)
    sample_stats: Mapping[str, np.ndarray] = field(default_factory=dict)
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    groups: Mapping[str, xr.Dataset] = field(default_factory=dict)
    """Further groups for the tree, particular to the method."""


def replica_set(
    data: Measurements,
    noise: Noise,
    fit: Fit,
    generator: np.random.Generator,
    *,
    prior: str,
    seed: int,
    settings: Mapping[str, Any],
) -> xr.DataTree:
    """Lay out a method's draws with everything that follows from them."""
    flavors = fit.flavors
    forms = data.forms(flavors)
    tops = [
        r.observable.numerator if isinstance(r.observable, Ratio) else r.observable
        for r in data.rows
    ]
    powers = np.arange(1, max([4] + [top.power for top in tops if isinstance(top, Moment)]) + 3)
    coords = {"flavor": list(flavors), "x": X, "power": powers, "row": np.arange(1, len(data) + 1)}
    coords["other_row"] = coords["row"]

    def group(**variables: tuple[tuple[str, ...], Any]) -> xr.Dataset:
        dataset = xr.Dataset(variables)
        sizes = dataset.sizes.items()
        return dataset.assign_coords({dim: coords.get(str(dim), np.arange(n)) for dim, n in sizes})

    def curves(xf: Floats) -> dict[str, Any]:
        return {
            "xf": ((*_SAMPLE, "flavor", "x"), xf),
            "moments": (
                (*_SAMPLE, "flavor", "power"),
                np.tensordot(xf, moment_weights(powers[:, None]).T, 1),
            ),
            "prediction": ((*_SAMPLE, "row"), forms.predict(xf)),
        }

    posterior = curves(fit.xf)
    prediction = posterior["prediction"][1]
    for name, values in fit.latents.items():
        dims = (*_SAMPLE, *(f"{name}_dim_{axis}" for axis in range(values.ndim - 2)))
        posterior[f"{name}_latent" if name in posterior or name in coords else name] = dims, values
    errors = generator.standard_normal(prediction.shape) @ np.linalg.cholesky(noise.covariance).T
    by_row, by_pair = (*_SAMPLE, "row"), ("row", "other_row")
    groups = {
        "posterior": group(**posterior),
        "prior": group(**curves(fit.prior_xf)),
        "posterior_predictive": group(data=(by_row, prediction + errors)),
        "log_likelihood": group(data=(by_row, _pointwise(data.values - prediction, noise))),
        "observed_data": group(data=(("row",), data.values)),
        "constant_data": group(
            error=(("row",), data.errors),
            correlation=(
                by_pair,
                np.eye(len(data)) if data.correlation is None else data.correlation,
            ),
            covariance=(by_pair, noise.covariance),
            weights=(("row", "flavor", "x"), forms.numerators),
            denominator_weights=(
                ("row", "flavor", "x"),
                np.pad(forms.denominators, ((1, 0), (0, 0), (0, 0)))[forms.divisor],
            ),
            dx=(("x",), DX),
            observable=(("row",), [str(row.observable) for row in data.rows]),
            definition=(("row",), [json.dumps(definition_of(r.observable)) for r in data.rows]),
            row_power=(("row",), [getattr(row.observable, "power", -1) for row in data.rows]),
            data_theory=((), data.theory.to_json()),
            row_scale=(("row",), data.scales),
            row_curve=(("row",), [getattr(top, "flavor", "") for top in tops]),
            dataset=(("row",), [getattr(row.observable, "dataset", "") for row in data.rows]),
            origin=(("row",), [row.origin for row in data.rows]),
            label=(("row",), [row.label for row in data.rows]),
        ),
    }
    if fit.sample_stats:
        groups["sample_stats"] = group(**{k: (_SAMPLE, v) for k, v in fit.sample_stats.items()})
    unphysical = {"unphysical_share": float(is_unphysical(fit.xf, flavors, data.hadron).mean())}
    result = xr.DataTree.from_dict({**groups, **fit.groups})
    result.attrs = {
        "format_version": FORMAT_VERSION,
        "hadron": data.hadron.name,
        "polarization": data.polarization,
        "scale": data.scale,
        "scheme": "MS-bar",
        "n_f": len(QUARKS),
        "theory": data.theory.to_json(),
        "prior": prior,
        "method": fit.method,
        "seed": seed,
        # netCDF attributes are flat, so these hold JSON.
        "settings": json.dumps(settings, default=_plain),
        "diagnostics": json.dumps({**fit.diagnostics, **unphysical}),
        "notes": json.dumps([*data.notes, *_evolution_note(data), *noise.notes, *fit.notes]),
        "versions": json.dumps({name: version(name) for name in _LIBRARIES}),
    }
    return result


def stored(result: xr.DataTree, path: str) -> np.ndarray:
    """The values of a variable or coordinate, such as ``posterior/xf``."""
    return np.asarray(result[path])


def is_unphysical(xf: Floats, flavors: Sequence[str], hadron: Hadron) -> np.ndarray:
    """For each draw: is q⁺ below |q⁻| somewhere, or the quarks' momentum above 1?"""
    curves = dict(zip(flavors, np.moveaxis(xf, -2, 0), strict=True))
    broken, momentum = np.zeros(xf.shape[:-2], bool), 0.0
    for flavor, factor in hadron.momentum_rule.items():
        if flavor in curves:
            minus = abs(curves.get(f"{flavor[0]}-", 0.0))
            broken |= (curves[flavor] < minus * (1 - 1e-9)).any(axis=-1)
            momentum = momentum + (flavor != GLUON) * factor * (curves[flavor] @ DX)
    return broken | (momentum > 1)


def _evolution_note(data: Measurements) -> list[str]:
    if (data.scales == data.scale).all():
        return []
    return [f"The prior is at {data.scale:g} GeV, and is evolved to each row ({data.theory})."]


def _pointwise(misses: Floats, noise: Noise) -> Floats:
    """log p(row | the other rows, curves), which leave-one-out needs when rows are correlated."""
    whitening = noise.whitening()
    precision = whitening.T @ whitening
    own = np.diag(precision)
    return 0.5 * (np.log(own / (2 * np.pi)) - (misses @ precision) ** 2 / own)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
