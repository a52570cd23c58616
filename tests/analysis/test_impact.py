"""Toy sets that are linear in four numbers, so that every answer has a closed form."""

import io
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import beta
from typer.testing import CliRunner

from bayes_pdf.analysis.impact import impact, read_impact
from bayes_pdf.analysis.impact.updates import published, updated
from bayes_pdf.cli import app
from bayes_pdf.errors import FitError, InputError
from bayes_pdf.io.lhapdf import read_lhapdf
from bayes_pdf.io.lhapdf.uncertainty import Uncertainty
from bayes_pdf.physics.linear import linear_data
from bayes_pdf.physics.observables import Ratio
from bayes_pdf.report.impact import impact_summary

KNOTS = np.concatenate([np.geomspace(1e-7, 0.1, 50, endpoint=False), np.linspace(0.1, 1, 70)])
SHAPES = [(0.7, 3.0), (1.5, 4.0), (0.7, 4.0), (2.0, 3.0)]  # two for u, then two for d
CENTER = np.array([1.7, 0.3, 0.9, 0.1])
SIGMAS = np.array([[3, -3, 1, 0], [1, 1, 0, 0.5], [0, 1, 2, -1], [0, 0, 1, 0.5]]) / 100
PRIOR = SIGMAS.T @ SIGMAS
OWNER = {"u": np.array([1, 1, 0, 0]), "d": np.array([0, 0, 1, 1])}
ROWS = [("u", 1, 0.325, 0.004), ("d", 2, 0.0435, 0.001), ("u", 3, 0.0405, 0.0005)]
CORRELATION = np.array([[1, 0.2, 0.5], [0.2, 1, 0], [0.5, 0, 1]])


def basis(quark, x):
    return OWNER[quark] * np.transpose([x**a * (1 - x) ** b / beta(a, b + 1) for a, b in SHAPES])


def integrals(quark, power):
    return OWNER[quark] * [beta(a + power, b + 1) / beta(a, b + 1) for a, b in SHAPES]


def write_set(folder, members, x=KNOTS, **info):
    """There is no sea, so q⁺ = q⁻. At 4 GeV every curve is 0.95 of itself at 2 GeV."""
    info |= {"Format": "lhagrid1", "NumMembers": len(members)}
    (folder / f"{folder.name}.info").write_text("".join(f"{k}: {v}\n" for k, v in info.items()))
    for index, member in enumerate(members):
        text = io.StringIO()
        columns = [np.outer(basis(quark, x) @ member, [1, 0.95]).ravel() for quark in "du"]
        header = f"PdfType: error\n---\n{' '.join(map(str, x))}\n2 4\n1 2"
        np.savetxt(text, np.transpose(columns), header=header, footer="---", comments="")
        (folder / f"{folder.name}_{index:04d}.dat").write_text(text.getvalue())
    return folder


