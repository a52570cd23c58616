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
        patch.setenv("BAYES_PDF_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
