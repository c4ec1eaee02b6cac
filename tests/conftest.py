import os
import sys
from pathlib import Path

import pytest

from featsift.errors import MissingExtraError


@pytest.fixture(scope="session")
def data():
    """The folder of real tables. Tests that need it skip when it is absent."""
    folder = os.environ.get("FEATSIFT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set FEATSIFT_DATA to the folder of real tables")
    return Path(folder).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Keras has no build for Python 3.15, so there the tests that need it are skipped."""
    report = yield
    error = call.excinfo and call.excinfo.value
    if sys.version_info >= (3, 15) and error and _needs_keras(error):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "needs Python 3.14")
    return report


def _needs_keras(error):
    return isinstance(error, MissingExtraError | AssertionError) and "needs keras" in str(error)
