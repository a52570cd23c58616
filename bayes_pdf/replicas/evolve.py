"""A replica set at another scale."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from bayes_pdf.errors import InputError
from bayes_pdf.physics.evolution import CURVES, Point, Theory, evolution_operator
from bayes_pdf.physics.flavors import format_flavor
from bayes_pdf.physics.grid import Floats, moment_weights
from bayes_pdf.physics.hadrons import GLUON, Hadron, hadron_named
from bayes_pdf.physics.measurements import Measurements
from bayes_pdf.physics.observables import Tabulated
from bayes_pdf.replicas.rows import recorded_data
from bayes_pdf.replicas.tree import is_unphysical, stored

type Matrices = dict[str, dict[str, Floats]]
"""For each evolved curve, the matrix that each stored curve enters with."""

_CANCELLED = 1e-9
_NOTE = "Evolved from"
_BACKWARDS = f"{_NOTE} above, the gluon and the sea may be negative: they were positive only there."
_SLACK = 1e-3
"""Past LO, evolution takes a vanishing sea a little below zero at large x. That is no fault."""


def evolve(result: xr.DataTree, scale: float, theory: Theory | None = None) -> xr.DataTree:
    """The replica set at ``scale`` in GeV. The data and their predictions stay at their own scale.

    The curves that evolution generates join the set: b⁺ above the bottom mass, and at NNLO the q⁻
    of sea quarks. Without a gluon only the non-singlet curves can evolve, and the rest are left
    out. The default theory is the one that the result records, or else ``Theory()``.
    """
    theory, start = starting_point(result, theory)
    end = theory.point(scale)
    if end == start:
        return result.copy()
    matrices = evolution_matrices(result, start, end, theory)
    old, new = flavors_of(result), list(matrices)

    groups, dropped, data = {}, [], recorded_data(result)
    for name, node in result.children.items():
        group = node.to_dataset()
        if "xf" in group and name in ("posterior", "prior"):
            xf = evolved_curves(matrices, group["xf"].values, old)
            moments = xf @ moment_weights(group["power"].values[:, None]).T
            evolved = {"xf": (group["xf"].dims, xf), "moments": (group["moments"].dims, moments)}
            groups[name] = group.drop_dims("flavor").assign(evolved).assign_coords(flavor=new)
        elif name == "constant_data":
            groups[name] = _with_flavors(group, new, data)
        elif {"x", "flavor"} & set(group.dims):
            dropped.append(name)
        else:
            groups[name] = group

    notes = [note for note in json.loads(result.attrs["notes"]) if not note.startswith(_NOTE)]
    data_scale = float(result.attrs.get("data_scale", start.scale))
    notes.append(
        f"{_NOTE} {start.scale:g} to {end.scale:g} GeV ({theory}). The rows, measured and fitted,"
        " stay at the scale of the data. The bands hold no error from alpha_s or higher orders."
    )
    if lost := [flavor for flavor in old if flavor not in new]:
        notes.append(
            f"Without {', '.join(lacking_curves(result))} only the non-singlet curves can evolve,"
            f" so {', '.join(lost)} are left out."
        )
    if dropped:
        notes.append(f"{', '.join(dropped)}: held only at the scale of the fit, so left out.")
    if end.scale < data_scale:
        notes.append(_BACKWARDS)
    slack = _SLACK * np.array([[not flavor.endswith("-")] for flavor in new])
    xf = groups["posterior"]["xf"].values + slack
    broken = is_unphysical(xf, new, data.hadron)
    diagnostics = json.loads(result.attrs["diagnostics"]) | {"unphysical_share": broken.mean()}

    tree = xr.DataTree.from_dict(groups)
    tree.attrs = result.attrs | {
        "scale": end.scale,
        "n_f": end.n_f,
        "theory": theory.to_json(),
        "data_scale": data_scale,
        "notes": json.dumps(notes),
        "diagnostics": json.dumps(diagnostics),
    }
    return tree


def recorded_theory(result: xr.DataTree) -> Theory:
    return Theory.from_json(result.attrs.get("theory", "{}"))


def starting_point(result: xr.DataTree, theory: Theory | None) -> tuple[Theory, Point]:
    """The theory that can act on these curves, and where in it they stand."""
    theory, scale = theory or recorded_theory(result), float(result.attrs["scale"])
    if not {"b+", "b-"} & set(flavors_of(result)) and result.attrs["n_f"] < 5:
        theory = theory.without_bottom_at(scale)
    if "data_scale" in result.attrs:
        return theory, Point(scale, int(result.attrs["n_f"]))
    return theory, theory.point(scale)


def flavors_of(result: xr.DataTree) -> list[str]:
    return [str(flavor) for flavor in stored(result, "posterior/flavor")]


def lacking_curves(result: xr.DataTree) -> list[str]:
    """The hadron's curves that the result does not describe, and that are not known to be zero."""
    known = flavors_of(result) + [GLUON] * (result.attrs["polarization"] == "transversity")
    return [f for f in hadron_named(result.attrs["hadron"]).flavors if f not in known]


