"""PineAPPL FK tables for DIS, as matrices that act on x·q± and x·g."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.io.lhapdf.member import GLUON_CODE
from bayes_pdf.io.lhapdf.pdf_set import PARTON_SIGNS
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.hadrons import KAON, PION, PROTON, Hadron

MAX_BYTES = 256 * 2**20

_HADRONS = {2212: PROTON, 211: PION, 321: KAON}
_PHOTON_CODE = 22
_LOWEST_BOTTOM_THRESHOLD = 4.18  # GeV
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class FkTable:
    matrix: Floats
    """[bin, flavor, node]. It acts on x·q at the nodes."""
    flavors: tuple[str, ...]
    x: Floats
    scale: float
    hadron: Hadron
    polarization: str
    kinematics: dict[str, Floats]
    """The limits [bin, 2] of each variable that the table names."""
    notes: tuple[str, ...]


def read_fk_table(path: str | os.PathLike[str]) -> FkTable:
    """Read a table that is linear in one hadron's partons, in the evolution or flavour basis."""
    table = _open(Path(path))
    hadron, polarization = _initial_state(table, path)
    scale, x = float(np.sqrt(table.fac0())), np.asarray(table.x_grid())
    # The table acts on f, and leaves the division by each bin's width to its reader.
    weights = table.table() / x / np.asarray(table.bin_normalizations())[:, None, None]
    if not np.isfinite(weights).all():
        raise InputError(f"{path}: the table holds numbers that are not finite.")
    codes = [code or GLUON_CODE for (code,) in table.channels()]
    known = {code for signs in PARTON_SIGNS.values() for code in signs}
    if unknown := set(codes) - known - {_PHOTON_CODE}:
        raise InputError(f"{path}: the table acts on the unknown partons {sorted(unknown)}.")

    # q = (q⁺ + q⁻)/2 and q̄ = (q⁺ − q⁻)/2.
    rotation = np.array(
        [[s.get(code, 0) / len(s) for code in codes] for s in PARTON_SIGNS.values()]
    )
    matrix = rotation @ weights
    sizes = abs(matrix * x).max(axis=2)
    matrix[sizes <= _ROUNDING * sizes.max(axis=1, keepdims=True)] = 0
    blocks = {f: matrix[:, i] for i, f in enumerate(PARTON_SIGNS) if matrix[:, i].any()}
    for flavor in _assumed_zero(table.metadata.get("fk_assumptions", "")):
        blocks.pop(flavor, None)

    notes = []
    if heavy := [flavor for flavor in blocks if flavor[0] in "bt"]:
        if scale > _LOWEST_BOTTOM_THRESHOLD:
            raise InputError(
                f"{path}: the table acts on {', '.join(heavy)} at {scale:g} GeV, and the curves"
                f" have four flavors. Use a table that starts below {_LOWEST_BOTTOM_THRESHOLD} GeV."
            )
        notes.append(f"Bottom and top are zero at the tables' scale, {scale:g} GeV.")
    if _PHOTON_CODE in codes and weights[:, codes.index(_PHOTON_CODE)].any():
        notes.append(f"{Path(path).name} also acts on the photon, which is taken as zero.")
    flavors = tuple(flavor for flavor in blocks if flavor not in heavy)
    if not flavors:
        raise InputError(f"{path}: the table has no weight on u, d, s, c or the gluon.")
    if absent := [flavor for flavor in flavors if not hadron.reduce({flavor: 1.0})]:
        notes.append(
            f"{Path(path).name} also acts on {', '.join(absent)}: zero in a fit, and the set's own"
            " in an impact study."
        )
    limits = np.array(table.bin_limits())
    labels = [table.metadata.get(f"x{axis + 1}_label", "") for axis in range(limits.shape[1])]
    kinematics = {label: limits[:, axis] for axis, label in enumerate(labels) if label}
    matrix = np.stack([blocks[flavor] for flavor in flavors], axis=1)
    return FkTable(matrix, flavors, x, scale, hadron, polarization, kinematics, tuple(notes))


def _open(path: Path) -> Any:
    try:
        import pineappl
    except ImportError:
        raise InputError(
            f"{path}: FK tables need the optional extra pineappl, which is under the GPL:"
            " pip install '.[pineappl]' in a clone."
        ) from None
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MAX_BYTES >> 20} MiB.")
    try:
        table = pineappl.fk_table.FkTable.read(str(path))
        table.rotate_pid_basis(pineappl.pids.PidBasis.Pdg)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise InputError(
            f"{path}: not an FK table, or a damaged one. A PineAPPL grid must first be evolved"
            f" into one. PineAPPL says: {str(error)[:200]}"
        ) from None
    return table


def _initial_state(table: Any, path: str | os.PathLike[str]) -> tuple[Hadron, str]:
    if len(table.convolutions) != 1:
        raise InputError(
            f"{path}: the table is a product of {len(table.convolutions)} distributions, as for"
            " hadron collisions. Only tables that are linear in one, as for DIS, can be used."
        )
    (state,) = table.convolutions
    if state.convolution_types.time_like:
        raise InputError(f"{path}: the table acts on fragmentation functions.")
    if state.pid not in _HADRONS:
        raise InputError(
            f"{path}: the table acts on the particle {state.pid}, not on the proton, π+ or K+."
        )
    # Tables older than PineAPPL 1.0 may mark their polarisation only in the metadata.
    polarized = state.convolution_types.polarized or table.metadata.get("polarized") == "True"
    return _HADRONS[state.pid], "helicity" if polarized else "unpolarized"


def _assumed_zero(assumptions: str) -> list[str]:
    """Under ``Nf3Ind``, say, T15 was merged into Σ, so the weight of charm in Σ means nothing."""
    quarks = "duscbt"
    for count in range(3, 7):
        if assumptions in (f"Nf{count}Ind", f"Nf{count}Sym"):
            symmetric = [f"{quarks[count - 1]}-"] * assumptions.endswith("Sym")
            return symmetric + [quark + sign for quark in quarks[count:] for sign in "+-"]
    return []
