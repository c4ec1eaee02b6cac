import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real tables. Tests that need it skip when it is absent."""
    folder = os.environ.get("FEATSIFT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set FEATSIFT_DATA to the folder of real tables")
    return Path(folder).resolve()
