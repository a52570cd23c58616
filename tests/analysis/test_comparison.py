"""Comparisons of priors whose evidence and leave-one-out predictions are known exactly."""

import base64
import csv
import html
import io
import json
import re
import sys
from dataclasses import dataclass, replace
from html.parser import HTMLParser

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import softmax

import bayes_pdf as bp
from bayes_pdf.analysis.calibration import calibrate
from bayes_pdf.analysis.comparison import run
from bayes_pdf.analysis.comparison.average import votes, weights
from bayes_pdf.analysis.comparison.entries import ENSEMBLE, entry_for
from bayes_pdf.analysis.comparison.information import information_gain
from bayes_pdf.analysis.comparison.run import compare
from bayes_pdf.analysis.comparison.tree import (
    compare_results,
    read_comparison,
    result_of,
    scores,
    write_comparison,
)
from bayes_pdf.cli import main
from bayes_pdf.inference.ensembles import ENSEMBLES
from bayes_pdf.inference.tension import unfit
from bayes_pdf.physics.hadrons import PION
from bayes_pdf.priors.base import ConditionallyGaussianPrior, GaussianCurves
from bayes_pdf.replicas.tree import Fit
from bayes_pdf.report.bands import plot_band
from bayes_pdf.report.comparison_curves import plot_methods, plot_ratios
from bayes_pdf.report.page import write_report
from bayes_pdf.report.verdict import comparison_summary, verdict

BASIS = np.stack([bp.X**0.5 * (1 - bp.X) ** b for b in (1, 2, 4)])
POWERS = np.array([1, 3, 5])
DESIGN = bp.moment_weights(POWERS[:, None]) @ BASIS.T
CORRELATION = np.array([[1, 0.3, 0.1], [0.3, 1, 0.5], [0.1, 0.5, 1]])
VALUES, ERRORS = np.array([0.26, 0.04, 0.012]), np.array([1e-4, 0.02, 0.008])
COVARIANCE = CORRELATION * np.outer(ERRORS, ERRORS)
LAWS = {"sampled": (0.4, 0.3), "exact": (0.55, 0.1)}
LABEL = "<script>alert(1)</script> $\\oops{ & 50%"


class Sampled(bp.Prior):
    flavors = ("u+",)

    def sample(self, flavors):
        law = dist.Normal(*LAWS["sampled"]).expand([3]).to_event()
        return (numpyro.sample("c", law) @ BASIS)[None]


class Exact(ConditionallyGaussianPrior):
    flavors = ("u+",)

    def conditional(self, flavors):
        mean, width = LAWS["exact"]
        return GaussianCurves(
            mean * BASIS.sum(axis=0)[None], lambda r: width * r @ BASIS, (1, 3), lambda _: 1.0
        )


@dataclass(frozen=True, eq=False)
class Broken(bp.Prior):
    def sample(self, flavors):
        raise RuntimeError("out of ideas")


def marginal(name):
    mean, width = LAWS[name]
    return mean * DESIGN.sum(axis=1), COVARIANCE + width**2 * DESIGN @ DESIGN.T


def given_the_others(name, row):
    mean, covariance = marginal(name)
    others = np.delete(np.arange(3), row)
    gain = np.linalg.solve(covariance[np.ix_(others, others)], covariance[others, row])
    variance = covariance[row, row] - gain @ covariance[others, row]
    return stats.norm(mean[row] + gain @ (VALUES - mean)[others], np.sqrt(variance))


def perturbed_fits(data, noise, generator, report):
    """An ensemble of regularised fits to replicas, which here is the posterior of ``Sampled``."""
    design, (mean, width) = data.weights(["u+"])[:, 0] @ BASIS.T, LAWS["sampled"]
    starts = generator.normal(mean, width, (2000, 3))
    replicas = generator.multivariate_normal(data.values, noise.covariance, len(starts))
    gain = np.linalg.solve(design @ design.T + noise.covariance / width**2, design)
    ends = starts + (replicas - starts @ design.T) @ gain
    return Fit("fits", ("u+",), (ends @ BASIS)[None, :, None], (starts @ BASIS)[None, :, None])


@pytest.fixture(scope="module")
def data(table):
    rows = [("u", *row) for row in zip(POWERS, VALUES, ERRORS, strict=True)]
    plain = table(*rows, hadron="pion", correlation=CORRELATION)
    return replace(plain, rows=tuple(replace(row, label=LABEL) for row in plain.rows))


