import os
import subprocess
import sys
from pathlib import Path

from support.files import write

PROGRAM = """
from mmtcheck.runtime.compiled import compiled

@compiled()
def double(number):
    return 2 * number

print(double(21), sum(double.stats.cache_hits.values()))
"""


def run():
    variables = os.environ | {"NUMBA_CACHE_DIR": "cache"}
    return subprocess.check_output([sys.executable, "program.py"], env=variables, text=True).strip()


def test_compiled_code_that_was_cut_short_is_compiled_and_cached_again():
    write("program.py", PROGRAM)
    assert run() == "42 0"
    for pattern in ("*.nbc", "*.nbi"):
        [file] = Path("cache").rglob(pattern)
        file.write_bytes(file.read_bytes()[:100])
        assert run() == "42 0"
    assert run() == "42 1"
