"""One simulated experiment: a truth, its data, the fit, and what is kept of the fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np

from bayes_pdf.analysis.calibration.storage import POINTS, QUANTILES, Record
from bayes_pdf.analysis.calibration.truths import Truths
from bayes_pdf.errors import ConvergenceError, FitError, InputError
from bayes_pdf.inference.batch import PosteriorRefits, Refit, Refits
from bayes_pdf.physics.flavors import format_flavor
from bayes_pdf.physics.grid import Floats, interpolation_weights
from bayes_pdf.physics.measurements import LONGEST_LISTED, Measurements
from bayes_pdf.physics.noise import Noise
from bayes_pdf.physics.observables import parse_curve
from bayes_pdf.replicas.closure import Level, bias_and_variance, closure_data
from bayes_pdf.replicas.scores import crps, fractional_ranks

LEVELS: tuple[Level, ...] = get_args(Level.__value__)

_RANKED_X = (0.01, 0.1, 0.3, 0.6)


@dataclass(frozen=True, eq=False)
class Experiment:
    data: Measurements
    noise: Noise
    truths: Truths
    refit: Refits
    replicas: int
    seed: int

    @cached_property
    def curves(self) -> dict[str, dict[str, float]]:
        """What is scored: each measured combination, valence curve and curve that a row touches."""
        hadron, known = self.data.hadron, set(self.truths.flavors)
        if isinstance(self.refit, PosteriorRefits):
            known &= set(self.refit.problem.all_flavors)
        tops = (getattr(row.observable, "numerator", row.observable) for row in self.data.rows)
        named = dict.fromkeys(filter(None, (getattr(top, "flavor", "") for top in tops)))
        measured = [hadron.reduce(parse_curve(name, hadron)) for name in named]
        wanted = {*hadron.valence_flavors, *self.data.flavors}
        scored = [terms for terms in measured if len(terms) > 1]
        scored += [{flavor: 1.0} for flavor in hadron.flavors if flavor in wanted]
        return {format_flavor(terms): terms for terms in scored if known >= set(terms)}

    @cached_property
    def quantities(self) -> list[str]:
        """What is ranked. Only the log-likelihood exposes a method that ignores the data."""
        points = [f"{curve} at x = {x:g}" for curve in self.curves for x in _RANKED_X]
        rows = [f"row {row + 1}, {self.data.reading(row)}" for row in self._ranked_rows]
        return ["log-likelihood", *points, *rows]

    def run(self, level: Level, index: int) -> Record:
        """Depends on the seed and the index alone. The levels share a truth and its noise."""
        truth_generator, noise_generator, generator = (
            np.random.default_rng([self.seed, index, stream])
            for stream in (0, 1, 2 + LEVELS.index(level))
        )
        truth, exact = self._observe(self.truths.flavors, self.truths.draw(truth_generator))
        if not (np.isfinite(truth).all() and np.isfinite(exact).all()):
            raise InputError(f"A truth from {self.truths.name} is not finite.")
        count = self.replicas if level == "L2" else 1
        central, data_sets = closure_data(level, exact, self.noise, count, noise_generator)
        known: Record = {"truth": truth[:, : len(POINTS)].astype(np.float32), "data": central}
        try:
            fit = self._pooled(data_sets, generator)
        except (FitError, ConvergenceError) as error:
            return known | {"failure": np.array(str(error).splitlines()[0])}

        curves, rows = self._observe(fit.flavors, fit.xf)
        scored = curves[..., : len(POINTS)]
        bias, variance = bias_and_variance(rows, exact, self.noise)
        ranked = self._ranked(curves, rows, central), self._ranked(truth, exact, central)
        return known | {
            "failure": np.array(""),
            "band": np.quantile(scored, QUANTILES, axis=0).astype(np.float32),
            "crps": crps(scored, truth[:, : len(POINTS)]).astype(np.float32),
            "rank": fractional_ranks(*ranked, generator),
            "bias": bias,
            "variance": variance,
            "ess": np.array(fit.ess, float),
            "retried": np.array(fit.retried, float),
        }

    def _pooled(self, data_sets: Floats, generator: np.random.Generator) -> Refit:
        """An equal share of draws from the fit to each set of data."""
        if len(data_sets) == 1:
            return self.refit(data_sets[0], generator)
        fits: list[Refit] = []
        for values in data_sets:
            fit = self.refit(values, generator)
            share = len(fits[0].xf) if fits else -(-len(fit.xf) // len(data_sets))
            kept = np.linspace(0, len(fit.xf) - 1, share).astype(int)
            fits.append(fit._replace(xf=fit.xf[kept]))
        xf = np.concatenate([fit.xf for fit in fits])
        return Refit(fit.flavors, xf, min(f.ess for f in fits), any(f.retried for f in fits))

    def _observe(self, flavors: tuple[str, ...], xf: Floats) -> tuple[Floats, Floats]:
        """The curves [..., curve, point], scored points before ranked ones, and the rows."""
        if missing := {f for terms in self.curves.values() for f in terms} - set(flavors):
            raise InputError(
                f"This method gives no {', '.join(sorted(missing))}, which a campaign scores."
                f" Take truths that have only {', '.join(flavors)}."
            )
        mixing = np.array([[terms.get(f, 0.0) for f in flavors] for terms in self.curves.values()])
        return mixing @ xf @ self._interpolation.T, self.data.forms(flavors).predict(xf)

    def _ranked(self, curves: Floats, rows: Floats, values: Floats) -> Floats:
        chi2 = (((rows - values) @ self._whitening.T) ** 2).sum(axis=-1, keepdims=True)
        points = curves[..., len(POINTS) :].reshape(*rows.shape[:-1], -1)
        return np.concatenate([-chi2 / 2, points, rows[..., self._ranked_rows]], axis=-1)

    @cached_property
    def _ranked_rows(self) -> np.ndarray:
        return np.linspace(0, len(self.data) - 1, min(len(self.data), LONGEST_LISTED)).astype(int)

    @cached_property
    def _interpolation(self) -> Floats:
        return interpolation_weights(np.concatenate([POINTS, _RANKED_X]))

    @cached_property
    def _whitening(self) -> Floats:
        return self.noise.whitening()
