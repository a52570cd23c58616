"""What holds for the moments of any positive distribution, to explain why data do not fit."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np

from bayes_pdf.physics.measurements import Measurements
from bayes_pdf.physics.observables import Moment

_CLEARLY = 2.0  # σ


class _Single(NamedTuple):
    """A row that measures one curve, scaled so that it should be positive."""

    row: int
    curve: str
    power: int
    value: float
    error: float


def broken_laws(data: Measurements) -> Iterator[tuple[str, list[int]]]:
    """Each law that the data clearly break, with the rows that break it."""
    hadron = data.hadron
    if hadron.is_polarized:
        return
    singles = []
    for index, row in enumerate(data.rows):
        if not isinstance(row.observable, Moment):
            continue
        terms, power = hadron.reduce(dict(row.observable.terms)), row.observable.power
        if power == 0 or not terms:
            fixed = sum(hadron.numbers.get(curve, 0) * factor for curve, factor in terms.items())
            source = "number sum rule" if terms else "prior"
            if abs(row.value - fixed) > _CLEARLY * row.error:
                yield (
                    f"The {source} of the {hadron.name} fixes {row.observable} at {fixed:g}.",
                    [index],
                )
        elif abs(row.value) > max(map(abs, terms.values())):
            yield "That takes a momentum fraction above 1.", [index]
        elif len(terms) == 1:
            ((curve, factor),) = terms.items()
            factor *= np.sign(hadron.numbers.get(curve, 1))
            singles.append(
                _Single(index, curve, power, row.value / factor, row.error / abs(factor))
            )

    for single in singles:
        if single.value < -_CLEARLY * single.error:
            yield "A positive distribution has no moment of that sign.", [single.row]
    rule = hadron.momentum_rule
    momenta = {s.curve: s for s in singles if s.power == 1 and s.curve in rule}.values()
    if (total := sum(rule[s.curve] * s.value for s in momenta)) > 1:
        yield f"The momentum fractions add up to {total:.3g}, above 1.", [s.row for s in momenta]
    for low, high in permutations(singles, 2):
        bounded = low.curve in (high.curve, f"{high.curve[0]}+") and low.power < high.power
        if bounded and high.value - low.value > _CLEARLY * np.hypot(low.error, high.error):
            law = "The moments of a positive distribution fall as the power rises; these do not."
            yield law, [low.row, high.row]
