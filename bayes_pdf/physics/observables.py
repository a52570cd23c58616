"""Observables: linear functionals of the curves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, Self

from bayes_pdf.errors import InputError
from bayes_pdf.physics.flavors import format_flavor, lattice_parity, parse_flavor
from bayes_pdf.physics.grid import Floats, moment_weights
from bayes_pdf.physics.hadrons import GLUON, Hadron

MAX_POWER = 40


class Observable(Protocol):
    def weights(self) -> Mapping[str, Floats]:
        """For each q± or g that enters, the vector w on the grid that contributes w @ xq."""
        ...


@dataclass(frozen=True)
class Moment:
    """The integral of x**power times a combination of q± and g."""

    terms: tuple[tuple[str, float], ...]
    power: int

    @classmethod
    def parse(
        cls, flavor: str, power: int, hadron: Hadron, polarization: str = "unpolarized"
    ) -> Self:
        """Read a table's row, applying the parity rule. Divergent moments are refused."""
        if power > MAX_POWER:
            raise InputError(f"power {power} is above the largest supported, {MAX_POWER}.")
        terms = parse_flavor(flavor, power, hadron, polarization)
        moment = cls(tuple(terms.items()), int(power))
        has_sea = polarization == "unpolarized" and any(not c.endswith("-") for c in terms)
        if power < 0 or (power == 0 and has_sea):
            raise InputError(
                f"{moment} diverges at small x"
                + (" in each term that holds sea quarks or gluons." if power == 0 else ".")
                + " Power n means the integral of x^n q(x), so power 1 is the momentum fraction."
            )
        return moment

    @property
    def flavor(self) -> str:
        return format_flavor(dict(self.terms))

    def shifted(self, steps: int, hadron: Hadron) -> Self:
        """The same flavours at another power. Those that obey the parity rule go on obeying it."""
        parity = lattice_parity(self.power)
        flavor = self.flavor
        if all(curve == GLUON or curve.endswith(parity) for curve, _ in self.terms):
            flavor = format_flavor(
                {c[0]: -k if hadron.numbers.get(c, 0) < 0 else k for c, k in self.terms}
            )
        return self.parse(flavor, self.power + steps, hadron)

    def weights(self) -> dict[str, Floats]:
        return {curve: factor * moment_weights(self.power) for curve, factor in self.terms}

    def __str__(self) -> str:
        operator = {0: "1", 1: "x"}.get(self.power, f"x^{self.power}")
        return f"<{operator}> of {self.flavor}"


def parse_curve(flavor: str, hadron: Hadron) -> dict[str, float]:
    """An explicit combination. With no power, there is no parity rule to complete a bare quark."""
    terms = parse_flavor(flavor, 0, hadron)
    if terms != parse_flavor(flavor, 1, hadron):
        raise InputError(
            f"flavor {flavor!r} does not name a curve. Give each quark its + or -, as in u+ - d+."
        )
    return terms


@dataclass(frozen=True, eq=False)
class Tabulated:
    """Any linear functional, given by its weights on the grid."""

    name: str
    vectors: Mapping[str, Floats]
    flavor: str = ""
    """The one combination that it measures, such as ``u+ - d+``, if there is one."""
    dataset: str = ""
    """The name that it shares with the other rows of its matrix."""

    def weights(self) -> Mapping[str, Floats]:
        return self.vectors

    def __str__(self) -> str:
        return self.name
