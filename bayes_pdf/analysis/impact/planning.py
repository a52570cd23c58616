"""How much a moment that is yet to be measured would narrow a target.

For a Gaussian the new width does not depend on the value found, so none has to be invented.
"""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from bayes_pdf.analysis.impact.members import Members, evaluate
from bayes_pdf.analysis.impact.updates import State
from bayes_pdf.errors import InputError
from bayes_pdf.io.lhapdf.moments import MAX_TAIL_IN_ERRORS
from bayes_pdf.physics.grid import Floats
from bayes_pdf.physics.hadrons import GLUON
from bayes_pdf.physics.observables import Moment

MAX_CANDIDATES = 500
PRECISIONS = np.geomspace(1e-3, 1, 61)

_POWERS = range(1, 5)
_TARGET_POINTS = 9
_ROUNDING = 1e-9


def candidate_moments(
    members: Members, spelled: Sequence[str] | None, precision: float
) -> list[tuple[Moment, float]]:
    """Each ``FLAVOR:POWER`` or ``FLAVOR:POWER:PRECISION`` as a moment with its relative error."""
    if not spelled:
        quarks = [name[0] for name in members.hadron.flavors if name in ("u+", "d+", "s+")]
        flavors = [q for q in quarks if f"{q}+" in members.pdf.flavors]
        flavors += ["u-d"] * members.hadron.is_nucleon
        spelled = [f"{flavor}:{power}" for flavor in flavors for power in _POWERS]
        if GLUON in members.pdf.flavors and members.polarization == "unpolarized":
            spelled += ["g:1", "g:3"]
    spelled = [spelled] if isinstance(spelled, str) else spelled
    if len(spelled) > MAX_CANDIDATES:
        raise InputError(f"Expected at most {MAX_CANDIDATES} candidates, received {len(spelled)}.")
    return list(dict.fromkeys(_candidate(text, members, precision) for text in spelled))


def _candidate(text: str, members: Members, precision: float) -> tuple[Moment, float]:
    try:
        flavor, power, *own = text.split(":", 2)
        whole, precision = int(power), float(own[0]) if own else precision
    except ValueError:
        raise InputError(
            f"A candidate is FLAVOR:POWER or FLAVOR:POWER:PRECISION, as in u-d:2:0.05,"
            f" not {text!r}."
        ) from None
    if not 0 < precision < 1:
        raise InputError(
            f"A precision is a fraction between 0 and 1, such as 0.05 for 5%, not {precision:g}."
        )
    return Moment.parse(flavor, whole, members.hadron, members.polarization), precision


def target_values(
    members: Members, target: str, at: float | Sequence[float], scale: float
) -> tuple[Floats, str]:
    """The target on each member at points across its range in x, and its description."""
    ends = np.ravel(np.asarray(at, float))
    if len(ends) not in (1, 2) or not 0 < ends[0] <= ends[-1] < 1:
        raise InputError(f"The target's x is one value or a rising pair within (0, 1), not {at}.")
    x = np.unique(np.linspace(ends[0], ends[-1], _TARGET_POINTS))
    where = f"x = {x[0]:g}" if len(x) == 1 else f"{x[0]:g} < x < {x[-1]:g}"
    values = members.quantity(target, x, scale)
    if not (usable := np.ptp(values, axis=0) > 0).all():
        raise InputError(
            f"{members.pdf.name} gives {target} no error at x = {x[~usable][0]:.3g}: it is fixed,"
            " or its denominator may vanish. Choose another target or range of x."
        )
    return values, f"{target} at {where}"


def plan(
    members: Members,
    state: State,
    target: Floats,
    candidates: Sequence[tuple[Moment, float]],
    scale: float,
    tolerance: float,
) -> tuple[xr.Dataset, list[str]]:
    """The share of the target's error that each candidate would leave, best first."""
    evaluated = [evaluate(moment, members, scale) for moment, _ in candidates]
    values = np.transpose([each.values for each in evaluated])
    unseen = np.array([each.unseen for each in evaluated])
    planned = np.array([precision for _, precision in candidates])
    value, error = state.center(values), state.error(values)
    known = error > _ROUNDING
    variance = np.where(known, error**2, np.nan)
    directions = state.shifts(target) / state.error(target)
    explained = (directions.T @ state.shifts(values)) ** 2 / variance  # [x, candidate]

    def remaining(precision: Floats | np.float64) -> Floats:
        noise = precision * abs(value)
        gain = variance / (variance + (tolerance * noise) ** 2)
        # Among N replicas, chance alone explains 1/(N - 1) of any variance.
        left = (1 - gain * explained) / (1 - gain / (state.effective_replicas - 1))
        share = np.sqrt(left.clip(0, 1)).mean(axis=0)
        return np.where(unseen <= MAX_TAIL_IN_ERRORS * noise, share, np.nan)

    names = np.array([str(moment) for moment, _ in candidates])
    ranking = xr.Dataset(
        {
            "value": ("candidate", value),
            "error": ("candidate", error),
            "planned_precision": ("candidate", planned),
            "remaining": ("candidate", remaining(planned)),
            "scan": (("precision", "candidate"), [remaining(p) for p in PRECISIONS]),
        },
        {"candidate": names, "precision": PRECISIONS},
    )
    kept = np.isfinite(ranking["remaining"].values)
    note = (
        f"Not ranked, as {members.pdf.name} fixes them or too much lies outside its range in x:"
        f" {', '.join(names[~kept])}."
    )
    if not kept.any():
        raise InputError(note)
    # The defaults hold moments that most sets fix at zero, such as those of s⁻.
    return ranking.isel(candidate=kept).sortby("remaining"), [note] * (not kept.all())
