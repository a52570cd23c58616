"""Which hadron a set describes, and whether it is polarised.

``Particle`` is often missing or left at its default, and nothing in the format marks a polarised
set, so the number integrals of the curves themselves decide.
"""

from dataclasses import dataclass

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.io.lhapdf.pdf_set import PdfSet
from bayes_pdf.io.lhapdf.tails import outside_grid
from bayes_pdf.physics.hadrons import GLUON, KAON, NEUTRON, PION, PROTON, Hadron

_VALENCE = ("u-", "d-", "s-")
# The nearest stranger is helium-3, whose numbers per nucleon are 1/3 from the proton's.
_NUMBER_TOLERANCE = 0.15
_LARGEST_TAIL = 0.3
_NO_GLUON = 1e-6


@dataclass(frozen=True)
class Particle:
    name: str
    hadron: Hadron
    conjugated: bool = False
    """Whether this is the antiparticle of ``hadron``, so that each q⁻ has the other sign."""

    def sign(self, flavor: str) -> int:
        return -1 if self.conjugated and flavor.endswith("-") else 1


_PROTON = Particle("proton", PROTON)
_PARTICLES = {
    2212: _PROTON,
    1000010010: _PROTON,  # as the nucleus of hydrogen
    2112: Particle("neutron", NEUTRON),
    211: Particle("π+", PION),
    -211: Particle("π-", PION, conjugated=True),
    321: Particle("K+", KAON),
    -321: Particle("K-", KAON, conjugated=True),
}
_SUPPORTED = "Only the nucleons and charged pions and kaons are supported."


def identify(pdf: PdfSet, scale: float, polarization: str) -> tuple[Particle, list[str]]:
    """The set's particle and notes on the choice. Refuses a set of another kind than stated."""
    if pdf.info.get("SetType", str.lower, "").startswith("frag"):
        raise InputError(f"{pdf.name} holds fragmentation functions, not parton distributions.")
    code = pdf.info.get("Particle", int, None)
    if code is not None and code not in _PARTICLES:
        kind = "a nucleus" if code > 10**9 else "another particle"
        raise InputError(f"{pdf.name} describes {kind} (Particle: {code}). {_SUPPORTED}")
    declared = None if code is None else _PARTICLES[code]

    flavors = [flavor for flavor in _VALENCE if flavor in pdf.flavors]
    numbers = dict.fromkeys(_VALENCE, 0.0)
    if flavors:
        numbers.update(
            zip(flavors, pdf.central(pdf.moments(flavors, [0], scale))[:, 0], strict=True)
        )
    tails = {flavor: outside_grid(pdf, {flavor: 1.0}, 0, scale) for flavor in flavors}
    found = next((p for p in _PARTICLES.values() if _obeys_sum_rules(p, numbers, tails)), None)
    evidence = f"{pdf.name}: its number integrals are " + ", ".join(
        f"{flavor} {round(number, 2) + 0.0:.2f}" for flavor, number in numbers.items()
    )

    if found is None:
        _check_polarized(pdf, scale, polarization, declared, numbers, evidence)
        return _PROTON, []
    if polarization != "unpolarized":
        raise InputError(
            f"{evidence}, those of an unpolarized {found.name}. It is not a {polarization} set."
        )
    notes = []
    if declared not in (None, found):
        notes.append(f"{evidence}, so it is read as a {found.name} despite 'Particle: {code}'.")
    if found.conjugated:
        notes.append(f"{pdf.name} is a {found.name}, conjugated here to the {found.name[0]}+.")
    return found, notes


def _obeys_sum_rules(
    particle: Particle, numbers: dict[str, float], tails: dict[str, float]
) -> bool:
    return all(
        abs(particle.sign(flavor) * number - particle.hadron.numbers.get(flavor, 0))
        <= _NUMBER_TOLERANCE + min(tails.get(flavor, 0), _LARGEST_TAIL)
        for flavor, number in numbers.items()
    )


def _check_polarized(
    pdf: PdfSet,
    scale: float,
    polarization: str,
    declared: Particle | None,
    numbers: dict[str, float],
    evidence: str,
) -> None:
    up, down = numbers["u-"], numbers["d-"]
    # The proton's spin is carried by u and not by d. Nuclei and the neutron have d ≥ 1.
    if not (declared in (None, _PROTON) and up > 0 and down < min(up / 2, 0.5)):
        raise InputError(
            f"{evidence}, which fit no proton (2, 1, 0), neutron (1, 2, 0), pion (1, -1, 0), kaon"
            f" (1, 0, -1) or polarized proton. Is it a nucleus? {_SUPPORTED}"
        )
    if polarization == "unpolarized":
        raise InputError(
            f"{evidence}, not the 2, 1, 0 of an unpolarized proton. If it is a polarized set,"
            " give --polarization helicity or --polarization transversity."
        )
    if polarization == "transversity" and GLUON in pdf.flavors:
        gluon = pdf.moments([GLUON], [1], scale)
        if np.abs(gluon).max() > _NO_GLUON:
            raise InputError(
                f"{pdf.name} has a gluon, and the proton's transversity has none."
                " Is it a set for --polarization helicity?"
            )
