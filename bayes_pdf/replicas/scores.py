"""How well draws describe a known truth: a proper score, ranks, and a test of their uniformity."""

import numpy as np
from scipy.special import bdtr, bdtrc, gammaln, xlogy

from bayes_pdf.physics.grid import Floats

RANKED_DRAWS = 99
STEPS: Floats = np.arange(1, RANKED_DRAWS + 1) / (RANKED_DRAWS + 1)
"""Where the ranks' distribution function is compared with the uniform one."""

_ROUNDING = 1e-10


def crps(draws: Floats, truth: Floats) -> Floats:
    """The continuous ranked probability score of draws[draw, ...], in the truth's units.

    It is E|draw − truth| − ½ E|draw − draw′|, in the form that does not favour many draws.
    """
    count = len(draws)
    weights = (2 * np.arange(count) - count + 1) / (count * (count - 1))
    return abs(draws - truth).mean(axis=0) - np.tensordot(weights, np.sort(draws, axis=0), 1)


def fractional_ranks(draws: Floats, truth: Floats, generator: np.random.Generator) -> Floats:
    """The truth's place among thinned draws[draw, quantity]: uniform on (0, 1) if it is one more.

    It is spread over the gap between its neighbours, and over the draws that it ties with. So the
    number of draws does not matter, and a quantity that a sum rule fixes is uniform too.
    """
    kept = draws[np.linspace(0, len(draws) - 1, min(len(draws), RANKED_DRAWS)).astype(int)]
    tied = abs(kept - truth) <= _ROUNDING * abs(truth)
    below = ((kept < truth) & ~tied).sum(axis=0)
    return (below + (tied.sum(axis=0) + 1) * generator.random(truth.shape)) / (len(kept) + 1)


def rank_counts(ranks: Floats) -> np.ndarray:
    """[step, ...]: how many of ranks[simulation, ...] lie below each of ``STEPS``."""
    return np.array([(ranks < step).sum(axis=0) for step in STEPS])


def uniformity(ranks: Floats) -> float:
    """The chance that uniform ranks stray as far as ranks[simulation] do, at any of ``STEPS``.

    This is the test of Säilynoja, Bürkner and Vehtari (2022), computed exactly.
    """
    tails = _tails(len(ranks))
    least = tails[np.arange(len(STEPS)), rank_counts(ranks)].min()
    # Each step adds at most this chance, and the bound is the better figure below rounding.
    return min(_chance_of_leaving(tails > least * (1 + 1e-9)), 2 * len(STEPS) * float(least))


def simultaneous_band(count: int, chance: float) -> tuple[np.ndarray, np.ndarray]:
    """The least and most ``rank_counts`` at which ``uniformity`` is above this chance."""
    tails = _tails(count)
    safe, unsafe = chance / (2 * len(STEPS)), chance
    for _ in range(20):
        middle = np.sqrt(safe * unsafe)
        if _chance_of_leaving(tails > middle) > chance:
            unsafe = middle
        else:
            safe = middle
    inside = tails > safe
    return inside.argmax(axis=1), count - inside[:, ::-1].argmax(axis=1)


def _tails(count: int) -> Floats:
    """[step, number below it]: the smaller binomial tail that includes that number."""
    numbers, steps = np.arange(count + 1), STEPS[:, None]
    return np.minimum(bdtr(numbers, count, steps), bdtrc(numbers - 1, count, steps))


def _chance_of_leaving(inside: np.ndarray) -> float:
    """Uniform ranks are a Poisson process, given its total. Follow the paths that stay inside."""
    count = inside.shape[1] - 1

    def poisson(number: np.ndarray | int, mean: float) -> Floats:
        return np.exp(xlogy(number, mean) - mean - gammaln(number + 1))

    jumps = poisson(np.arange(count + 1), count * STEPS[0])
    jumps = jumps[: np.flatnonzero(jumps > 1e-20)[-1] + 1]
    paths = np.ones(1)
    for allowed in inside:
        paths = np.pad(np.convolve(paths, jumps), (0, count))[: count + 1] * allowed
    return max(1 - float(np.convolve(paths, jumps)[count] / poisson(count, count)), 1e-12)
