import os
from pathlib import Path

import pytest


def pytest_configure():
    if "CLFERRY_EXAMPLES" not in os.environ:
        raise pytest.UsageError("set CLFERRY_EXAMPLES to the folder of the built examples")


@pytest.fixture(scope="session")
def examples():
    return Path(os.environ["CLFERRY_EXAMPLES"]).resolve()
