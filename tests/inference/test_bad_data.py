from dataclasses import replace

import numpy as np
import pytest

import bayes_pdf as bp

GOOD = [
    ("u", 1, 0.35, 0.01),
    ("u", 2, 0.085, 0.005),
    ("u", 3, 0.034, 0.004),
    ("d", 1, 0.19, 0.006),
    ("d", 2, 0.030, 0.002),
    ("d", 3, 0.011, 0.002),
]


def changed(rows):
    return [rows.get(number, row) for number, row in enumerate(GOOD, 1)]


@pytest.mark.parametrize(
    ("rows", "named", "cause"),
    [
        ([(f, n, 100 * v, 100 * e) for f, n, v, e in GOOD], {1, 4}, "percentages"),
        ([(f, n + 1, v, e / 4) for f, n, v, e in GOOD], {1, 2}, "off by one"),
        (changed({3: ("u", 3, 0.45, 0.01)}), {3}, "fall as the power rises"),
        (
            changed({3: ("u", 0, 1.4, 0.1)}),
            {3},
            "number sum rule of the proton fixes <1> of u- at 2",
        ),
        (changed({6: ("d", 3, -0.02, 0.002)}), {6}, "no moment of that sign"),
        (changed({3: ("u", 1, 0.25, 0.01)}), {1, 3}, "Check the values"),
        (
            [
                (q, n, v, e)
                for q in "ud"
                for n, v, e in [(1, 0.6, 0.005), (2, 0.2, 0.2), (3, 0.1, 0.1)]
            ],
            {4},
            "above 1",
        ),
    ],
)
def test_impossible_data_fail_with_the_rows_and_the_cause(table, rows, named, cause):
    with pytest.raises(bp.FitError, match=cause) as failure:
        bp.infer(table(*rows))
    found = {number for number in range(1, 7) if f"row {number}:" in str(failure.value)}
    assert named <= found


def test_innocent_rows_are_not_blamed(table):
    with pytest.raises(bp.FitError) as failure:
        bp.infer(table(*changed({3: ("u", 1, 0.25, 0.01)})))
    assert str(failure.value).count("\nrow ") == 2


@pytest.mark.parametrize(
    "rows",
    [
        {3: ("u", 1, 0.35 + 4 * 2**0.5 * 0.01, 0.01)},
        {3: ("u", 3, 0.034 + 4 * 0.004, 0.004), 5: ("d", 2, 0.030 - 4 * 0.002, 0.002)},
        {3: ("u", 0, 2.03, 0.01)},
        {6: ("d", 3, -0.003, 0.005)},
    ],
)
def test_ordinary_tension_gives_a_band(table, rows):
    result = bp.infer(table(*changed(rows)), draws=600)
    assert np.isfinite(result["posterior/xf"]).all()
    assert "Converged" in bp.summary(result)


def test_what_no_prior_describes_is_refused(table):
    data = table(*GOOD)
    with pytest.raises(bp.InputError, match=r"row 2: <x> of g.*\n.*no g"):
        bp.infer(table(GOOD[0], ("g", 1, 0.4, 0.02)), "toy")
    with pytest.raises(bp.InputError, match="zero for every curve"):
        bp.infer(table(("u-d", 1, 0.0, 0.02), hadron="pion"))
    with pytest.raises(bp.InputError, match="for the pion at 2 GeV"):
        bp.infer(data, bp.prior(hadron="pion", scale=2))
    with pytest.raises(bp.InputError, match="only unpolarized"):
        bp.infer(replace(data, polarization="helicity"), "toy")
    with pytest.raises(bp.InputError, match="no density"):
        bp.model(data, "seed-ensemble")


@pytest.mark.parametrize(
    "settings", [{"method": "hmc"}, {"seed": -1}, {"chains": 1}, {"draws": 10**7}]
)
def test_bad_settings_are_refused(table, settings):
    with pytest.raises(bp.InputError):
        bp.infer(table(*GOOD), **settings)