def evolution_matrices(result: xr.DataTree, start: Point, end: Point, theory: Theory) -> Matrices:
    """The matrices of every curve at ``end`` that follows from the result's own and is not zero."""
    hadron, held = hadron_named(result.attrs["hadron"]), flavors_of(result)
    if not set(held) <= set(CURVES):
        raise InputError(
            f"This result holds {', '.join(held)}, and only single q+, q- and g can be evolved."
            " If it was evolved before, start from the original."
        )
    blocks = evolution_operator(start, end, result.attrs["polarization"], theory)
    lacking = set(lacking_curves(result))

    def matrices_of(terms: Mapping[str, float]) -> dict[str, Floats]:
        total: dict[str, Floats] = defaultdict(lambda: np.zeros(()))
        for (target, source), block in blocks.items():
            for flavor, sign in _as_stored(source, held, hadron).items():
                if target in terms and flavor in (*held, *lacking):
                    total[flavor] = total[flavor] + terms[target] * sign * block
        return {
            flavor: matrix for flavor, matrix in total.items() if abs(matrix).max() > _CANCELLED
        }

    copies = [curve for curve, _, _ in hadron.mirrored]
    wanted = [{curve: 1.0} for curve in dict.fromkeys([*held, *CURVES]) if curve not in copies]
    if lacking and result.attrs["polarization"] != "transversity":
        pluses = [flavor for flavor in held if flavor.endswith("+")]
        wanted += [{pluses[0]: 1.0, other: -1.0} for other in pluses[1:]]
    found = {format_flavor(terms): matrices_of(terms) for terms in wanted}
    if not (found := {name: m for name, m in found.items() if m and not lacking & set(m)}):
        raise InputError(
            f"No curve of this result can evolve without {', '.join(sorted(lacking))}."
        )
    return found


def evolved_curves(matrices: Matrices, xf: Floats, flavors: Sequence[str]) -> Floats:
    """xf[..., evolved curve, x] from xf[..., flavor, x]."""
    curves = dict(zip(flavors, np.moveaxis(xf, -2, 0), strict=True))
    evolved = [sum(curves[f] @ matrix.T for f, matrix in row.items()) for row in matrices.values()]
    return np.stack(evolved, axis=-2)


def _as_stored(curve: str, held: Sequence[str], hadron: Hadron) -> dict[str, float]:
    return {curve: 1.0} if curve in held else hadron.reduce({curve: 1.0})


def _with_flavors(constants: xr.Dataset, flavors: list[str], data: Measurements) -> xr.Dataset:
    """The rows' weights, still on the curves at the scale of the data, in the set's new layout."""
    kept = constants.reindex(flavor=flavors, fill_value=0.0)
    lost = constants["weights"].drop_sel(flavor=flavors, errors="ignore")
    if lost.values[[isinstance(row.observable, Tabulated) for row in data.rows]].any():
        raise InputError(
            "Some linear data of this result act on curves that cannot evolve without a gluon."
            " Fit them with a prior that has one, such as the default."
        )
    return kept
