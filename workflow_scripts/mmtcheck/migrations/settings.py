"""Settings as older formats wrote them."""

from collections.abc import Mapping
from typing import Any

from mmtcheck.settings.sections import Features

# Those that came after release 0.1.0, with the value that is as if they had not.
LATER_SETTINGS = {
    "feature_dropout": 0,
    "unit_features": False,
    "noise": False,
    "source_characters": False,
    "cased": False,
    "recipe": None,
    "updates": None,
}


def as_first_written(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Without the later settings that are not in use."""
    written = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            written[key] = as_first_written(value)
        elif key not in LATER_SETTINGS or value != LATER_SETTINGS[key]:
            written[key] = value
    return written


def stored_features(stored: Mapping[str, Any]) -> Features:
    """Release 0.1.0 had the paper's recipe alone, and did not name it."""
    return Features(**{"recipe": "paper", **stored}).settled()
