import jax
import numpy as np
import pytest
from numpyro import handlers

import bayes_pdf as bp
from bayes_pdf import decoders
from bayes_pdf.runtime.precision import float64

TABLE = """flavor,power,value,error,scale
u,1,0.62,0.02,2
u,2,0.20,0.014,2
u,3,0.08,0.012,2
d,1,0.9,0.03,2
d,2,0.11,0.008,2
d,3,0.13,0.02,2
"""


def prior_draws(prior, count=2000):
    with float64():
        draw = jax.vmap(lambda key: handlers.seed(prior.sample, key)(prior.flavors))
        return np.asarray(jax.jit(draw)(jax.random.split(jax.random.key(0), count)))


def test_the_posterior_through_a_vaim_is_that_of_its_family(tmp_path):
    (tmp_path / "moments.csv").write_text(TABLE)
    data = bp.read_data(tmp_path / "moments.csv")
    decoders.train("vaim", out=tmp_path / "vaim")
    exact, found = (
        bp.infer(data, prior, method=method)["posterior/xf"]
        for prior, method in (("toy", "nuts"), (tmp_path / "vaim", "svi"))
    )
    np.testing.assert_allclose(found[:, :, [1, 3]].values @ bp.moment_weights(0) / [2, 1], 1)
    assert found.min() > 0
    exact, found = (xf.sel(x=slice(0.01, 0.7)).stack(n=("chain", "draw")) for xf in (exact, found))
    assert (abs(found.mean("n") - exact.mean("n")) / exact.std("n")).median() < 0.2
    assert abs(found.std("n") / exact.std("n") - 1).median() < 0.15


@pytest.mark.parametrize("architecture", ["ae-wc", "vae"])
def test_a_kaon_prior_keeps_its_family_its_sum_rules_and_to_itself(tmp_path, architecture):
    family = decoders.family("broad", hadron="kaon", scale=2.0, curves=2000)
    decoders.train(architecture, family, epochs=10, out=tmp_path)
    xf = prior_draws(bp.prior(tmp_path, hadron="kaon", scale=2.0))
    np.testing.assert_allclose(xf[:, [1, 3]] @ bp.moment_weights(0) * [1, -1], 1)
    assert (xf[:, [0, 2]] >= abs(xf[:, [1, 3]])).all()
    drawn, true = xf @ bp.moment_weights(2), family.xf @ bp.moment_weights(2)
    np.testing.assert_allclose(drawn.mean(axis=0), true.mean(axis=0), rtol=0.05)
    np.testing.assert_allclose(drawn.std(axis=0), true.std(axis=0), rtol=0.15)
    for hadron, scale in (("pion", 2.0), ("kaon", 3.0)):
        with pytest.raises(bp.InputError, match="trained for the kaon at 2 GeV"):
            bp.prior(tmp_path, hadron=hadron, scale=scale)


def test_a_hundred_replicas_that_change_sign_make_a_prior_of_their_width(tmp_path, real_data):
    family = decoders.family(real_data / "lhapdf" / "NNPDF40_nnlo_as_01180.tar.gz", scale=2.0)
    assert family.xf.min() < 0
    decoders.train("ae", family, epochs=50, out=tmp_path)
    xf = prior_draws(bp.prior(tmp_path, scale=2.0))
    np.testing.assert_allclose(xf[:, [1, 3]] @ bp.moment_weights(0) / [2, 1], 1)
    bulk = (bp.X > 0.01) & (bp.X < 0.6)
    drawn, true = xf[..., bulk], family.xf[..., bulk]
    assert np.median(abs(drawn.mean(axis=0) - true.mean(axis=0)) / true.std(axis=0)) < 0.2
    assert np.median(drawn.std(axis=0) / true.std(axis=0)) == pytest.approx(1, abs=0.15)
