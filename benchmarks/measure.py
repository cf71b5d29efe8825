"""What the benchmarks share: a command's time and memory, and the machine's name."""

import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MMTCHECK = [sys.executable, "-m", "mmtcheck"]
# A child's peak memory starts from its parent's, so a small process stands in between.
STARTER = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:]); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
)


@dataclass(frozen=True)
class Measured:
    """`lines` is the output, each line with the seconds after the start at which it came."""

    seconds: float
    cpu_seconds: float
    peak_mb: int
    lines: list[tuple[float, str]]

    def json(self) -> Any:
        """What `--json` printed, after the log."""
        output = "\n" + "".join(line for _, line in self.lines)
        return json.JSONDecoder().raw_decode(output, output.index("\n{") + 1)[0]


def measure(command: Sequence[object], variables: Mapping[str, str] = os.environ) -> Measured:
    start, words = time.monotonic(), [sys.executable, "-S", "-c", STARTER, *map(str, command)]
    cpu_before = _cpu_of_children()
    with subprocess.Popen(words, env=variables, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        lines = [(time.monotonic() - start, line) for line in process.stdout or ()]
    if process.returncode:
        sys.exit(f"{' '.join(words[4:])} failed:\n" + "".join(line for _, line in lines[-12:-1]))
    return Measured(time.monotonic() - start, _cpu_of_children() - cpu_before, int(lines[-1][1]) // 1024, lines[:-1])


def absolute(path: str) -> Path:
    """Without following links, by which a python would leave its environment."""
    return Path(path).absolute()


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    flags = [flag for flag in ("avx2", "avx512f", "avx512_bf16", "amx_bf16") if flag in fields.get("flags", "").split()]
    name = fields.get("model name", platform.processor())
    return f"{name} (family {fields.get('cpu family', '?')}; {', '.join(flags)}), {os.cpu_count()} cores"
