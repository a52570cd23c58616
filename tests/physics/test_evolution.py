import runpy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_pdf.errors import InputError
from bayes_pdf.physics.evolution import Point, Theory, evolved_weights, nnlo
from bayes_pdf.physics.evolution.anomalous import splitting_moments
from bayes_pdf.physics.evolution.inversion import CONTOUR
from bayes_pdf.physics.grid import DX, X, interpolation_weights, moment_weights

checks = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "evolution.py"))
evolved, toy_proton = checks["evolved"], checks["toy_proton"]
BULK = (X > 1e-3) & (X < 0.7)


def theory_at(order, polarization="unpolarized", **settings):
    if order == "NNLO":
        library = "ekore_rs" if polarization == "unpolarized" else "ekore"
        pytest.importorskip(library, reason="the extra 'evolution' is not installed")
    return Theory(order, **settings)


def contract(weights, curves):
    return sum(vector @ curves.get(curve, 0 * X) for curve, vector in weights.items())


@pytest.mark.parametrize(("polarization", "order", "thresholds"), checks["TABLES"])
def test_les_houches_tables(real_data, polarization, order, thresholds):
    theory_at(order)
    assert checks["les_houches_miss"](real_data, polarization, order, thresholds) < 1e-3


def test_ct18_moments_evolve_into_its_own_grid(real_data):
    theory_at("NNLO")
    misses = checks["ct18_misses"](real_data)
    del misses["c+"]  # its grid holds twice the antiquark, which is compared
    assert max(misses.values()) < 5e-3


@pytest.mark.parametrize(
    ("order", "thresholds", "expected"),
    [("LO", True, 0.122306), ("NLO", True, 0.116032), ("NNLO", False, 0.110141)],
)
def test_coupling_of_the_les_houches_tables(order, thresholds, expected):
    n_f = 4 - thresholds
    theory = Theory(order, 0.35, 2**0.5, n_f, 2**0.5, 4.5, min_n_f=n_f, max_n_f=4 + thresholds)
    assert theory.coupling(100.0) == pytest.approx(expected, abs=1e-6)


def test_coupling_runs_back_through_thresholds_to_where_it_started():
    theory = Theory("NNLO", min_n_f=3)
    low = replace(theory, alpha_s=theory.coupling(1.1), alpha_s_scale=1.1, alpha_s_n_f=3)
    assert low.coupling(theory.alpha_s_scale) == pytest.approx(0.118, rel=1e-9)
    assert Theory.from_json(low.to_json()) == low


@pytest.mark.parametrize("polarization", ["unpolarized", "helicity"])
def test_two_loop_kernels_agree_with_eko(polarization):
    ekore = pytest.importorskip("ekore_rs", reason="the extra 'evolution' is not installed")
    module, extra = (ekore.ad_ps, []) if polarization == "helicity" else (ekore.ad_us, [[0] * 4])
    theirs = [module.gamma_singlet_qcd(2, ekore.Cache(n), 5, *extra)[1] for n in CONTOUR]
    ours = splitting_moments(tuple(CONTOUR), 5, 2, polarization).singlet[1]
    np.testing.assert_allclose(-ours, theirs, rtol=2e-4)


@pytest.mark.parametrize("n_f", [3, 4, 5])
def test_transversity_has_the_anomalous_dimensions_of_the_tensor_operators(n_f):
    kinds = -splitting_moments((1 + 0j, 2 + 0j), n_f, 2, "transversity").non_singlet
    np.testing.assert_allclose(kinds[:, 1, 0], [4 / 3, 362 / 9 - 52 / 27 * n_f])
    np.testing.assert_allclose(kinds[:, 0, 1], [4, 62 - 4 * n_f])


def test_leading_order_moment_has_its_closed_form():
    theory, weights = Theory("LO", max_n_f=4), moment_weights(1)
    pulled = evolved_weights({"u+": weights, "d+": -weights}, start=2, end=30, theory=theory)
    factor = (theory.coupling(30) / theory.coupling(2)) ** (32 / 75)
    assert set(pulled) == {"u+", "d+"}
    np.testing.assert_allclose(pulled["u+"], factor * weights, rtol=1e-12)


@pytest.mark.parametrize("order", ["LO", "NLO", "NNLO"])
@settings(max_examples=6)
@given(start=st.floats(1.2, 6), end=st.floats(1.2, 1000))
def test_number_and_momentum_are_conserved(order, start, end):
    before = toy_proton()
    after = evolved(before, start, end, "unpolarized", theory_at(order, min_n_f=3))
    momentum = [sum(c[f] @ DX for f in c if not f.endswith("-")) for c in (before, after)]
    assert momentum[1] == pytest.approx(momentum[0], abs=3e-5)
    for flavor in ("u-", "d-", "s-"):
        change = (after[flavor] - before.get(flavor, 0)) @ moment_weights(0)
        assert abs(change) < 1e-12


