"""Which partons make up each hadron in the broad family, and which shapes make up each parton."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.hadrons import HADRONS


@dataclass(frozen=True)
class Parton:
    """A positive curve: the product of some shapes, each to the power ±1."""

    shapes: Mapping[str, int]
    flavors: Mapping[str, int]
    """How many times it enters each of the hadron's curves."""
    number: int = 0
    """The valence number that normalises it. Zero for the sea and the gluon."""


@dataclass(frozen=True)
class Share:
    """Sea partons that take a logit-normal share of the momentum that is still free."""

    name: str
    partons: tuple[Parton, ...]
    median: float
    width: float
    drift: float = 0.0


type Recipe = tuple[dict[str, str], tuple[Share, ...]]
"""The law of each shape, and the seas in the order in which they take their shares."""


def _valence(quark: str, number: int) -> Parton:
    return Parton(
        {f"{quark}_valence": 1}, {f"{quark}+": 1, f"{quark}-": number // abs(number)}, abs(number)
    )


def _heavy_seas(width: float) -> tuple[Share, Share]:
    return (
        Share("strange_share", (Parton({"strange_sea": 1}, {"s+": 2}),), 0.08, width),
        Share("charm_share", (Parton({"charm_sea": 1}, {"c+": 2}),), 0.007, 0.9, drift=2.6),
    )


def _nucleon(double: str, single: str) -> Recipe:
    """The neutron is the proton with u and d exchanged."""
    laws = {
        f"{double}_valence": "baryon-u",
        f"{single}_valence": "baryon-d",
        "light_sea": "baryon-sea",
        "sea_asymmetry": "baryon-asymmetry",
        "strange_sea": "baryon-heavy",
        "charm_sea": "baryon-heavy",
        "gluon": "baryon-gluon",
    }
    antiquarks = tuple(
        Parton({"light_sea": 1, "sea_asymmetry": sign}, {f"{quark}+": 2})
        for quark, sign in ((double, -1), (single, 1))
    )
    return laws, (Share("light_share", antiquarks, 0.23, 0.25), *_heavy_seas(0.6))


_MESON_SEA = Share("light_share", (Parton({"light_sea": 1}, {"u+": 2, "d+": 2}),), 0.22, 0.6)
_GLUON = Parton({"gluon": 1}, {"g": 1})

_MESON_LAWS = (
    dict.fromkeys(("u_valence", "s_valence"), "meson-valence")
    | dict.fromkeys(("light_sea", "strange_sea", "charm_sea"), "meson-sea")
    | {"gluon": "meson-gluon"}
)
_MESON: Recipe = _MESON_LAWS, (_MESON_SEA, *_heavy_seas(0.7))
_RECIPES = {
    "proton": _nucleon("u", "d"),
    "neutron": _nucleon("d", "u"),
    "pion": _MESON,
    "kaon": _MESON,
}


@dataclass(frozen=True, eq=False)
class Anatomy:
    """The partons behind some of a hadron's curves: valence, then seas, then the gluon."""

    shapes: tuple[str, ...]
    laws: tuple[str, ...]
    shares: tuple[Share, ...]
    has_gluon: bool
    numbers: Floats
    """[valence parton]"""
    exponents: Floats
    """[parton, shape]"""
    mixing: Floats
    """[flavor, parton]"""
    multiplicity: Floats
    """[parton]: how many times each counts in the momentum sum."""


@cache
def anatomy(hadron_name: str, flavors: tuple[str, ...]) -> Anatomy:
    """The fewest partons that give these curves. Fewer flavours keep a prefix of the shapes."""
    hadron = HADRONS[hadron_name]
    laws, shares = _RECIPES[hadron_name]
    has_gluon = "g" in flavors
    while len(shares) > 1 and not has_gluon and not _feeds(shares[-1].partons, flavors):
        shares = shares[:-1]
    valence = [_valence(q, number) for q, number in hadron.valence if f"{q}-" in hadron.flavors]
    partons = valence + [parton for share in shares for parton in share.partons]
    partons += [_GLUON] * has_gluon
    shapes = tuple(dict.fromkeys(shape for parton in partons for shape in parton.shapes))
    rule = hadron.momentum_rule
    return Anatomy(
        shapes=shapes,
        laws=tuple(laws[shape] for shape in shapes),
        shares=shares,
        has_gluon=has_gluon,
        numbers=np.array([parton.number for parton in valence], float),
        exponents=np.array([[p.shapes.get(shape, 0) for shape in shapes] for p in partons], float),
        mixing=np.array([[p.flavors.get(flavor, 0) for p in partons] for flavor in flavors], float),
        multiplicity=np.array([sum(rule[f] * p.flavors.get(f, 0) for f in rule) for p in partons]),
    )


def _feeds(partons: Sequence[Parton], flavors: Sequence[str]) -> bool:
    return any(flavor in parton.flavors for parton in partons for flavor in flavors)
