"""Programs that some tests need, and that CI installs."""

import shutil

import pytest

CHROMIUM = ("chromium", "google-chrome")


def installed(*names):
    """The path of a program that has one of these names. Without it, the test is skipped."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {' or '.join(names)}")
