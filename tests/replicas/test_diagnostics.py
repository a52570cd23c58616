import numpy as np
from arviz_stats.base import array_stats
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from bayes_pdf.replicas.diagnostics import rhat_and_ess


@given(
    st.floats(-0.6, 0.9),
    st.integers(2, 5),
    st.integers(300, 600),
    st.booleans(),
    st.integers(0, 99),
)
def test_rhat_and_ess_are_those_of_arviz(memory, chains, draws, tied, seed):
    values = lfilter(
        [1], [1, -memory], np.random.default_rng(seed).normal(size=(chains, draws, 3)), axis=1
    )
    values[0, :, 1] *= 1.5
    values = values.round() if tied else values
    rhat, ess = rhat_and_ess(values)
    np.testing.assert_allclose(rhat, array_stats.rhat(values, chain_axis=0, draw_axis=1), rtol=2e-4)
    np.testing.assert_allclose(ess, array_stats.ess(values, chain_axis=0, draw_axis=1), rtol=0.01)


def test_stuck_chains_fail_and_constants_do_not_count():
    values = np.zeros((4, 100, 2))
    values[..., 0] = np.arange(4)[:, None]
    rhat, ess = rhat_and_ess(values)
    assert rhat[0] > 2 and ess[0] < 10
    assert np.isnan([rhat[1], ess[1]]).all()
