"""The moments that a lattice calculation would reach next."""

from collections.abc import Sequence

from bayes_pdf.physics.measurements import Measurements
from bayes_pdf.physics.observables import MAX_POWER, Moment, Ratio


def next_moments(data: Measurements, flavors: Sequence[str], count: int = 2) -> list[Moment]:
    """For each measured flavour, the ``count`` powers above its highest, if ``flavors`` allow."""
    forms = (row.observable for row in data.rows)
    numerators = (form.numerator if isinstance(form, Ratio) else form for form in forms)
    measured = [form for form in numerators if isinstance(form, Moment)]
    # Moved to one common power, the rows of one flavour become equal.
    highest = {
        moment.shifted(1 - moment.power, data.hadron): moment
        for moment in sorted(measured, key=lambda moment: moment.power)
    }
    following = (
        moment.shifted(steps, data.hadron)
        for moment in highest.values()
        for steps in range(1, min(count, MAX_POWER - moment.power) + 1)
    )
    needed = {moment: data.hadron.reduce(dict(moment.terms)) for moment in following}
    return [moment for moment, terms in needed.items() if terms and set(terms) <= set(flavors)]
