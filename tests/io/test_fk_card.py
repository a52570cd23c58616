"""Small tables built here with PineAPPL, whose own convolution is the reference."""

import sys

import numpy as np
import pytest
import yaml

from bayes_pdf.errors import InputError
from bayes_pdf.io.fk_card import is_fk_card, read_fk_card
from bayes_pdf.io.lhapdf import read_lhapdf
from bayes_pdf.io.pineappl import read_fk_table
from bayes_pdf.physics.grid import X

pineappl = pytest.importorskip("pineappl")

NODES = [0.01, 0.1, 0.3, 0.6, 1.0]
BINS = [(2.0, 0.1), (5.0, 0.1), (8.0, 0.3), (9.0, 0.6)]  # Q², x
EVOLUTION = (21, 100, 103, 108, 115, 124, 200, 203, 208)
VALUES = [0.4, 0.35, 0.3, 0.1]
SOURCES = {
    "stat": ("ADD", "UNCORR", 0.01),
    "own": ("ADD", "CORR", -0.02),
    "norm": ("MULT", "BEAM", 0.03),
    "unused": ("ADD", "SKIP", 9.0),
}


def write_table(path, codes=EVOLUTION, *, scale=1.65, hadrons=(2212,), spin=False, **metadata):
    boc, conv, count = pineappl.boc, pineappl.convolutions, len(hadrons)
    limits = [[(q2, q2), (x, x)] for q2, x in BINS]
    grid = pineappl.grid.Grid(
        pineappl.pids.PidBasis.Evol if max(codes) >= 100 else pineappl.pids.PidBasis.Pdg,
        [boc.Channel([([code] * count, 1.0)]) for code in codes],
        [boc.Order(0, 0, 0, 0, 0)],
        boc.BinsWithFillLimits.from_limits_and_normalizations(limits, [1.0, 2.0, 0.5, 1.0]),
        [conv.Conv(conv.ConvType(spin, False), hadron) for hadron in hadrons],
        [pineappl.interpolation.Interp(1.0, 1e3)]
        + [pineappl.interpolation.Interp(1e-3, 1.0)] * count,
        [boc.Kinematics.Scale(0), *map(boc.Kinematics.X, range(count))],
        boc.Scales(
            boc.ScaleFuncForm.NoScale(0), boc.ScaleFuncForm.Scale(0), boc.ScaleFuncForm.NoScale(0)
        ),
    )
    random = np.random.default_rng(0)
    for index, channel in np.ndindex(len(BINS), len(codes)):
        weights = random.uniform(0, 0.01, (1, *[len(NODES)] * count))
        subgrid = pineappl.subgrid.ImportSubgridV1(weights, [[scale**2], *[NODES] * count])
        grid.set_subgrid(0, index, channel, subgrid.into())
    for key, value in ({"x1_label": "Q2", "x2_label": "x"} | metadata).items():
        grid.set_metadata(key, value)
    grid.write_lz4(str(path))
    return path


def write_card(folder, **settings):
    entries = []
    for name, sign in (("a", 1), ("b", -1)):
        sizes = {key: size * (sign if key == "norm" else 1) for key, (*_, size) in SOURCES.items()}
        files = {
            "data": {"data_central": [value + 0.01 * sign for value in VALUES]},
            "uncertainties": {
                "definitions": {k: {"treatment": t, "type": n} for k, (t, n, _) in SOURCES.items()},
                "bins": [dict(sizes) for _ in BINS],
            },
            "kinematics": {
                "bins": [
                    {"x": {"min": x - 0.05, "mid": None, "max": x + 0.05}, "Q2": {"mid": q2}}
                    for q2, x in BINS
                ]
            },
        }
        for role, content in files.items():
            (folder / f"{name}_{role}.yaml").write_text(yaml.safe_dump(content))
        entries.append({"name": name, "table": "fk.lz4"} | {r: f"{name}_{r}.yaml" for r in files})
    write_table(folder / "fk.lz4")
    (folder / "card.yaml").write_text(yaml.safe_dump({"fk_tables": entries} | settings))
    return folder / "card.yaml"


