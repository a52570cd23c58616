"""Published sets against moments that others computed from them."""

import csv
from functools import cache

import numpy as np
import pytest

from bayes_pdf.errors import InputError
from bayes_pdf.io.lhapdf import lhapdf_moments, read_lhapdf

# arXiv:1711.07916 at 2 GeV: (flavor, power) -> (value, error) of NNPDF3.1, then of CJ15
PUBLISHED = {
    ("u+ - d+", 1): ((0.152, 0.003), (0.152, 0.002)),
    ("u+", 1): ((0.348, 0.004), (0.348, 0.001)),
    ("d+", 1): ((0.196, 0.003), (0.196, 0.001)),
    ("g", 1): ((0.410, 0.004), (0.416, 0.001)),
    ("u-", 2): ((0.0851, 0.0027), (0.0853, 0.0003)),
    ("d-", 2): ((0.0284, 0.0027), (0.0305, 0.0003)),
}


@pytest.fixture(scope="module")
def real_set(real_data):
    return cache(lambda name: read_lhapdf(real_data / "lhapdf" / f"{name}.tar.gz"))


@pytest.mark.parametrize("name", ["CT18NNLO", "NNPDF40_nnlo_as_01180", "CT10nlo", "CJ15nlo_mod"])
def test_moments_and_errors_match_the_official_library(real_data, real_set, name):
    with (real_data / "reference" / "global_fit_moments.csv").open() as file:
        reference = [row for row in csv.DictReader(file) if row["set"] == name]
    scales = {row["scale"] for row in reference}
    assert len(scales) == 2
    for scale in scales:
        rows = [row for row in reference if row["scale"] == scale]
        data = lhapdf_moments(real_set(name), scale=float(scale), max_power=15)
        assert [(row.observable.flavor, row.observable.power) for row in data.rows] == [
            (row["flavor"], int(row["power"])) for row in rows
        ]
        np.testing.assert_allclose(data.values, [float(row["value"]) for row in rows], rtol=1e-3)
        np.testing.assert_allclose(data.errors, [float(row["error"]) for row in rows], rtol=2e-3)


@pytest.mark.parametrize(("column", "name"), [(0, "NNPDF31_nnlo_as_0118"), (1, "CJ15nlo_mod")])
def test_central_values_lie_within_the_published_errors(real_set, column, name):
    flavors = ["u-d", "u", "d", "g"]
    data = lhapdf_moments(real_set(name), scale=2, max_power=2, flavors=flavors, relative_error=0.1)
    found = {(row.observable.flavor, row.observable.power): row.value for row in data.rows}
    for moment, published in PUBLISHED.items():
        value, error = published[column]
        assert found[moment] == pytest.approx(value, abs=error), moment


@pytest.mark.parametrize(
    ("file", "terms", "power"),
    [
        ("up", {"u+": 1}, 0),
        ("dp", {"d+": 1}, 0),
        ("sp", {"s+": 1}, 0),
        ("upmdp", {"u+": 1, "d+": -1}, 0),
        ("xummdm", {"u-": 1, "d-": -1}, 1),
    ],
)
def test_each_helicity_replica_matches_its_authors_moment(real_data, real_set, file, terms, power):
    folder = real_data / "reference" / "nnpdfpol11_replica_moments"
    expected = np.loadtxt(folder / f"pol_mom_{file}.res", usecols=1)
    moments = real_set("NNPDFpol11_100").moments(list(terms), [power], 2.0)
    found = moments[1:, :, 0] @ list(terms.values())
    np.testing.assert_allclose(found, expected, rtol=0, atol=min(2e-4, 0.01 * expected.std()))


def test_a_helicity_set_does_not_pass_as_unpolarized(real_set):
    pdf = real_set("NNPDFpol11_100")
    with pytest.raises(InputError, match="--polarization helicity"):
        lhapdf_moments(pdf, scale=2, max_power=3)
    assert lhapdf_moments(pdf, scale=2, max_power=3, polarization="helicity").values[0] > 0


@pytest.mark.parametrize("name", ["NNPDF31_nnlo_as_0118", "xFitterPI"])
def test_a_set_without_error_members_names_the_way_to_its_central_values(real_set, name):
    with pytest.raises(InputError, match="--relative-error"):
        lhapdf_moments(real_set(name), scale=2, max_power=3)


@pytest.mark.parametrize("scale", [1.2, 2.0, 4.5, 10.0, 500.0])
def test_the_negative_pion_is_conjugated_and_keeps_its_momentum_in_every_subgrid(real_set, scale):
    pdf = real_set("xFitterPI")
    data = lhapdf_moments(pdf, scale=scale, max_power=4, relative_error=0.05)
    assert data.hadron.name == "pion"
    assert np.all(data.values > 0)
    partons = [flavor for flavor in pdf.flavors if not flavor.endswith("-")]
    assert pdf.moments(partons, [1], scale).sum() == pytest.approx(1, abs=0.005)
