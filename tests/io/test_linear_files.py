import numpy as np
import pytest

import bayes_pdf as bp
from bayes_pdf.io.linear import read_linear_arrays

ARRAYS = {
    "matrix": np.array([[0.5, 0.25, 0], [0, 1.5, 2]]),
    "x": np.array([0.1, 0.5, 1]),
    "values": np.array([0.25, 0.375]),
    "covariance": np.array([[0.04, 0.01], [0.01, 0.09]]),
}
STATED = {"flavor": "u+ - d+", "scale": 1.65}


@pytest.fixture
def folder(tmp_path):
    for name, array in ARRAYS.items():
        np.savetxt(tmp_path / f"{name}.csv", array, delimiter=",", header=name)
    return tmp_path


def assert_same(found):
    for name, array in found._asdict().items():
        np.testing.assert_array_equal(array, ARRAYS[name])


def test_text_npy_and_npz_hold_the_same_data(folder):
    assert_same(read_linear_arrays(folder))
    (folder / "x.csv").write_text("0.1, 0.5, 1\n")
    (folder / "values.csv").write_text("0,25\r\n0,375\r\n")
    (folder / "matrix.csv").unlink()
    np.save(folder / "FK.npy", ARRAYS["matrix"])
    assert_same(read_linear_arrays(folder))
    np.savez_compressed(folder / "all.npz", **ARRAYS, **STATED, hadron="kaon")
    assert_same(read_linear_arrays(folder / "all.npz"))
    data = bp.read_data(folder / "all.npz")
    assert (data.scale, data.hadron.name) == (1.65, "kaon")
    assert data.rows[0].observable.flavor == "u+ - d+"


def test_errors_stand_in_for_a_covariance(folder):
    (folder / "errors.txt").write_text("0.2\n0.3\n")
    with pytest.raises(bp.InputError, match="Keep one"):
        read_linear_arrays(folder)
    (folder / "covariance.csv").unlink()
    np.testing.assert_allclose(bp.read_data(folder, **STATED).errors, [0.2, 0.3])
    (folder / "errors.txt").write_text("0.2\n-0.3\n")
    with pytest.raises(bp.InputError, match="row 2"):
        read_linear_arrays(folder)


def test_flavor_and_scale_are_never_guessed_or_overridden(folder):
    (folder / "m.tab").write_text("flavor,power,value,error,scale\nu,1,0.35,0.01,1.65\n")
    with pytest.raises(bp.InputError, match=r"flavor .* never guessed"):
        bp.read_data(folder, scale=1.65)
    with pytest.raises(bp.InputError, match=r"scale .* never guessed"):
        bp.read_data(folder / "m.tab", folder, flavor="u+")
    (folder / "info.txt").write_text("# T3\nFlavour: u+ - d+\nscale = 1.65 GeV\n")
    assert len(bp.read_data(folder / "m.tab", folder, flavor="u+-d+", scale=1.65)) == 3
    assert bp.read_data(folder, scale=2).scale == 1.65
    for conflict in ({"flavor": "u+"}, {"flavor": "u+ - d+, g"}):
        with pytest.raises(bp.InputError, match="was asked for"):
            bp.read_data(folder, **conflict)
    with pytest.raises(bp.InputError, match="belongs to linear data"):
        bp.read_data(folder / "m.tab", flavor="u+")
    with pytest.raises(bp.InputError, match="belongs to one table"):
        bp.read_data(folder, covariance=np.eye(2))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("matrix.csv", "1,2,3\n4,5\n", r"matrix.csv, row 2: expected 3"),
        ("values.csv", "F2\n1\n2\n", r"values.csv, row 1: .*no header"),
        ("values.csv", "1\nnan\n", r"values.csv, row 2"),
        ("x.csv", "# nothing\n", "expected 0 number"),
        ("info.txt", "Q2: 4\n", r"info.txt, row 1"),
        ("info.txt", "scale: 4 GeV^2\n", "number of GeV"),
    ],
)
def test_a_broken_file_is_named_with_its_row(folder, name, content, cause):
    (folder / name).write_text(content)
    with pytest.raises(bp.InputError, match=cause):
        bp.read_data(folder, **STATED)


def test_a_damaged_or_pickled_npz_is_refused(tmp_path):
    np.savez(tmp_path / "objects.npz", **ARRAYS | {"x": np.array([None])})
    (tmp_path / "cut.npz").write_bytes((tmp_path / "objects.npz").read_bytes()[:300])
    causes = {"objects.npz": "plain numbers", "cut.npz": "damaged", "absent.npz": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(bp.InputError, match=cause):
            bp.read_data(tmp_path / name, **STATED)