def parton(code, x):
    """Every antiquark differs from its quark, and there is no bottom or top."""
    return (abs(code) not in (5, 6)) * x ** (0.5 + code / 50) * (1 - x) ** (4 + code % 5 / 2)


def predict(data, curve):
    return np.array(
        [sum(w @ curve(name) for name, w in row.observable.weights().items()) for row in data.rows]
    )


def toy_curve(name):
    if name == "g":
        return parton(21, X)
    code = "duscbt".index(name[0]) + 1
    return parton(code, X) + int(name[1] + "1") * parton(-code, X)


def toy_in_any_basis(code, x, _):
    if code < 100:
        return parton(code, x)
    quarks = [parton(q, x) + (1 if code < 200 else -1) * parton(-q, x) for q in (2, 1, 3, 4, 5, 6)]
    count = round(np.sqrt(code % 100 + 1))
    return sum(quarks) if count == 1 else sum(quarks[: count - 1]) - (count - 1) * quarks[count - 1]


@pytest.mark.parametrize("codes", [EVOLUTION, (21, 2, -2, -1, 3, -4)])
def test_rows_predict_what_pineappl_does_in_either_basis(tmp_path, codes):
    card = write_card(tmp_path)
    table = pineappl.fk_table.FkTable.read(str(write_table(tmp_path / "fk.lz4", codes)))
    data = read_fk_card(card)
    expected = table.convolve(table.convolutions, [toy_in_any_basis])
    np.testing.assert_allclose(predict(data, toy_curve)[:4], expected, rtol=1e-4)
    assert data.scale == pytest.approx(1.65)
    assert "acts on s-, c-" in " ".join(data.notes)


def test_only_named_systematics_are_correlated_between_sets(tmp_path):
    card = write_card(tmp_path, cuts=["Q2 > 3.49", "W2>12.5"])
    data = read_fk_card(card)
    assert is_fk_card(card)
    assert not is_fk_card(tmp_path / "a_data.yaml")
    assert [row.origin for row in data.rows] == [f"{s}, point {n}" for s in "ab" for n in (2, 3)]
    ones = np.ones((2, 2))
    within, between = 1e-4 * np.eye(2) + 13e-4 * ones, -9e-4 * ones
    covariance = data.correlation * np.outer(data.errors, data.errors)
    np.testing.assert_allclose(covariance, np.block([[within, between], [between, within]]))


def test_flavors_that_a_table_assumed_away_have_no_weight(tmp_path):
    table = read_fk_table(write_table(tmp_path / "fk.lz4", scale=5.0, fk_assumptions="Nf3Sym"))
    assert set(table.flavors) == {"u+", "u-", "d+", "d-", "s+", "g"}
    assert read_fk_table(write_table(tmp_path / "fk.lz4", spin=True)).polarization == "helicity"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hadrons": (2212, 2212)}, "hadron collisions"),
        ({"hadrons": (1000260560,)}, "particle 1000260560"),
        ({"scale": 10.0}, "four flavors"),
    ],
)
def test_unusable_tables_are_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        read_fk_table(write_table(tmp_path / "fk.lz4", **settings))


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("card", "cuts", "cutz", "cutz: unknown key"),
        ("card", "Q2 > 1", "Q2 = 1", "not of the form"),
        ("card", "Q2 > 1", "y > 1", "needs y"),
        ("card", "Q2 > 1", "Q2 > 99", "leave none"),
        ("card", "fk.lz4", "a_data.yaml", "not an FK table"),
        ("card", "fk.lz4", "gone.lz4", "no such file"),
        ("card", "b_", "a_", "given twice"),
        ("card", "name: a", "name: a\n  name: c", "key is repeated"),
        ("a_data", "- 0.11\n", "", "4 bins, but a_data.yaml has 3"),
        ("a_data", "0.11", "0,11", "a_data.yaml, data_central, entry 4"),
        ("a_data", "0.11", "nan", "finite"),
        ("a_kinematics", "mid: 8.0", "mid: 7.0", "point 3: Q2 is 7"),
        ("a_uncertainties", "  stat: 0.01\n", "", "entry 1: stat is missing"),
        ("a_uncertainties", "type: CORR", "type: BEAM", "2 uncertainties have the type BEAM"),
    ],
)
def test_faults_name_the_file_and_the_cause(tmp_path, file, old, new, message):
    card, path = write_card(tmp_path, cuts="Q2 > 1"), tmp_path / f"{file}.yaml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_fk_card(card)


