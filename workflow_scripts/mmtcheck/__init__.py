"""Does this translation model use the image?"""

from importlib import import_module
from typing import TYPE_CHECKING

from mmtcheck.errors import InputError, RequirementError, StepError

if TYPE_CHECKING:
    from mmtcheck.alignment.methods import Aligner
    from mmtcheck.api import check, compare, score

__all__ = ["Aligner", "InputError", "RequirementError", "StepError", "check", "compare", "score"]
__version__ = "0.4.0"


def __getattr__(name: str) -> object:
    """On first use, so that parsing the Snakefile imports nothing heavy."""
    if name in __all__:
        return getattr(import_module("mmtcheck.alignment.methods" if name == "Aligner" else "mmtcheck.api"), name)
    raise AttributeError(f"module 'mmtcheck' has no attribute '{name}'")
