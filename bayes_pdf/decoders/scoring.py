"""How well curves are decoded."""

import numpy as np

from bayes_pdf.decoders.paper_data import on_paper_grid
from bayes_pdf.physics.grid import Floats


def relative_error(decoded: Floats, truth: Floats) -> float:
    """The median relative L2 distance, over all flavours at once, on the paper's grid.

    ``decoded`` is [..., curve, flavor, x] on that grid, and ``truth`` is on the package's.
    """
    clean = on_paper_grid(truth)
    distances = np.linalg.norm(decoded - clean, axis=(-2, -1))
    return float(np.median(distances / np.linalg.norm(clean, axis=(-2, -1))))