def test_options_cannot_overrule_the_table(tmp_path):
    card = write_card(tmp_path)
    assert len(read_fk_card(card, hadron="proton", scale=1.65)) == 8
    for options in ({"scale": 2.0}, {"hadron": "pion"}, {"polarization": "helicity"}):
        with pytest.raises(InputError, match=r"unpolarized proton at 1\.65"):
            read_fk_card(card, **options)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pineappl", None)
    with pytest.raises(InputError, match=r"\.\[pineappl\]"):
        read_fk_table("fk.lz4")


@pytest.fixture(scope="module")
def nnpdf40(real_data):
    return read_lhapdf(real_data / "lhapdf/NNPDF40_nnlo_as_01180.tar.gz")


def slac(real_data, folder, target, **settings):
    root = real_data / "dis/slac"
    entry = {
        "table": f"{root}/SLAC_NC_EM_{target}_F2.pineappl.lz4",
        "data": f"{root}/{target}/data_legacy_EM-F2.yaml",
        "uncertainties": f"{root}/{target}/uncertainties_legacy_EM-F2.yaml",
        "kinematics": f"{root}/{target}/kinematics_EM-F2.yaml",
    }
    card = {"fk_tables": [entry], "cuts": ["Q2 > 3.49", "W2 > 12.5"]} | settings
    (folder / "card.yaml").write_text(yaml.safe_dump(card))
    return read_fk_card(folder / "card.yaml"), read_fk_table(entry["table"])


@pytest.mark.parametrize(("target", "count", "expected"), [("P", 33, 0.913), ("D", 34, 0.740)])
def test_nnpdf40_describes_slac(real_data, nnpdf40, tmp_path, target, count, expected):
    data, table = slac(real_data, tmp_path, target)
    assert len(data) == count
    points = [int(row.origin.split()[-1]) - 1 for row in data.rows]
    own = np.einsum("bfx,fx->b", table.matrix[points], nnpdf40.xf(table.flavors, table.x, 1.65)[0])
    on_grid = dict(zip(table.flavors, nnpdf40.xf(table.flavors, X, 1.65)[0], strict=True))
    for predicted in (own, predict(data, on_grid.get)):
        pulls = (predicted - data.values) / data.errors
        chi2 = pulls @ np.linalg.solve(data.correlation, pulls) / count
        print(f"{target}: χ²/N = {chi2:.5f}")
        assert chi2 == pytest.approx(expected, abs=1e-3)


def test_t0_rescales_only_multiplicative_errors(real_data, nnpdf40, tmp_path):
    plain, table = slac(real_data, tmp_path, "P")
    t0, _ = slac(real_data, tmp_path, "P", t0=f"{real_data}/lhapdf/NNPDF40_nnlo_as_01180.tar.gz")
    central = nnpdf40.central(nnpdf40.xf(table.flavors, X, 1.65))
    predicted = predict(plain, dict(zip(table.flavors, central, strict=True)).get)
    change = (0.021**2 + 0.0055**2) * (predicted**2 - plain.values**2)
    np.testing.assert_allclose(t0.errors**2, plain.errors**2 + change, rtol=1e-4)
