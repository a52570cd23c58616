import csv
import os
import runpy
from pathlib import Path

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

import bayes_pdf as bp
from bayes_pdf.analysis.export import export_csv, export_lhapdf
from bayes_pdf.cli import app
from bayes_pdf.io.lhapdf import writer
from bayes_pdf.replicas.compression import representative_draws
from bayes_pdf.replicas.evolve import evolve

WORDS = 'x: [1, "2"]\n---\nNumMembers: 3 # é\\'
SMALL = {"members": 4, "q_max": 2.5}


@pytest.fixture(scope="module")
def pion_set(pion_result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets") / "1e3"
    export_lhapdf(pion_result, folder, members=12, q_max=20.0, description=WORDS, authors="no")
    return folder


def lines_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_official_lhapdf_returns_our_curves_and_uncertainties(pion_result, pion_set):
    python = os.environ.get("BAYES_PDF_LHAPDF_PYTHON")
    if not python:
        pytest.skip("BAYES_PDF_LHAPDF_PYTHON is unset")
    checks = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "evolution.py"))
    misses = checks["lhapdf_misses"](python, pion_result, pion_set, [2.0, 3.3, 12.0], 12)
    assert max(miss for name, miss in misses.items() if "posterior" not in name) < 1e-3


@pytest.mark.parametrize("scale", [2.0, 7.0])
def test_moments_reads_the_set_back(pion_result, pion_set, scale):
    data = bp.lhapdf_moments(pion_set, scale=scale, max_power=3, flavors=["u", "g"])
    moved, chosen = evolve(pion_result, scale), representative_draws(pion_result, 12)
    draws = np.array([bp.moment(moved, f, n).values.ravel() for f in "ug" for n in (1, 2, 3)])
    assert data.hadron.name == "pion"
    np.testing.assert_allclose(data.values, draws[:, chosen].mean(axis=1), rtol=1e-3)
    np.testing.assert_allclose(data.errors, draws[:, chosen].std(axis=1, ddof=1), rtol=5e-3)


def test_set_says_what_was_not_measured_and_keeps_text_as_text(pion_set):
    info = yaml.safe_load((pion_set / "1e3.info").read_text("utf-8"))
    assert (info["Particle"], info["NumMembers"], info["Authors"]) == (211, 13, "no")
    assert info["SetDesc"].startswith(WORDS.replace("\n", " "))
    assert "Prior only: s+, c+, g." in info["SetDesc"]
    assert info["PriorOnlyFlavors"] == ["s+", "c+", "g"]
    assert (info["AssumedZeroFlavors"], info["AbsentFlavors"]) == (["s-", "c-"], ["t"])
    assert info["AlphaS_Qs"].count(4.75) == 2
    pdf = bp.read_lhapdf(pion_set)
    xf = pdf.xf(["u-", "d-", "b+"], [0.3], 10.0)[..., 0]
    np.testing.assert_allclose(xf[0], xf[1:].mean(axis=0), rtol=1e-6)
    np.testing.assert_allclose(xf[:, 0], -xf[:, 1], rtol=1e-6)
    assert (xf[:, 2] > 0).all()


def test_only_a_set_of_ours_is_replaced_and_only_by_a_whole_one(pion_result, tmp_path, monkeypatch):
    folder = tmp_path / "Set"
    export_lhapdf(pion_result, folder, members=6, q_max=2.5)
    export_lhapdf(pion_result, folder, **SMALL)
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert len(before) == 6

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(bp.InputError, match="No space"):
        patch.setattr(writer, "_grids", full_disk)
        export_lhapdf(pion_result, folder, **SMALL)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
    assert list(tmp_path.iterdir()) == [folder]

    (folder / "Set.info").write_text("SetDesc: a global fit\n")
    (tmp_path / "file").write_text("mine")
    for taken in (folder, tmp_path, tmp_path / "file"):
        with pytest.raises(bp.InputError, match="left alone"):
            export_lhapdf(pion_result, taken, **SMALL)


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("My set", {}, "names the set"),
        ("Set", {"members": 1}, "2 to 1000 replicas"),
        ("Set", {"q_max": 1.5}, "must rise"),
        ("Set", {"q_min": 0.2}, "alpha_s is above"),
    ],
)
def test_bad_settings_write_nothing(pion_result, tmp_path, name, settings, cause):
    with pytest.raises(bp.InputError, match=cause):
        export_lhapdf(pion_result, tmp_path / name, **settings)
    assert not list(tmp_path.iterdir())


def test_result_without_a_gluon_gives_csv_but_no_set(pion_result, tmp_path):
    partial = pion_result.sel(flavor=["u+", "u-"])
    with pytest.raises(bp.InputError, match=r"has no s\+, c\+, g"):
        export_lhapdf(partial, tmp_path / "Set")
    assert "only the non-singlet" in export_csv(partial, bands=tmp_path / "b.csv", scale=3.0)
    assert {line["flavor"] for line in lines_of(tmp_path / "b.csv")} == {"u-"}


def test_command_writes_bands_and_replicas_at_another_scale(pion_result, tmp_path):
    post, bands, replicas = (tmp_path / name for name in ("post.nc", "b.csv", "r.csv"))
    bp.write_result(pion_result, post)
    arguments = [post, "--bands", bands, "--replicas", replicas, "--scale", 4, "--members", 5]
    run = CliRunner().invoke(app, ["export", *map(str, arguments)], catch_exceptions=False)
    assert "Prior only: s+, c+, g." in run.output

    moved = evolve(pion_result, 4.0)
    line = next(r for r in lines_of(bands) if (r["flavor"], r["x"]) == ("g", "0.3"))
    assert (line["status"], line["scale"]) == ("prior only", "4")
    assert float(line["upper95"]) == pytest.approx(bp.band(moved, "g", 0.3, level=0.95).upper[0])
    values = [float(r["xf"]) for r in lines_of(replicas) if (r["flavor"], r["x"]) == ("u-", "0.5")]
    expected = bp.curve(moved, "u-", 0.5).values.ravel()[representative_draws(pion_result, 5)]
    np.testing.assert_allclose(values, expected, rtol=1e-7)

    for wrong in ([], ["--bands", post], ["--lhapdf", tmp_path / "Set", "--scale", 3]):
        run = CliRunner().invoke(app, ["export", *map(str, [post, *wrong])])
        assert isinstance(run.exception, bp.InputError)
