import numpy as np
import pytest
from scipy.stats import ttest_ind

from bayes_pdf.errors import InputError
from bayes_pdf.replicas.distances import ensemble_distance, mean_shift


def test_distance_is_welchs_statistic():
    generator = np.random.default_rng(0)
    first, second = generator.normal(0, 1, (5, 30)), generator.normal(0.5, 3, (5, 80))
    welch = ttest_ind(first, second, axis=1, equal_var=False).statistic
    assert ensemble_distance(first, second, axis=1) == pytest.approx(abs(welch))


def test_shift_is_in_the_spread_of_the_reference():
    assert mean_shift([7.0, 9.0], [0.0, 2.0, 4.0]) == pytest.approx(3.0)


def test_points_without_spread_give_no_nan():
    assert ensemble_distance([[0, 1], [0, 1]], [[0, 2], [0, 2]]).tolist() == [0, np.inf]


@pytest.mark.parametrize("shape", [(1, 3), (4, 2)])
def test_ensembles_that_cannot_be_compared_are_refused(shape):
    with pytest.raises(InputError, match="two ensembles"):
        ensemble_distance(np.ones((4, 3)), np.ones(shape))
