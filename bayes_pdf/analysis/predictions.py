"""The moments that a lattice calculation would reach next."""

from bayes_pdf.physics.measurements import Measurements
from bayes_pdf.physics.observables import MAX_POWER, Moment


def next_moments(data: Measurements, count: int = 2) -> list[Moment]:
    """For each measured flavour, the ``count`` powers above its highest."""
    measured = [row.observable for row in data.rows if isinstance(row.observable, Moment)]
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
    return [moment for moment in dict.fromkeys(following) if data.hadron.reduce(dict(moment.terms))]
