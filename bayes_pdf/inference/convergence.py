"""What a sampler hands back, and the standard that its draws must meet."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bayes_pdf.inference.completion import Draws
from bayes_pdf.physics.grid import Floats, X
from bayes_pdf.replicas.diagnostics import rhat_and_ess
from bayes_pdf.runtime.threads import in_parallel

RHAT_LIMIT = 1.01
LEAST_ESS = 1000


@dataclass(frozen=True)
class Sampled:
    method: str
    draws: Draws
    diagnostics: dict[str, Any]
    sample_stats: dict[str, np.ndarray] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


class Convergence(NamedTuple):
    """The worst values over every point of every curve."""

    rhat: float
    ess: float
    misses: tuple[str, ...]


def convergence(xf: Floats, flavors: tuple[str, ...]) -> Convergence:
    """Judge draws xf[chain, draw, flavor, x]."""
    rhat, ess = np.stack(in_parallel(rhat_and_ess, np.moveaxis(xf, 2, 0)), axis=1)
    if np.isnan(rhat).all() or not np.isfinite(xf).all():
        return Convergence(np.inf, 0.0, ("the curves are not finite, or never moved",))

    def place(index: np.intp) -> str:
        return f"{flavors[index // len(X)]} at x = {X[index % len(X)]:.3g}"

    worst_rhat, least_ess = float(np.nanmax(rhat)), float(np.nanmin(ess))
    misses = []
    if not worst_rhat < RHAT_LIMIT:
        misses.append(f"R-hat is {worst_rhat:.3f} for {place(np.nanargmax(rhat))}")
    if not least_ess > LEAST_ESS:
        misses.append(f"bulk ESS is {least_ess:.0f} for {place(np.nanargmin(ess))}")
    return Convergence(worst_rhat, least_ess, tuple(misses))