def pairs(size):
    return [CENTER, *(CENTER + sign * size * sigma for sigma in SIGMAS for sign in (1, -1))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    members = pairs(1.6448536)
    return write_set(tmp_path_factory.mktemp("H"), members, ErrorType="hessian", ErrorConfLevel=90)


@pytest.fixture(scope="module")
def hessian(folder):
    return read_lhapdf(folder)


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    members = CENTER + np.random.default_rng(0).normal(size=(101, 4)) @ SIGMAS
    return read_lhapdf(write_set(tmp_path_factory.mktemp("R"), members, ErrorType="replicas"))


def closed_form(data, rows=ROWS, tolerance=1.0):
    design = np.array([integrals(quark, power) for quark, power, _, _ in rows])
    correlation = np.eye(len(rows)) if data.correlation is None else data.correlation
    noise = tolerance**2 * correlation * np.outer(data.errors, data.errors)
    gain = PRIOR @ design.T @ np.linalg.inv(design @ PRIOR @ design.T + noise)
    return CENTER + gain @ (data.values - design @ CENTER), PRIOR - gain @ design @ PRIOR


def widths(design, covariance):
    return np.sqrt(np.einsum("xi,ij,xj->x", design, covariance, design))


@pytest.mark.parametrize("tolerance", [1, 3])
def test_profiling_is_the_closed_form(table, hessian, tolerance):
    data = table(*ROWS, correlation=CORRELATION)
    mean, covariance = closed_form(data, tolerance=tolerance)
    study = impact(data, hessian, tolerance=tolerance)
    after = study["curves"].dataset.sel(stage="after", x=slice(0.01, 0.8))
    up, down = (basis(quark, after["x"].values) for quark in "ud")
    for name, design in {"u-": up, "d+": down, "u+ - d+": up - down}.items():
        error = widths(design, covariance)
        np.testing.assert_allclose(after["error"].sel(curve=name), error, rtol=2e-3)
        assert (abs(after["value"].sel(curve=name) - design @ mean) < 0.01 * error).all()
    u, d = up @ CENTER, down @ CENTER
    slope = down / u[:, None] - up * (d / u**2)[:, None]
    ratio = after.sel(curve="d/u")
    np.testing.assert_allclose(ratio["value"], d / u + slope @ (mean - CENTER), rtol=1e-3)
    np.testing.assert_allclose(ratio["error"], widths(slope, covariance), rtol=0.01)
    design = np.array([integrals(quark, power) for quark, power, _, _ in ROWS])
    pulls = [(data.values - design @ point) / data.errors for point in (CENTER, mean)]
    np.testing.assert_allclose(study["rows/pull"], pulls, atol=2e-3)
    assert float(after["remaining"].min()) < 0.95


def test_profiling_of_ct18_is_the_closed_form(table, real_data):
    pdf = read_lhapdf(real_data / "lhapdf/CT18NNLO.tar.gz")
    data = table(("u", 1, 0.355, 0.005), ("d", 3, 0.011, 0.0005))
    curves = impact(data, pdf, curves=["d-"], candidates=["u:1"])["curves"].dataset
    after = curves.sel(curve="d-", stage="after")
    moments = pdf.moments(["u+", "d+"], [1, 3], 2.0)[:, [0, 1], [0, 1]]
    members = np.hstack([moments, pdf.xf(["d-"], after["x"], 2.0)[:, 0]])
    shifts = (members[1::2] - members[2::2]) / (2 * 1.6448536269514722)
    prior = shifts.T @ shifts
    gain = prior[:, :2] @ np.linalg.inv(prior[:2, :2] + np.diag(data.errors**2))
    mean = members[0] + gain @ (data.values - moments[0])
    np.testing.assert_allclose(after["value"], mean[2:], rtol=1e-10)
    np.testing.assert_allclose(after["error"] ** 2, np.diag(prior - gain @ prior[:2])[2:], 1e-10)


def test_the_ranking_foretells_what_the_measurement_then_does(table, hessian):
    options = {"target": "d-", "at": 0.6, "precision": 0.01}
    plan = impact(table(ROWS[0]), hessian, **options)["plan"].dataset
    assert (np.diff(plan["remaining"]) >= 0).all()
    assert (plan["scan"].diff("precision") >= 0).all()
    assert plan["candidate"][0] == "<x^4> of d-"
    rows = [ROWS[0], ("d", 4, 1.0, 0.01 * float(plan["value"][0]))]
    at = basis("d", np.array([0.6]))
    first, both = (widths(at, closed_form(table(*r), r)[1]) for r in (rows[:1], rows))
    assert float(plan["remaining"][0]) == pytest.approx((both / first).item(), rel=1e-3)


def draws(count, columns, seed=0):
    """A stand-in for a replica set, with its values on each member."""
    pdf = SimpleNamespace(name="R", has_errors=True, uncertainty=Uncertainty("replicas", count))
    return pdf, np.random.default_rng(seed).normal(size=(count + 1, columns))


@given(st.floats(-1.5, 1.5), st.floats(0.5, 5))
def test_reweighting_agrees_with_the_gaussian_update(value, error):
    pdf, z = draws(20_000, 2)
    values, residuals = z @ [[1, 0.6], [0, 0.8]], (z[:, :1] - value) / error
    gain = np.array([1, 0.6]) / (1 + error**2)
    for method in ("reweight", "gaussian"):
        state = updated(pdf, residuals, method)
        assert state.method == method
        np.testing.assert_allclose(state.center(values), gain * value, atol=0.04)
        np.testing.assert_allclose(state.error(values), np.sqrt(1 - gain * [1, 0.6]), rtol=0.03)


def test_chance_correlations_among_replicas_narrow_nothing():
    pdf, z = draws(100, 2030)
    state = updated(pdf, 30 * z[:, :30], "gaussian")
    ratio = state.error(z[:, 30:]) / published(pdf).error(z[:, 30:])
    assert np.mean(ratio**2) == pytest.approx(1, abs=0.01)


def test_too_few_effective_replicas_never_yield_a_band(table, replicas):
    sharp, blunt = table(("u", 1, 0.325, 0.0005)), table(("u", 1, 0.325, 0.02))
    assert impact(blunt, replicas).attrs["method"] == "reweight"
    study = impact(sharp, replicas)
    assert study.attrs["method"] == "gaussian"
    assert "Reweighting would leave" in impact_summary(study)
    with pytest.raises(FitError, match="effective replicas"):
        impact(sharp, replicas, method="reweight")
    pdf, z = draws(100, 70)
    with pytest.raises(FitError, match="fix 70 directions"):
        updated(pdf, 100 * z, "auto")
    with pytest.raises(FitError, match="effective replicas"):
        published(draws(20, 1)[0])


def test_data_far_from_the_set_are_flagged_and_then_refused(table, hessian):
    design = integrals("u", 1)
    center, sigma = design @ CENTER, np.sqrt(design @ PRIOR @ design)
    study = impact(table(("u", 1, center + 4 * sigma, sigma / 4)), hessian)
    assert float(study["rows/tension"]) == pytest.approx(4 / np.hypot(1, 0.25), rel=1e-3)
    assert "Warning" in impact_summary(study)
    with pytest.raises(FitError, match="standard deviations"):
        impact(table(("u", 1, center + 7 * sigma, sigma / 4)), hessian)


def test_linear_rows_and_curves_are_taken_at_their_own_scales(hessian):
    exact = basis("u", np.array([0.3]))[0] @ CENTER
    data = linear_data([[1.0]], [0.3], [0.95 * exact], [1e-4], flavor="u+", scale=4.0)
    study = impact(data, hessian, curve_scale=2.0, curves=["u"])
    assert abs(study["rows/pull"]).max() < 0.01
    shown = study["curves/value"].sel(curve="u", x=0.3, stage="before")
    assert float(shown) == pytest.approx(exact, rel=1e-4)


def test_a_ratio_row_is_taken_member_by_member(table, hessian):
    data = table(ROWS[2], ROWS[0])
    ratio = Ratio(*(row.observable for row in data.rows))
    data = replace(data, rows=(replace(data.rows[0], observable=ratio, value=0.125, error=0.01),))
    expected = integrals("u", 3) @ CENTER / (integrals("u", 1) @ CENTER)
    assert float(impact(data, hessian)["rows/value"][0, 0]) == pytest.approx(expected, rel=1e-4)


def test_nothing_is_extrapolated_in_x(table, tmp_path):
    pdf = read_lhapdf(write_set(tmp_path, pairs(1), KNOTS[KNOTS < 0.8], ErrorType="hessian"))
    point = linear_data([[1.0]], [0.85], [0.01], [1e-6], flavor="u+", scale=2.0)
    for data in (table(("u", 6, 0.005, 1e-4)), point):
        with pytest.raises(InputError, match=r"row 1.*covers only"):
            impact(data, pdf)
    assert impact(table(("u", 1, 0.325, 0.02)), pdf)["curves/x"].max() < 0.8


def test_a_ratio_is_blank_where_its_denominator_may_vanish(table, hessian):
    ratio = impact(table(*ROWS), hessian, curves=["u/(u - 2d)"])["curves/value"][0, 0]
    assert ratio.sel(x=slice(0.01, 0.2)).isnull().any()
    assert ratio.sel(x=0.4) > 1


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"scale": 9.0}, {}, "not extrapolated"),
        ({"polarization": "helicity"}, {}, "not a helicity set"),
        ({}, {"polarization": "helicity"}, "data are unpolarized"),
        ({}, {"method": "reweight"}, "needs replicas"),
        ({}, {"method": "magic"}, "unknown method"),
        ({}, {"tolerance": np.nan}, "tolerance"),
        ({}, {"precision": 5}, "fraction"),
        ({}, {"candidates": ["u 2"]}, "FLAVOR:POWER"),
        ({}, {"at": (0.7, 0.5)}, "rising pair"),
        ({}, {"target": "ubar"}, "no error"),
        ({}, {"curves": ["u/d/u"]}, "ratio of two"),
    ],
)
def test_refusals_name_their_cause(table, hessian, changes, options, message):
    with pytest.raises(InputError, match=message):
        impact(replace(table(*ROWS), **changes), hessian, **options)


