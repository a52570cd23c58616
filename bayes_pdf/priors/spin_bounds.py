"""Positivity and Soffer bounds, from the central members of LHAPDF sets."""

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.io.lhapdf import read_lhapdf
from bayes_pdf.physics.grid import Floats, X, moment_weights
from bayes_pdf.physics.hadrons import Hadron
from bayes_pdf.physics.spin import SpinParton, spin_partons


def spin_bounds(
    hadron: Hadron, scale: float, positivity: str, soffer: str | None
) -> dict[str, Floats]:
    """|Δq| ≤ q for each parton; with a helicity set as well, |δq| ≤ (q + Δq) / 2."""
    if soffer and hadron.polarization != "transversity":
        raise InputError("The Soffer bound is for transversity; helicity takes positivity alone.")
    partons = spin_partons(hadron, hadron.flavors)
    bounds = _partons_of(positivity, hadron, partons, scale, unpolarized=True)
    if soffer:
        bounds = (bounds + _partons_of(soffer, hadron, partons, scale, unpolarized=False)) / 2
    return {p.name: np.maximum(bound, 0) for p, bound in zip(partons, bounds, strict=True)}


def _partons_of(
    source: str, hadron: Hadron, partons: list[SpinParton], scale: float, *, unpolarized: bool
) -> Floats:
    """x·q[parton, x]. Beyond the set's range in x, the value at its edge stands."""
    fit = read_lhapdf(source)
    names = ["u+", "u-", "d+", "d-", "s+", "c+", "g"]
    curves = dict(
        zip(names, fit.central(fit.xf(names, np.clip(X, fit.x_min, fit.x_max), scale)), strict=True)
    )
    numbers = [
        curves[name][fit.x_min <= X] @ moment_weights(0)[fit.x_min <= X] for name in ("u-", "d-")
    ]
    if np.allclose(numbers, (2, 1), atol=0.15) != unpolarized:
        wanted = "an unpolarized proton set" if unpolarized else "a helicity set"
        raise InputError(
            f"{source}: expected {wanted}, but its u- and d- integrate to"
            f" {numbers[0]:.2f} and {numbers[1]:.2f}."
        )
    swap = str.maketrans("ud", "du") if hadron.name == "neutron" else {}
    return np.array(
        [
            sum(k * curves[f.translate(swap)] for f, k in p.flavors.items())
            / sum(k * k for k in p.flavors.values())
            for p in partons
        ]
    )
