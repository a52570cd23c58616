import jax
import numpy as np
import pytest
from safetensors.numpy import save_file

from bayes_pdf.decoders.shape_network import LATENTS
from bayes_pdf.decoders.shape_training import train_shape_decoders
from bayes_pdf.decoders.shipped import SHIPPED_WEIGHTS, load_shape_decoders, save_shape_decoders
from bayes_pdf.errors import InputError
from bayes_pdf.physics.grid import X
from bayes_pdf.physics.shapes import LAWS


def test_shipped_weights_are_small_and_cover_every_law():
    assert SHIPPED_WEIGHTS.stat().st_size < 5e6
    assert load_shape_decoders().keys() == LAWS.keys()


def test_a_short_rebuild_comes_close_to_the_shipped_decoder(tmp_path):
    path = tmp_path / "shapes.safetensors"
    save_shape_decoders(train_shape_decoders(steps=200, curves=10_000, progress=False), path)
    latents = np.random.default_rng(0).normal(size=(4000, LATENTS))
    middle = (X > 1e-3) & (X < 0.9)
    for law, shipped in load_shape_decoders().items():
        rebuilt = load_shape_decoders(path)[law]
        ours, theirs = (
            np.asarray(jax.vmap(d.log_shape)(latents))[:, middle] for d in (rebuilt, shipped)
        )
        assert (abs(ours.mean(0) - theirs.mean(0)) < 0.15 * theirs.std(0)).all(), law
        np.testing.assert_allclose(ours.std(0), theirs.std(0), rtol=0.15, err_msg=law)


def test_damaged_and_foreign_weights_are_refused(tmp_path):
    (tmp_path / "cut").write_bytes(SHIPPED_WEIGHTS.read_bytes()[:5000])
    with pytest.raises(InputError, match="cannot read"):
        load_shape_decoders(tmp_path / "cut")
    save_file({"w": np.ones(3)}, tmp_path / "foreign")
    with pytest.raises(InputError, match="format version"):
        load_shape_decoders(tmp_path / "foreign")