@pytest.mark.parametrize("order", ["NLO", "NNLO"])
def test_evolving_back_through_thresholds_undoes_evolving_up(order):
    theory, before = theory_at(order, min_n_f=3), toy_proton()
    up = evolved(before, 1.2, 100.0, "unpolarized", theory)
    back = evolved(up, 100.0, 1.2, "unpolarized", theory)
    for flavor, curve in before.items():
        np.testing.assert_allclose(back[flavor][BULK], curve[BULK], rtol=2e-3)
    assert abs(back["b+"][BULK]).max() < 1e-5


@pytest.mark.parametrize("power", [0.5, 3, 8, 15])
@pytest.mark.parametrize("end", [2.01, 100.0])
def test_a_falling_curve_does_not_ring_at_large_x(power, end):
    curve = evolved({"u-": X**0.5 * (1 - X) ** power}, 2.0, end, "unpolarized", Theory("LO"))["u-"]
    assert (curve > 0).all()
    assert (np.diff(curve[X > 0.6]) < 0).all()


@pytest.mark.parametrize("polarization", ["unpolarized", "helicity", "transversity"])
@pytest.mark.parametrize("end", [1.5, 50.0])
def test_pulled_back_weights_give_the_functional_of_the_evolved_curves(polarization, end):
    before = toy_proton("unpolarized" if polarization == "unpolarized" else "helicity")
    after = evolved(before, 2.0, end, polarization, Theory())
    point = interpolation_weights(np.array([0.3]))[0]
    for weights in ({"u+": moment_weights(3), "g": 2 * moment_weights(1)}, {"d+": point}):
        pulled = evolved_weights(weights, start=2.0, end=end, polarization=polarization)
        assert contract(pulled, before) == pytest.approx(contract(weights, after), rel=2e-5)


@pytest.mark.parametrize("order", ["NLO", "NNLO"])
def test_axial_charge_does_not_depend_on_the_scale(order):
    weights, theory = moment_weights(0), theory_at(order, "helicity")
    pulled = evolved_weights(
        {"u+": weights, "d+": -weights}, start=2, end=100, polarization="helicity", theory=theory
    )
    np.testing.assert_allclose(pulled["u+"], weights, rtol=1e-5)


def test_three_loop_helicity_obeys_the_anomaly_and_survives_a_damaged_cache(tmp_path, monkeypatch):
    theory = theory_at("NNLO", "helicity")
    monkeypatch.setenv("BAYES_PDF_CACHE", str(tmp_path))
    (qq, qg), (_, gg) = splitting_moments((1 + 0j,), 4, 3, "helicity").singlet[2, 0]
    assert gg == pytest.approx(theory.beta(4)[2], rel=1e-3)
    assert abs(qg) < 1e-3 * abs(qq)
    first = nnlo._helicity((1 + 0j,))
    next(tmp_path.rglob("*.npz")).write_bytes(b"PK\x03\x04 damaged")
    np.testing.assert_array_equal(nnlo._helicity.__wrapped__((1 + 0j,)), first)


def test_curves_without_bottom_above_its_mass_stay_with_four_flavours():
    weights = dict.fromkeys(("g", "u+", "d+", "s+", "c+", "b+"), DX)
    for end in (2.0, 100.0):
        pulled = evolved_weights(weights, start=10.0, end=end)
        np.testing.assert_allclose(list(pulled.values()), [DX] * 5, rtol=1e-8)
    assert Theory().without_bottom_at(10.0).point(100.0) == Point(100.0, 4)


def test_what_is_not_available_is_refused(monkeypatch):
    def pull(**settings):
        return evolved_weights({"u-": DX}, **{"start": 2.0, "end": 3.0} | settings)

    with pytest.raises(InputError, match="not available for transversity"):
        pull(polarization="transversity", theory=Theory("NNLO"))
    with pytest.raises(InputError, match="alpha_s is above 1"):
        pull(end=0.3)
    for scale in (-1.0, float("nan"), 1e9):
        with pytest.raises(InputError, match="A scale must"):
            pull(end=scale)
    with pytest.raises(InputError, match="unknown order"):
        Theory("N3LO")
    monkeypatch.setitem(sys.modules, "ekore_rs", None)
    with pytest.raises(InputError, match=r"\.\[evolution\]"):
        nnlo.third_loop((7.5 + 0j,), 4, "unpolarized")
