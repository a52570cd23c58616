"""How much of a moment may lie outside a set's range in x. It is judged, and never added."""

from collections.abc import Mapping

import numpy as np

from bayes_pdf.io.lhapdf.pdf_set import PdfSet
from bayes_pdf.physics.grid import Floats

_LEVER = 3.0
"""Slopes are taken between an edge of the grid and a point this many times as far from 0 or 1."""
_SLOWEST_DECAY = 0.1
"""Rounding noise at an edge can mimic a divergence, so no tail is taken to die more slowly."""


def outside_grid(pdf: PdfSet, terms: Mapping[str, float], power: int, scale: float) -> float:
    """The size of a moment beyond both edges, if the power law at each edge went on."""

    def size(x: Floats) -> Floats:
        curves = np.array(list(terms.values())) @ pdf.xf(list(terms), x, scale)
        # The root mean square has no nodes, and counts members that stray where data end.
        return np.sqrt(np.mean(curves**2, axis=0)) + np.finfo(float).tiny

    gap = max(1 - pdf.x_max, 0.0)
    probes = np.array([pdf.x_min, pdf.x_min * _LEVER, pdf.x_max, 1 - gap * _LEVER])
    edges, inner = size(probes.clip(pdf.x_min, pdf.x_max)).reshape(2, 2).T
    low_slope, high_slope = (np.log(inner) - np.log(edges)) / np.log(_LEVER)
    below = edges[0] * pdf.x_min**power / max(power + low_slope, _SLOWEST_DECAY)
    above = edges[1] * gap * max(pdf.x_max ** (power - 1), 1) / (1 + max(high_slope, 0))
    return float(below + above)
