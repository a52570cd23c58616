"""How well curves are decoded."""

import numpy as np

from bayes_pdf.decoders.dataset import Rows
from bayes_pdf.decoders.families import Family
from bayes_pdf.decoders.paper_data import on_paper_grid, split
from bayes_pdf.decoders.scaling import Standardiser
from bayes_pdf.physics.grid import Floats


def relative_error(decoded: Floats, truth: Floats) -> float:
    """The median relative L2 distance, over all flavours at once, on the paper's grid.

    ``decoded`` is [..., curve, flavor, x] on that grid, and ``truth`` is on the package's.
    """
    clean = on_paper_grid(truth)
    distances = np.linalg.norm(decoded - clean, axis=(-2, -1))
    return float(np.median(distances / np.linalg.norm(clean, axis=(-2, -1))))


def linear_regression(family: Family, rows: Rows, moments: Floats) -> Floats:
    """The baseline: curves on the paper's grid, linear in moments[curve, moment]."""
    xf = family.xf[split(len(family.xf)).training]
    inputs, targets = rows.noisy_values(xf, np.random.default_rng(3)), on_paper_grid(xf)
    scaler, mean = Standardiser.fit(inputs), targets.mean(axis=0)
    flat = (targets - mean).reshape(len(xf), -1)
    slope = np.linalg.lstsq(scaler.scaled(inputs)[:, 0], flat, rcond=1e-10)[0]
    return mean + (scaler.scaled(moments)[:, 0] @ slope).reshape(-1, *mean.shape)
