import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bayes_pdf.replicas import scores


@pytest.mark.parametrize("count", [3, 200])
def test_crps_of_normal_draws_is_the_closed_form_for_any_number_of_draws(count):
    width, miss = 2.0, 0.7
    draws = np.random.default_rng(0).normal(0, width, (count, 1_000_000 // count))
    closed = miss * (2 * stats.norm.cdf(miss) - 1) + 2 * stats.norm.pdf(miss) - np.pi**-0.5
    assert scores.crps(draws, width * miss).mean() == pytest.approx(width * closed, rel=0.01)


@given(st.lists(st.floats(-10, 10), min_size=2, max_size=12), st.floats(-10, 10))
def test_crps_is_the_mean_miss_less_half_the_mean_distance(draws, truth):
    draws = np.array(draws)
    distance = abs(draws[:, None] - draws).sum() / (len(draws) * (len(draws) - 1))
    expected = abs(draws - truth).mean() - distance / 2
    assert scores.crps(draws, truth) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("count", "spread"), [(4, 1.0), (500, 1.0), (500, 1e-15)])
def test_one_more_draw_has_a_uniform_rank_even_where_a_sum_rule_fixes_it(count, spread):
    generator = np.random.default_rng(1)
    draws = generator.normal(2, spread, (count + 1, 4000))
    truth = draws[0] + 1e-14  # another order of summation rounds differently
    ranks = scores.fractional_ranks(draws[1:], truth, generator)
    assert stats.kstest(ranks, "uniform").pvalue > 0.01


def test_uniform_ranks_leave_the_simultaneous_band_as_often_as_it_claims():
    lower, upper = scores.simultaneous_band(100, 0.1)
    ranks = np.random.default_rng(2).random((100, 10_000))
    counts = scores.rank_counts(ranks).T
    leaves = ((counts < lower) | (counts > upper)).any(axis=1)
    assert leaves.mean() == pytest.approx(0.1, abs=0.012)
    assert [scores.uniformity(r) <= 0.1 for r in ranks.T[:60]] == leaves[:60].tolist()


@pytest.mark.parametrize(("shift", "width"), [(0, 0.7), (0, 1.4), (0.3, 1)])
def test_a_narrow_wide_or_biased_band_has_uneven_ranks(shift, width):
    truths = np.random.default_rng(3).standard_normal(500)
    assert scores.uniformity(stats.norm.cdf(truths)) > 0.05
    assert scores.uniformity(stats.norm.cdf(truths, shift, width)) < 1e-3