def test_the_hadron_must_be_the_sets(table, hessian):
    with pytest.raises(InputError, match=r"for the pion.*proton"):
        impact(table(ROWS[0], hadron="pion"), hessian)


def test_the_command_stores_what_python_returns_and_needs_no_jax(table, folder, tmp_path):
    data, out = tmp_path / "data.csv", tmp_path / "impact.nc"
    data.write_text("flavor,power,value,error,scale\nu,1,0.325,0.004,2\n")
    script = (
        "import sys; from bayes_pdf.cli import app; app(standalone_mode=False);"
        " assert 'jax' not in sys.modules"
    )
    arguments = ["impact", data, "--set", folder, "--out", out, "--curve", "d/u"]
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    assert "Hessian profiling" in printed
    assert out.with_suffix(".png").exists()
    expected = impact(table(ROWS[0]), folder, curves=["d/u"])
    xr.testing.assert_allclose(read_impact(out)["curves"].dataset, expected["curves"].dataset)
    expected.attrs["impact_format_version"] = 2
    expected.to_netcdf(out, engine="h5netcdf")
    with pytest.raises(InputError, match="newer"):
        read_impact(out)


def test_without_data_the_command_only_ranks(folder, tmp_path):
    arguments = ["impact", "--set", str(folder), "--out", str(tmp_path / "plan.nc")]
    assert "scale" in str(CliRunner().invoke(app, arguments).exception)
    result = CliRunner().invoke(app, [*arguments, "--scale", "2", "--candidate", "d:2:0.01"])
    assert "<x^2> of d-" in result.output
    assert "rows" not in read_impact(tmp_path / "plan.nc")
