import numpy as np
import pytest

from bayes_pdf.runtime.cache import compiled_programs_on_disk
from bayes_pdf.runtime.programs import Program


@pytest.fixture
def thirds():
    """Run a new copy of one program, as a new process would, and count the traces so far."""
    traces = []

    def third(values):
        traces.append(values.shape)
        return values / 3

    def run():
        with compiled_programs_on_disk():
            np.testing.assert_allclose(Program(third)(np.arange(4.0)), np.arange(4) / 3, rtol=1e-15)
        return len(traces)

    return run


def test_a_trace_is_reused_and_a_damaged_cache_is_harmless(thirds, tmp_path, monkeypatch):
    monkeypatch.setenv("BAYES_PDF_CACHE", str(tmp_path))
    assert (thirds(), thirds()) == (1, 1)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.parent.name for path in files} == {"traced", "compiled"}
    for path in files:
        path.write_bytes(path.read_bytes()[:100])
    assert (thirds(), thirds()) == (2, 2)


def test_a_cache_that_cannot_be_written_is_harmless(thirds, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BAYES_PDF_CACHE", str(tmp_path / "file" / "cache"))
    assert (thirds(), thirds()) == (1, 2)
