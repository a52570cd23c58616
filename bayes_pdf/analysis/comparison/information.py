"""What the data teach about a curve at each x."""

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.special import ndtr

from bayes_pdf.physics.grid import Floats

_SCORES = np.linspace(-2, 2, 9)


def information_gain(posterior: Floats, prior: Floats) -> Floats:
    """The Kullback–Leibler divergence in bits, for each column of two arrays [draw, x].

    It is that of a Gaussian, on the scale that makes the prior a standard normal. So the long tail
    of a positive curve does not count as ignorance. One bit is about a band cut to a third.
    """
    gains = np.zeros(prior.shape[1])
    for column, knots in enumerate(np.quantile(prior, ndtr(_SCORES), axis=0).T):
        if (np.diff(knots) > 1e-12 * abs(knots).max()).all():
            scores = make_interp_spline(knots, _SCORES, k=1)(posterior[:, column])
            low, middle, high = np.quantile(scores, ndtr([-1, 0, 1]))
            width = max((high - low) / 2, 1e-12)
            gains[column] = (middle**2 + width**2 - 1) / 2 - np.log(width)
    return gains / np.log(2)
