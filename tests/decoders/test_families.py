import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayes_pdf as bp
from bayes_pdf import decoders
from bayes_pdf.decoders.basis import CurveBasis, are_independent
from bayes_pdf.decoders.dataset import moment_rows, prepare
from bayes_pdf.physics.hadrons import HADRONS

X = bp.X
POINTS = np.append(np.geomspace(1e-5, 0.1, 50, endpoint=False), np.linspace(0.1, 0.999, 100))


def pion_valence(generator, x):
    """x·q with a Beta density for q, which integrates to 1."""
    from scipy.special import beta

    a, b = generator.uniform(0.5, 1), generator.uniform(1, 3)
    return {"u-": x**a * (1 - x) ** b / beta(a, b + 1)}


def pion_arrays(x, count=60):
    generator = np.random.default_rng(0)
    return {"x": x, "u-": np.array([pion_valence(generator, x)["u-"] for _ in range(count)])}


@pytest.fixture(scope="module")
def toy():
    return decoders.family("toy")


@pytest.fixture(scope="module")
def kaon_basis():
    family = decoders.family("broad", hadron="kaon", scale=2.0, curves=1500)
    return family, CurveBasis.fit(family, np.arange(1500))


def test_the_papers_data_set(toy):
    parts = decoders.split(len(toy.xf))
    assert [len(part) for part in parts] == [7000, 1500, 1500]
    assert len(set(np.concatenate(parts))) == 10_000
    clean = decoders.on_paper_grid(toy.xf)
    assert clean.shape == (10_000, 4, 196)
    widths = (decoders.with_noise(clean, toy.flavors) / clean).std(axis=(0, 2))
    np.testing.assert_allclose(widths, [0.1, 0.01, 0.1, 0.01], rtol=0.01)


def test_the_paper_grid_is_interpolated_to_its_steep_end():
    def curve(x):
        return x**0.3 * (1 - x) ** 5 * (1 + 4 * np.sqrt(x))

    np.testing.assert_allclose(decoders.on_paper_grid(curve(X)), curve(decoders.PAPER_X), 1e-5)


def test_seven_components_explain_nine_tenths_of_the_toy_family(toy):
    clean = decoders.on_paper_grid(toy.xf)
    total = decoders.principal_components(clean / clean.std(axis=0)).explained_variance.cumsum()
    assert total[5] < 0.9 < total[6]
    np.testing.assert_allclose(total[[7, 11]], [0.975, 0.995], atol=0.003)


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_scalers_see_only_the_training_part(preset):
    family = decoders.family("toy", curves=300)
    parts = decoders.split(300)
    changed = decoders.Family(**vars(family) | {"xf": family.xf.copy()})
    changed.xf[np.concatenate(parts[1:]), 0] *= 3
    one, other = (
        prepare(f, moment_rows(f, 8), "ae-cl", preset, "joint") for f in (family, changed)
    )
    for a, b in zip(one.part(parts.training), other.part(parts.training), strict=True):
        assert np.isfinite(a).all()
        np.testing.assert_array_equal(a, b)


def test_eight_moments_follow_the_parity_rule(toy):
    names = ("<1> of u-", "<x> of u+", "<x^2> of u-", "<x^3> of u+")
    assert moment_rows(toy, 8).names == names + tuple(name.replace("u", "d") for name in names)


def test_only_independent_flavours_are_found_independent(toy):
    scores = CurveBasis.fit(toy, np.arange(2000)).scores(toy.xf)
    assert are_independent(scores)
    scores[:, 1, 0] += 0.2 * abs(scores[:, 0, 0])
    assert not are_independent(scores)


@given(seed=st.integers(0, 2**32), size=st.floats(0, 1))
def test_any_scores_give_a_physical_kaon(kaon_basis, seed, size):
    family, basis = kaon_basis
    spread = basis.scores(family.xf[:100]).std(axis=0)
    xf = basis.curves(5 * size * spread * np.random.default_rng(seed).standard_normal(spread.shape))
    np.testing.assert_allclose(xf[[1, 3]] @ bp.moment_weights(0), [1, -1])
    assert (xf[[0, 2]] >= abs(xf[[1, 3]])).all()


def test_scores_keep_a_curve(kaon_basis):
    family, basis = kaon_basis
    rebuilt = decoders.on_paper_grid(basis.curves(basis.scores(family.xf)))
    assert decoders.relative_error(rebuilt, family.xf) < 0.01


def test_a_function_and_arrays_on_another_grid_give_the_same_family(tmp_path):
    np.savez(tmp_path / "curves.npz", **pion_arrays(POINTS))
    exact = decoders.family(pion_valence, hadron="pion", scale=2.0, curves=60)
    read = decoders.family(tmp_path / "curves.npz", hadron="pion", scale=2.0)
    np.testing.assert_allclose(read.xf, exact.xf, rtol=2e-3, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a: a | {"u-": a["u-"] / POINTS}, "x·q, not q"),
        (lambda a: a | {"u-": a["u-"][:10]}, "received 10"),
        (lambda a: a | {"u-": a["u-"] * np.nan}, "curve 0: u- is not finite"),
        (lambda a: a | {"u-": a["u-"][[0] * 60]}, "no spread"),
        (lambda a: a | {"x": POINTS[::-1]}, "rising"),
        (lambda a: a | {"s-": a["u-"]}, "distinct flavors"),
        (lambda a: {"u-": a["u-"]}, "128 points"),
        (lambda a: pion_arrays(decoders.PAPER_X), "need the tails"),
    ],
)
def test_bad_curves_are_refused(change, message):
    with pytest.raises(bp.InputError, match=message):
        decoders.family(change(pion_arrays(POINTS)), hadron="pion", scale=2.0)


def test_a_scale_is_never_guessed():
    with pytest.raises(bp.InputError, match="Give the scale"):
        decoders.family("broad")


def test_hessian_members_become_draws_with_the_sets_68_percent_errors(real_data):
    path = real_data / "lhapdf" / "CT18NNLO.tar.gz"
    family = decoders.family(path, scale=2.0)
    table = bp.lhapdf_moments(path, scale=2.0, max_power=3)
    moments = np.tensordot(family.xf, table.weights(family.flavors), ((1, 2), (1, 2)))
    np.testing.assert_allclose(moments.mean(axis=0), table.values, rtol=3e-3)
    np.testing.assert_allclose(moments.std(axis=0), table.errors, rtol=0.1)
    with pytest.raises(bp.InputError, match="not the pion"):
        decoders.family(path, hadron=HADRONS["pion"], scale=2.0)
