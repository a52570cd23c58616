"""The choices that fix an evolution, and the coupling that follows from them."""

import json
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import Floats

ORDERS = ("LO", "NLO", "NNLO")
MAX_SCALE = 1e5
MAX_ALPHA_S = 1.0

_THRESHOLD_JUMP = 14 / 3  # of a = α_s/4π at a pole mass, in units of a³


class Point(NamedTuple):
    """A scale in GeV with its number of active flavours, which tells a threshold's sides apart."""

    scale: float
    n_f: int


@dataclass(frozen=True)
class Theory:
    """MS-bar evolution with thresholds at the pole masses. Scales and masses are in GeV."""

    order: str = "NLO"
    alpha_s: float = 0.118
    alpha_s_scale: float = 91.1876
    alpha_s_n_f: int = 5
    """The number of flavours of the scheme in which ``alpha_s`` is given."""
    charm_mass: float = 1.3
    bottom_mass: float = 4.75
    min_n_f: int = 4
    """Charm stays active below its mass by default, as the priors hold it at every scale."""
    max_n_f: int = 5

    def __post_init__(self) -> None:
        object.__setattr__(self, "order", str(self.order).strip().upper())
        if self.order not in ORDERS:
            raise InputError(f"unknown order {self.order!r}; choose from {', '.join(ORDERS)}.")
        if not 0 < self.alpha_s < MAX_ALPHA_S:
            raise InputError(f"alpha_s must lie between 0 and {MAX_ALPHA_S:g}, not {self.alpha_s}.")
        check_scale(self.alpha_s_scale)
        if not 0 < self.charm_mass < self.bottom_mass < MAX_SCALE:
            raise InputError(
                "Expected 0 < charm mass < bottom mass in GeV,"
                f" received {self.charm_mass} and {self.bottom_mass}."
            )
        counts = {self.min_n_f, self.max_n_f, self.alpha_s_n_f}
        if not counts <= {3, 4, 5} or self.min_n_f > self.max_n_f:
            raise InputError("Each number of flavours must be 3, 4 or 5, with min_n_f <= max_n_f.")

    @property
    def loops(self) -> int:
        return ORDERS.index(self.order) + 1

    def threshold(self, n_f: int) -> float:
        """The scale at which flavour number ``n_f`` becomes active."""
        return {4: self.charm_mass, 5: self.bottom_mass}[n_f]

    def point(self, scale: float) -> Point:
        """A scale with the flavours active there. On a threshold, the heavy quark is not yet."""
        check_scale(scale)
        n_f = 3 + int(scale > self.charm_mass) + int(scale > self.bottom_mass)
        return Point(float(scale), min(max(n_f, self.min_n_f), self.max_n_f))

    def without_bottom_at(self, scale: float) -> Self:
        """The theory for curves that lack b⁺ at this scale: past its mass, it never enters."""
        if scale < self.bottom_mass:
            return self
        return replace(self, min_n_f=min(self.min_n_f, 4), max_n_f=min(self.max_n_f, 4))

    def legs(self, start: Point, end: Point) -> list[tuple[Point, Point]]:
        """The stretches of fixed n_f from one point to another. Thresholds lie between them."""
        legs, step = [], 1 if end.n_f > start.n_f else -1
        for n_f in range(start.n_f, end.n_f, step):
            mass = self.threshold(max(n_f, n_f + step))
            legs.append((start, Point(mass, n_f)))
            start = Point(mass, n_f + step)
        return [*legs, (start, end)]

    def beta(self, n_f: int) -> Floats:
        """The β_k of da/d ln Q² = −Σ β_k a^(k+2)."""
        terms = [
            11 - 2 / 3 * n_f,
            102 - 38 / 3 * n_f,
            2857 / 2 - (5033 / 18 - 325 / 54 * n_f) * n_f,
        ]
        return np.array(terms[: self.loops])

    def coupling(self, where: float | Point) -> float:
        """α_s, from the exact solution of its equation at this order."""
        point = where if isinstance(where, Point) else self.point(where)
        return 4 * np.pi * _coupling(self, point)

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=float)

    @classmethod
    def from_json(cls, text: str) -> Self:
        try:
            return cls(**json.loads(text))
        except (TypeError, json.JSONDecodeError) as error:
            raise InputError(f"Cannot read the theory {text!r}: {error}.") from None

    def __str__(self) -> str:
        names = {4: "m_c", 5: "m_b"}
        steps = range(self.min_n_f + 1, self.max_n_f + 1)
        return f"{self.order}, alpha_s({self.alpha_s_scale:g} GeV) = {self.alpha_s:g}" + "".join(
            [f", n_f = {self.min_n_f}"]
            + [f", {n} above {names[n]} = {self.threshold(n):g} GeV" for n in steps]
        )


def check_scale(scale: float) -> None:
    if not 0 < scale <= MAX_SCALE:
        raise InputError(f"A scale must lie above 0 and up to {MAX_SCALE:g} GeV, not {scale}.")


@lru_cache(maxsize=512)
def _coupling(theory: Theory, point: Point) -> float:
    a, n_f = theory.alpha_s / (4 * np.pi), theory.alpha_s_n_f
    for start, end in theory.legs(Point(theory.alpha_s_scale, n_f), point):
        if theory.order == "NNLO" and start.n_f != n_f:
            a = _matched(a, upwards=start.n_f > n_f)
        n_f = start.n_f
        a = _run(a, theory.beta(n_f), 2 * np.log(end.scale / start.scale))
        if not 4 * np.pi * a <= MAX_ALPHA_S:
            raise InputError(
                f"At {end.scale:g} GeV alpha_s is above {MAX_ALPHA_S:g} ({theory}),"
                " so perturbative evolution does not hold there."
            )
    return a


def _matched(a: float, upwards: bool) -> float:
    if upwards:
        return a + _THRESHOLD_JUMP * a**3
    below = a
    for _ in range(8):
        below = a - _THRESHOLD_JUMP * below**3
    return below


def _run(a: float, beta: Floats, span: float) -> float:
    """The coupling after ``span`` in ln Q², or infinity once it has passed the limit."""
    from scipy.integrate import solve_ivp

    def too_strong(_: float, inverse: Floats) -> float:
        return inverse[0] - 4 * np.pi / MAX_ALPHA_S

    too_strong.terminal = True  # type: ignore[attr-defined]
    solved = solve_ivp(
        lambda _, inverse: np.polyval(beta[::-1], 1 / inverse),
        (0, span),
        [1 / a],
        method="DOP853",
        rtol=1e-11,
        events=too_strong,
    )
    return float(1 / solved.y[0, -1]) if solved.status == 0 else np.inf
