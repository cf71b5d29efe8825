import sys

import pytest


@pytest.fixture(autouse=True)
def _own_modules():
    """Each test has its own models.py."""
    yield
    sys.modules.pop("models", None)
    sys.path_importer_cache.clear()
