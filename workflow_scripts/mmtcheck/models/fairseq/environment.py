"""Finding and calling fairseq's interpreter."""

import os
import shutil
from pathlib import Path

from mmtcheck.errors import InputError

PLUGIN = Path(__file__).parent / "mmtcheck_plugin"
# With these, glibc keeps freed memory, and fairseq spends far less time on page faults.
KEEP_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(2**32), "MALLOC_TRIM_THRESHOLD_": str(2**34)}
HOW_TO_MAKE = (
    "Add --sdm conda, or make it with `conda create -p ./fairseq-env -c conda-forge python=3.10 fairseq=0.12.3` "
    "and set `fairseq: {python: fairseq-env/bin/python}`."
)


def find_python(setting: str | None) -> str:
    found = shutil.which(str(Path(setting).expanduser())) if setting else None
    if found is None:
        cause = f"there is no {setting}" if setting else "none is set"
        raise InputError(f"The fairseq engine needs an environment of its own, and {cause}. {HOW_TO_MAKE}")
    return found


def variables(threads: int | None) -> dict[str, str]:
    """Without our Python's path, whose packages would break fairseq's."""
    inherited = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    limits = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], str(threads)) if threads else {}
    # fairseq's checkpoints are pickles. It reads only those that it wrote itself.
    fixed = {"PYTHONNOUSERSITE": "1", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1", "PYTHONUNBUFFERED": "1"}
    return KEEP_HEAP | inherited | limits | fixed
