"""The test cases built from global fits, and how a band is scored against the fit behind them.

The fits are read from the folder ``lhapdf`` under ``BAYES_PDF_TEST_DATA``.
"""

import os
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import xarray as xr

import bayes_pdf as bp
from bayes_pdf.io.lhapdf import PdfSet

FITS = ("CT18NNLO", "NNPDF40_nnlo_as_01180", "CT10nlo", "CJ15nlo_mod")
FLAVORS = ("u+", "u-", "d+", "d-")
POINTS = np.geomspace(0.01, 0.9, 60)
LATTICE_ERRORS = (0.03, 0.07, 0.15)
EXAMPLES = Path(__file__).parents[1] / "examples"


def data_folder() -> Path:
    return Path(
        os.environ.get("BAYES_PDF_TEST_DATA")
        or sys.exit("Set BAYES_PDF_TEST_DATA to a folder that holds lhapdf/NAME.tar.gz.")
    )


@cache
def global_fit(name: str) -> PdfSet:
    return bp.read_lhapdf(data_folder() / "lhapdf" / f"{name}.tar.gz")


def paper_case(name: str) -> bp.Measurements:
    """Moments 1 to 15 of u and d at the fit's lowest scale, with the fit's own covariance."""
    fit = global_fit(name)
    return bp.lhapdf_moments(fit, scale=fit.q_min, max_power=15)


def lattice_case(name: str, seed: int | None = None, scale: float = 2.0) -> bp.Measurements:
    """Moments 1 to 3 with independent lattice-like errors, fluctuated unless the seed is None."""
    exact = bp.lhapdf_moments(global_fit(name), scale=scale, max_power=3, relative_error=0.1)
    errors = abs(exact.values) * np.resize(LATTICE_ERRORS, len(exact))
    values = exact.values
    if seed is not None:
        values = np.random.default_rng([seed, *name.encode()]).normal(values, errors)
    rows = zip(exact.rows, values, errors, strict=True)
    return replace(
        exact,
        rows=tuple(replace(r, value=v, error=e) for r, v, e in rows),
        correlation=None,
        notes=(),
    )


def truth(name: str, scale: float, flavors: tuple[str, ...] = FLAVORS) -> np.ndarray:
    """x·q[flavor, point]"""
    fit = global_fit(name)
    return fit.central(fit.xf(flavors, POINTS, scale))


def bulk(curves: np.ndarray) -> np.ndarray:
    """Where each curve is above a tenth of its peak."""
    return abs(curves) > 0.1 * abs(curves).max(axis=-1, keepdims=True)


def draws_at_points(result: xr.DataTree, flavors: tuple[str, ...] = FLAVORS) -> np.ndarray:
    """x·q[draw, flavor, point]"""
    return np.stack([np.concatenate(bp.curve(result, f, POINTS).values) for f in flavors], axis=1)


def score(draws: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """In percent, over the bulk."""
    inside = bulk(true)
    low95, low68, median, high68, high95 = np.quantile(
        draws, [0.025, 0.16, 0.5, 0.84, 0.975], axis=0
    )
    error = abs(median / true - 1)
    shares = {
        "mean error": error[inside].mean(),
        "worst above x = 0.1": error[inside & (POINTS > 0.1)].max(),
        "68% covers": ((low68 < true) & (true < high68))[inside].mean(),
        "95% covers": ((low95 < true) & (true < high95))[inside].mean(),
        "68% half-width": ((high68 - low68) / 2 / abs(true))[inside].mean(),
    }
    return {name: 100 * float(share) for name, share in shares.items()}


def mean_of(scores: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([row[name] for row in scores])) for name in scores[0]}


def print_table(title: str, rows: dict[str, dict[str, float]], digits: int = 1) -> None:
    """As Markdown, ready for the docs."""
    columns = list(next(iter(rows.values())))
    print(f"\n| {title} | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{row[c]:.{digits}f}' for c in columns)} |", flush=True)
