"""Convergence of many quantities at once.

These are ArviZ's rank-normalised split R-hat and bulk ESS (Vehtari et al., arXiv:1903.08008).
ArviZ takes one quantity at a time, which for every point of every curve outlasts the sampling.
"""

import numpy as np
from scipy import fft
from scipy.special import ndtri

from bayes_pdf.physics.grid import Floats


def rhat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """Both diagnostics for each quantity of draws[chain, draw, quantity]. NaN for a constant."""
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]])
    pooled = np.ascontiguousarray(halves.reshape(-1, draws.shape[2]).T)
    bulk, ordered = _normal_scores(pooled)
    middle = ordered.shape[1] // 2
    median = ordered[:, middle - 1 : middle + 1].mean(axis=1, keepdims=True)
    folded, _ = _normal_scores(abs(pooled - median))
    bulk, folded = (scores.reshape(len(pooled), len(halves), half) for scores in (bulk, folded))
    with np.errstate(invalid="ignore", divide="ignore"):
        rhat, ess = np.maximum(_rhat(bulk), _rhat(folded)), _ess(bulk)
    constant = ordered[:, 0] == ordered[:, -1]
    return np.where(constant, np.nan, rhat), np.where(constant, np.nan, ess)


def _normal_scores(values: Floats) -> tuple[np.ndarray, Floats]:
    """Each row's ranks as normal quantiles, and the sorted rows."""
    count = values.shape[1]
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    table = ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4)).astype(np.float32)
    # Ties share their mean rank: a chain that sticks must not look as if it moved.
    places = np.arange(count, dtype=np.int32)
    steps = ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(np.pad(steps, ((0, 0), (1, 0))) * places, axis=1)
    after = np.maximum.accumulate(np.pad(steps[:, ::-1], ((0, 0), (1, 0))) * places, axis=1)
    scores = np.empty(values.shape, np.float32)
    np.put_along_axis(scores, order, table[first + count - 1 - after[:, ::-1]], axis=1)
    return scores, ordered


def _variances(chains: np.ndarray) -> tuple[Floats, Floats]:
    """Within chains, and overall."""
    length = chains.shape[2]
    within = chains.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (length - 1) / length + chains.mean(axis=2).var(axis=1, ddof=1)


def _rhat(chains: np.ndarray) -> Floats:
    within, overall = _variances(chains)
    return np.sqrt(overall / within)


def _ess(chains: np.ndarray) -> Floats:
    """Geyer's initial monotone sequence."""
    _, count, length = chains.shape
    size = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft(chains - chains.mean(axis=2, keepdims=True), size)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    autocovariance = fft.irfft(power, size)[:, : 2 * ((length - 1) // 2)] / length
    within, overall = _variances(chains)
    correlation = 1 - (within[:, None] - autocovariance) / overall[:, None]
    correlation[:, 0] = 1
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1)
    pairs[:, -1] = 0
    stop = np.argmax(pairs <= 0, axis=1)
    last = correlation[np.arange(len(stop)), 2 * stop]
    time = 2 * np.maximum(pairs, 0).sum(axis=1) - 1 + np.maximum(last, 0)
    return count * length / np.maximum(time, 1 / np.log10(count * length))
