"""How curves and moments become a network's features, and how its outputs become curves."""

from typing import NamedTuple, Self

import numpy as np

from bayes_pdf.decoders.basis import SCORES, CurveBasis
from bayes_pdf.decoders.linear_start import regression
from bayes_pdf.decoders.paper_data import on_paper_grid
from bayes_pdf.decoders.scaling import Standardiser, Whitener
from bayes_pdf.physics.grid import Floats

_BLUR = 0.05


class FastCoding(NamedTuple):
    """The features are the scores of the basis."""

    basis: CurveBasis
    moments: Whitener

    def features(self, xf: Floats) -> Floats:
        return self.basis.scores(xf).reshape(len(xf), len(self.moments.backward), -1)

    def scores(self, features: Floats) -> Floats:
        return features.reshape(*features.shape[:-2], -1, SCORES)

    def on_paper_grid(self, features: Floats) -> Floats:
        return on_paper_grid(self.basis.curves(self.scores(features)))


class PaperCoding(NamedTuple):
    """The features are standardised values on the paper's grid."""

    basis: CurveBasis
    moments: Standardiser
    values: Standardiser
    lift: Floats
    """[feature + 1, channel, score]: a regression that supplies the tail below x = 0.01."""

    @classmethod
    def fit(
        cls, basis: CurveBasis, moments: Standardiser, values: Standardiser, xf: Floats
    ) -> Self:
        clean = on_paper_grid(xf)
        # The network's output is rough, so the regression must not lean on fine detail.
        blur = _BLUR * clean.std(axis=0) * np.random.default_rng(2).standard_normal(clean.shape)
        inputs = _lift_inputs(clean + blur, values)
        lift = regression(inputs, basis.scores(xf).reshape(len(xf), -1), 1e-3)
        return cls(basis, moments, values, lift.reshape(len(lift), -1, SCORES))

    def features(self, xf: Floats) -> Floats:
        return self.values.scaled(on_paper_grid(xf))

    def scores(self, features: Floats) -> Floats:
        return np.tensordot(_lift_inputs(self.on_paper_grid(features), self.values), self.lift, 1)

    def on_paper_grid(self, features: Floats) -> Floats:
        return self.values.unscaled(features)


def _lift_inputs(curves: Floats, values: Standardiser) -> Floats:
    logs = np.arcsinh(curves / (0.3 * abs(values.mean) + 0.01 * values.spread))
    flat = logs.reshape(*curves.shape[:-2], -1)
    return np.concatenate([flat, np.ones_like(flat[..., :1])], axis=-1)