@pytest.fixture(scope="module")
def comparison(data):
    methods = {
        "sampled": Sampled(PION, 2.0),
        "broken": Broken(PION, 2.0),
        "exact": Exact(PION, 2.0),
        LABEL: "perturbed",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(ENSEMBLES, "perturbed", f"{__name__}:perturbed_fits")
        return compare(data, methods, progress=False)


@pytest.fixture
def command(monkeypatch, capsys):
    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["bayes-pdf", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return invoke


@pytest.mark.parametrize("name", LAWS)
def test_evidence_matches_the_closed_form(comparison, name):
    own = scores(comparison).sel(prior=name)
    exact = stats.multivariate_normal(*marginal(name)).logpdf(VALUES)
    assert abs(own["log_evidence"] - exact) < 4 * own["log_evidence_error"] + 1e-8 < 0.1


@pytest.mark.parametrize(("name", "law"), [*zip(LAWS, LAWS, strict=True), (LABEL, "sampled")])
def test_leave_one_out_matches_the_closed_form_for_correlated_rows(comparison, name, law):
    own = scores(comparison).sel(prior=name)
    assert own["loo_how"][0] == "refit"  # no reweighting can undo so precise a row
    assert ("importance" in own["loo_how"].values) == (name in LAWS)
    for row in range(3):
        exact, found = given_the_others(law, row), own.isel(row=row)
        assert found["loo_log_density"] == pytest.approx(exact.logpdf(VALUES[row]), abs=0.1)
        assert found["loo_mean"] == pytest.approx(exact.mean(), abs=0.15 * exact.std())
        assert found["loo_spread"] == pytest.approx(exact.std(), rel=0.1)


def test_the_average_mixes_posteriors_by_evidence_and_leaves_out_the_ensemble(comparison):
    shares = softmax([stats.multivariate_normal(*marginal(name)).logpdf(VALUES) for name in LAWS])
    assert 0.1 < shares[0] < 0.9
    np.testing.assert_allclose(scores(comparison)["weight"], [*shares, np.nan], atol=0.01)
    average = result_of(comparison, "average")
    sources = average["sample_stats/method_index"].values[0]
    np.testing.assert_allclose(np.bincount(sources) / len(sources), shares, atol=0.01)
    draws = bp.moment(average, "u", 7).values[0]
    for index, name in enumerate(LAWS):
        own = scores(comparison).sel(prior=name, moment="<x^7> of u+")
        assert draws[sources == index].std() == pytest.approx(
            own["predicted_error"].item(), rel=0.15
        )
    np.testing.assert_allclose(
        average["posterior/prediction"][0, :, 1], bp.moment(average, "u", 3)[0]
    )
    assert "mixture of posteriors" in bp.summary(average)


def test_two_priors_two_sigma_apart_make_half_the_variance_however_often_one_is_run(comparison):
    results = {name: result_of(comparison, "exact") for name in ("decoder", "parametric", "gp")}
    for name, result in results.items():
        result.attrs["prior"] = name
    xf = results["gp"]["posterior/xf"]
    results["gp"]["posterior/xf"] = xf + 2 * xf.std(("chain", "draw"))
    found = scores(compare_results(results))
    np.testing.assert_allclose(found["prior_share"], 0.5)
    np.testing.assert_allclose(found["shift"].sel(reference="decoder", prior="gp"), 2, rtol=1e-3)


def test_decoder_and_parametric_share_one_vote(comparison):
    def entry(prior, log_evidence=0.0):
        result = result_of(comparison, "exact")
        result.attrs["prior"] = prior
        return replace(entry_for(prior, result), log_evidence=log_evidence)

    decoder, parametric, gp = map(entry, ("decoder", "parametric", "gp"))
    np.testing.assert_allclose(weights([decoder, parametric, gp]), [0.25, 0.25, 0.5])
    np.testing.assert_allclose(weights([decoder, gp]), [0.5, 0.5])
    assert np.isnan(weights([entry("decoder", np.nan), gp, entry("nngp")])).all()
    np.testing.assert_allclose(votes(["a", "a", ENSEMBLE, "b"]), [0.25, 0.25, 0, 0.5])


@given(st.floats(-1, 1), st.floats(0.01, 1), st.sampled_from([np.positive, np.negative, np.exp]))
def test_information_is_the_divergence_on_any_scale(shift, width, transform):
    normals = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)[:, None]
    exact = ((shift**2 + width**2 - 1) / 2 - np.log(width)) / np.log(2)
    found = information_gain(transform(shift + width * normals), transform(normals))
    assert found[0] == pytest.approx(exact, abs=0.4 if transform is np.exp else 0.01)


def test_a_failure_is_reported_and_loses_nothing_else(comparison, data):
    assert json.loads(comparison.attrs["failures"]) == {"broken": "RuntimeError: out of ideas"}
    assert "broken gave no result. RuntimeError: out of ideas." in comparison_summary(comparison)
    with pytest.raises(RuntimeError):
        compare(data, [Broken(PION, 2.0)], progress=False)


def test_the_verdict_follows_the_priors(comparison):
    exact = result_of(comparison, "exact")
    other = exact.copy(deep=True)
    other.attrs["prior"] = "another"

    def headline(xf):
        other["posterior/xf"] = xf
        return verdict(compare_results({"a": exact, "b": other})).headline

    xf = exact["posterior/xf"]
    assert headline(xf) == "The priors agree, on the curves and on their errors."
    assert "sets the width" in headline(3 * xf - 2 * xf.mean(("chain", "draw")))
    assert "disagree on u+" in headline(xf + 3 * xf.std(("chain", "draw")))
    assert "has not been tested" in verdict(compare_results({"a": exact})).headline
    refused = comparison.copy()
    refused.attrs["failures"] = json.dumps(
        {"decoder": str(unfit(bp.recorded_data(exact), [0], ""))}
    )
    assert verdict(refused).headline.startswith("Check the data")


def test_a_stored_comparison_reads_back(comparison, tmp_path):
    write_comparison(comparison, tmp_path / "stored.nc")
    stored = read_comparison(tmp_path / "stored.nc")
    xr.testing.assert_equal(scores(stored), scores(comparison))
    np.testing.assert_allclose(
        stored["average/posterior/xf"], comparison["average/posterior/xf"], 1e-6
    )
    stored.attrs["format_version"] = 2
    write_comparison(stored, tmp_path / "newer.nc")
    with pytest.raises(bp.InputError, match="newer"):
        read_comparison(tmp_path / "newer.nc")


def test_a_method_has_one_colour_in_every_plot(comparison):
    def colour(plot, **chosen):
        ax = Figure().add_subplot()
        assert plot(comparison, "u+", ax, **chosen) is ax
        return next(line.get_color() for line in ax.lines if line.get_label() == "exact")

    assert colour(plot_methods) == colour(plot_ratios) == colour(plot_methods, methods=["exact"])


def test_a_set_is_drawn_over_its_own_hadron_only(comparison, real_data):
    exact, ax = result_of(comparison, "exact"), Figure().add_subplot()
    plot_band(exact, "u+", ax, lhapdf=real_data / "lhapdf/xFitterPI.tar.gz")
    (line,) = (line for line in ax.lines if line.get_label().startswith("xFitterPI"))
    momentum = bp.lhapdf_moments(
        real_data / "lhapdf/xFitterPI.tar.gz", scale=2, max_power=1, relative_error=0.1
    )
    drawn = np.nan_to_num(line.get_ydata()) @ bp.moment_weights(1)
    assert drawn == pytest.approx(momentum.values[0], rel=0.01)
    with pytest.raises(bp.InputError, match="describes the proton"):
        plot_band(exact, "u+", ax, lhapdf=real_data / "lhapdf/CJ15nlo_mod.tar.gz")


def test_the_page_is_self_contained_and_labels_stay_text(comparison, data, tmp_path):
    campaign = tmp_path / "campaign.nc"
    calibrate(data, Exact(PION, 2.0), simulations=10, out=campaign, progress=False)
    write_report([comparison, campaign], tmp_path / "report.html", tables=tmp_path, progress=False)
    tags, links, texts = set(), [], []

    class Reader(HTMLParser):
        handle_data = texts.append

        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            links.extend(value for name, value in attributes if name in ("src", "href"))

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    Reader().feed(page)
    assert "script" not in tags and LABEL in texts
    assert all(link.startswith("data:") or f'id="{link[1:]}"' in page for link in links)
    images = [link.partition(",")[2] for link in links if link.startswith("data:image")]
    assert len(images) > 10 and all(b"</svg>" in base64.b64decode(image) for image in images)
    assert "in 10 simulations" in page[: page.index("<img")]
    assert page.index(verdict(comparison).headline) < page.index("<img")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "fit.csv").read_text(encoding="utf-8"))))
    assert [float(row["measured error"]) for row in rows] == list(ERRORS)
    assert rows[0]["source"] == LABEL


