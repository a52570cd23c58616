"""A trained or analytically evolved ensemble of one curve, in the layout of every other result."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import xarray as xr

from bayes_pdf.errors import InputError
from bayes_pdf.ntk.evolution import Start, elapsed, starting_point
from bayes_pdf.ntk.flow import FrozenFlow, ReducedData
from bayes_pdf.ntk.network import check_size
from bayes_pdf.ntk.training import Training
from bayes_pdf.physics.flavors import format_flavor, parse_flavor
from bayes_pdf.physics.grid import Floats, X
from bayes_pdf.physics.linear import linear_data
from bayes_pdf.physics.measurements import Forms, Measurements
from bayes_pdf.replicas.tree import Fit, replica_set

_NOTE = (
    "These are bare networks for one curve: the band is their spread, not a posterior. They keep"
    " no sum rule and do not vanish at x = 0 or 1, so trust them only where there are data."
)


class _OfOneCurve(Measurements):
    """Rows whose only flavour is the combination that they measure."""

    def forms(self, flavors: Sequence[str]) -> Forms:
        (combination,) = flavors
        terms = self.hadron.reduce(parse_flavor(combination, 1, self.hadron))
        curve, factor = next(iter(terms.items()))
        forms = super().forms([curve])
        return forms._replace(numerators=forms.numerators / factor)


def as_replica_set(
    training: Training,
    *,
    flavor: str,
    scale: float,
    hadron: str = "proton",
    epoch: float | None = None,
    frozen_at: int | None = None,
    start: Start = "fresh",
) -> xr.DataTree:
    """The ensemble at ``epoch``, by default the last, with ``flavor`` as its only flavour.

    With ``frozen_at`` it is the analytic ensemble of ``evolve``, and any epoch will do. The kernel
    is evaluated on the result's grid, so nothing is interpolated.
    """
    epoch = training.epochs[-1] if epoch is None else epoch
    # Beyond the grid's last point a bare network is level, where other curves fall to zero.
    nodes = np.minimum(training.x, X[-1])
    arrays = training.matrix, nodes, training.central, training.noise.covariance
    given = linear_data(*arrays, flavor=flavor, scale=scale, hadron=hadron)
    if frozen_at is None:
        if epoch not in training.epochs:
            raise InputError(f"Epoch {epoch} was not recorded. Give frozen_at to evolve to it.")
        before, xf = training.curves(0, X), training.curves(int(epoch), X)
    else:
        before, xf = _evolved(training, epoch, frozen_at, start)
    name = format_flavor(parse_flavor(flavor, 1, given.hadron))
    method = "gd" if frozen_at is None else "frozen-kernel"
    fit = Fit(method, (name,), xf[None, :, None], before[None, :, None], notes=(_NOTE,))
    settings = {
        "network": asdict(training.network),
        "level": training.level,
        "learning_rate": training.learning_rate,
        "epoch": str(epoch),
        **({} if frozen_at is None else {"frozen_at": frozen_at, "start": start}),
    }
    return replica_set(
        _OfOneCurve(given.rows, given.scale, given.hadron, correlation=given.correlation),
        training.noise,
        fit,
        np.random.default_rng(training.seed).spawn(3)[-1],
        prior="bare-network",
        seed=training.seed,
        settings=settings,
    )


def _evolved(
    training: Training, epoch: float, frozen_at: int, start: Start
) -> tuple[Floats, Floats]:
    """The prior and the evolved curves on the grid, whose points join the nodes without weight."""
    points = np.concatenate([X, training.x])
    check_size(4 * len(training.targets) * len(points) ** 2, "replicas × kernels on the grid")
    design = np.pad(training.reduced.design, ((0, 0), (len(X), 0)))
    flow = FrozenFlow.from_responses(
        training.kernel(frozen_at, points) @ design.T,
        ReducedData(design, training.reduced.projection),
    )
    origin, parameters = starting_point(training, frozen_at, start)
    f0 = training.network.values(parameters, points)
    f = flow.evolve(f0, training.targets, elapsed(training, origin, [epoch]))[0]
    return training.curves(0, X) if origin else f0[:, : len(X)], f[:, : len(X)]
