"""An impact study, from a set and measurements to one labelled result."""

import json
import os
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np
import xarray as xr
from scipy.special import chdtrc, ndtri

from bayes_pdf.analysis.impact.members import Members, predictions
from bayes_pdf.analysis.impact.planning import candidate_moments, plan, target_values
from bayes_pdf.analysis.impact.stored import FORMAT_VERSION, VERSION_KEY
from bayes_pdf.analysis.impact.updates import METHODS, State, published, updated
from bayes_pdf.errors import InputError
from bayes_pdf.io.lhapdf import PdfSet, read_lhapdf
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.hadrons import polarization_named
from bayes_pdf.physics.measurements import Measurements
from bayes_pdf.physics.noise import CORRELATION_FLOOR, conservative_noise

_X = np.concatenate([np.geomspace(1e-4, 0.1, 46)[:-1], np.arange(10, 96) / 100])
_TARGET_X = (0.5, 0.7)


def impact(
    data: Measurements | None,
    pdf_set: str | os.PathLike[str] | PdfSet,
    *,
    method: str = "auto",
    tolerance: float = 1.0,
    scale: float | None = None,
    curve_scale: float | None = None,
    polarization: str | None = None,
    curves: Sequence[str] | None = None,
    target: str | None = None,
    at: float | Sequence[float] | None = None,
    candidates: Sequence[str] | None = None,
    precision: float = 0.02,
    correlation_floor: float = CORRELATION_FLOOR,
) -> xr.DataTree:
    """What ``data`` would do to a global fit, and which moment is most worth measuring next.

    The set's 68% errors are the prior. ``tolerance`` T divides the χ² of new data by T².
    ``curves`` are combinations such as ``u+ - d+`` or ratios such as ``d/u``, at ``curve_scale``.

    Each of the ``candidates``, spelled ``u-d:2`` or ``u-d:2:0.05``, is ranked by how much it would
    narrow ``target`` at the x or the range ``at``, if measured at ``scale`` to the relative error
    ``precision``. With no data, that is all that is done, and ``scale`` is required.
    """
    method = method.lower()
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}.")
    if not 1 <= tolerance <= 1e3:
        raise InputError(f"The tolerance must lie between 1 and 1000, not {tolerance:g}.")
    scale, polarization = _conditions(data, scale, polarization)
    curve_scale = scale if curve_scale is None else curve_scale
    pdf = pdf_set if isinstance(pdf_set, PdfSet) else read_lhapdf(pdf_set)
    states = {"before": published(pdf)}
    members = Members(pdf, scale, polarization)

    groups, notes = {}, list(members.notes)
    if data is not None:
        predicted = predictions(members, data)
        noise = conservative_noise(data, correlation_floor)
        residuals = (predicted - data.values) @ noise.whitening().T
        states["after"] = updated(pdf, residuals / tolerance, method)
        groups["rows"] = _rows(data, predicted, residuals, states)
        notes += [*states["after"].notes, *data.notes, *noise.notes]
    latest = states.get("after", states["before"])

    aim = target or ("d/u" if members.hadron.is_nucleon else "u-")
    names = [curves] if isinstance(curves, str) else list(curves or _default_curves(members))
    x = _X[_X.clip(pdf.x_min, pdf.x_max) == _X]
    shown = {name: members.quantity(name, x, curve_scale) for name in (*names, aim)}
    groups["curves"] = _curves(shown, x, states)

    planned = candidate_moments(members, candidates, precision)
    try:
        aimed, description = target_values(
            members, aim, _TARGET_X if at is None else at, curve_scale
        )
        groups["plan"], remarks = plan(members, latest, aimed, planned, scale, tolerance)
        groups["plan"].attrs["target"] = description
        notes += remarks
    except InputError as error:
        # A ranking that nobody asked for must not cost the user the rest.
        if data is None or target or candidates or at is not None:
            raise
        notes.append(f"No moments were ranked. {error}")

    attrs = {
        VERSION_KEY: FORMAT_VERSION,
        "bayes_pdf_version": version("bayes-pdf"),
        "set": pdf.name,
        "set_errors": str(pdf.uncertainty),
        "hadron": members.hadron.name,
        "polarization": polarization,
        "scale": float(scale),
        "curve_scale": float(curve_scale),
        "method": latest.method,
        "tolerance": float(tolerance),
        "correlation_floor": correlation_floor,
        "effective_replicas": float(latest.effective_replicas),
        "notes": json.dumps(notes),
    }
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **groups})


def _conditions(
    data: Measurements | None, scale: float | None, polarization: str | None
) -> tuple[float, str]:
    if data is None:
        if scale is None:
            raise InputError("With no data, give the scale of the planned moments, in GeV.")
        return scale, polarization_named(polarization or "unpolarized")
    if not isinstance(data, Measurements):
        raise InputError("Expected measurements, as from read_data, or None; then the set.")
    if polarization and polarization_named(polarization) != data.polarization:
        raise InputError(f"The data are {data.polarization}, not {polarization}.")
    return data.scale if scale is None else scale, data.polarization


def _default_curves(members: Members) -> list[str]:
    names = [f for f in members.hadron.flavors if f in members.pdf.flavors and f != "c+"]
    if members.polarization == "transversity":
        names = [name for name in names if name != "g"]
    return names + ["u+ - d+", "d/u"] * members.hadron.is_nucleon


def _by_stage(values: Floats, states: dict[str, State]) -> tuple[Floats, Floats]:
    centers = np.array([state.center(values) for state in states.values()])
    return centers, np.array([state.error(values) for state in states.values()])


def _curves(shown: dict[str, Floats], x: Floats, states: dict[str, State]) -> xr.Dataset:
    centers, errors = np.stack([_by_stage(values, states) for values in shown.values()], axis=2)
    dims = ("stage", "curve", "x")
    curves = xr.Dataset(
        {"value": (dims, centers), "error": (dims, errors)},
        {"stage": list(states), "curve": list(shown), "x": x},
    )
    if "after" in states:
        width = np.where(errors[0] > 0, errors[0], np.nan)
        curves["shift"] = dims[1:], (centers[1] - centers[0]) / width
        curves["remaining"] = dims[1:], errors[1] / width
    return curves


def _rows(
    data: Measurements, predicted: Floats, residuals: Floats, states: dict[str, State]
) -> xr.Dataset:
    centers, errors = _by_stage(predicted, states)
    misfit, _ = _by_stage(residuals, states)
    # The χ² with the set's own covariance added says whether the two agree at all.
    shifts = states["before"].shifts(residuals)
    joint = misfit[0] @ np.linalg.solve(np.eye(len(data)) + shifts.T @ shifts, misfit[0])
    dims = ("stage", "row")
    return xr.Dataset(
        {
            "measured": ("row", data.values),
            "measured_error": ("row", data.errors),
            "value": (dims, centers),
            "error": (dims, errors),
            "pull": (dims, (data.values - centers) / data.errors),
            "chi2": ("stage", np.sum(misfit**2, axis=1)),
            "tension": abs(ndtri(max(chdtrc(len(data), joint), 1e-300) / 2)),
        },
        {
            "stage": list(states),
            "row": np.arange(1, len(data) + 1),
            "observable": ("row", [str(row.observable) for row in data.rows]),
            "origin": ("row", [row.origin for row in data.rows]),
        },
    )