def test_the_commands_compare_report_and_repeat(examples, tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = "--methods", "nngp", "--option", "nngp.depth=3", "--refits", 0, "--scale", 2
    code, text = command("compare", examples / "pion_moments.csv", "--out", "a.html", *arguments)
    assert code == 0 and "refits that were not done for nngp" in text
    first = read_comparison("a.nc")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    *setup, call = html.unescape(re.findall("<pre>(.*?)</pre>", page, re.S)[-1]).splitlines()
    names = {}
    for name in (compare, result_of, read_comparison):
        monkeypatch.setattr(bp, name.__name__, name, raising=False)
    exec("\n".join([*setup, f"again = {call}"]), names)
    xr.testing.assert_equal(scores(names["again"])["median"], scores(first)["median"])

    bp.write_result(result_of(first), "post.nc")
    assert command("report", "post.nc", "--out", "b.html", "--figures", "paper")[0] == 0
    assert (tmp_path / "paper/answer_u-.pdf").read_bytes().startswith(b"%PDF")
    code, text = command("compare", examples / "pion_moments.csv", "--out", "post.html")
    assert code == 1 and "holds something else" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--methods", "decoder,gpp"], "unknown method 'gpp'"),
        (["--methods", "gp,gp"], "twice"),
        (["--option", "kernel=log"], "METHOD.NAME=VALUE"),
        (["--methods", "gp", "--option", "ntk.depth=3"], "not among the methods"),
        (["--option", "gp.kernal=log"], "no option 'kernal'"),
        (["--out", "report.nc"], "ending in .html"),
        (["--lhapdf", "nowhere"], "nowhere"),
    ],
)
def test_slips_are_refused_before_any_fit(
    examples, tmp_path, command, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "infer", lambda *_, **__: pytest.fail("a fit was started"))
    code, text = command("compare", examples / "pion_moments.csv", "--out", "r.html", *arguments)
    assert code == 1 and message in text
    assert not list(tmp_path.iterdir())
