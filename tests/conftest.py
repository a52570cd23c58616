import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that cannot be shipped."""
    folder = os.environ.get("BAYES_PDF_TEST_DATA")
    if not folder:
        pytest.skip("BAYES_PDF_TEST_DATA is unset")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Keep compiled programs and trained ensembles out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        base = tmp_path_factory.getbasetemp()
        shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
        patch.setenv("BAYES_PDF_CACHE", str(shared / "cache"))
        yield


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def table():
    """Build measurements from (flavor, power, value, error) rows."""
    from bayes_pdf.physics.hadrons import HADRONS
    from bayes_pdf.physics.measurements import Measurements, Row
    from bayes_pdf.physics.observables import Moment

    def build(*rows, hadron="proton", scale=2.0, correlation=None):
        parsed = tuple(
            Row(Moment.parse(flavor, power, HADRONS[hadron]), value, error, f"row {index}")
            for index, (flavor, power, value, error) in enumerate(rows, 1)
        )
        return Measurements(parsed, scale, HADRONS[hadron], correlation=correlation)

    return build


@pytest.fixture(scope="session")
def les_houches():
    """x·q of the Les Houches toy proton (hep-ph/0204316) as a function of flavour and x."""

    def xq(flavor, x):
        anti_down = 0.1939875 * x**-0.1 * (1 - x) ** 6
        valence, sea = {
            "u": (5.1072 * x**0.8 * (1 - x) ** 3, (1 - x) * anti_down),
            "d": (3.06432 * x**0.8 * (1 - x) ** 4, anti_down),
        }[flavor[0]]
        return valence + 2 * sea * (flavor[1] == "+")

    return xq


@pytest.fixture(scope="session")
def proton_moments(table, les_houches):
    """Exact moments 1, 2, 3 of u and d of that proton, with these relative errors."""
    from scipy.integrate import quad

    def build(errors=(0.03, 0.07, 0.15), **settings):
        rows = []
        for quark in "ud":
            for power, error in enumerate(errors, 1):
                flavor = quark + "-+"[power % 2]
                value = quad(lambda x, f=flavor, n=power: x ** (n - 1) * les_houches(f, x), 0, 1)[0]
                rows.append((quark, power, value, error * value))
        return table(*rows, scale=2**0.5, **settings)

    return build


@pytest.fixture(scope="session")
def pion_result(examples):
    import bayes_pdf as bp

    return bp.infer(bp.read_data(examples / "pion_moments.csv"))


@pytest.fixture(scope="session")
def proton_result(proton_moments):
    import bayes_pdf as bp

    return bp.infer(proton_moments())
