"""All that needs a GPU, with no network and no data, in at most ten minutes.

    python benchmarks/gpu.py

It trains each fusion at the paper's size on a synthetic corpus of Multi30k's size, and times an epoch. Then it runs the
tests that hold the GPU to the CPU, and `check` on a random model of each family to transformers' own calls.
`--device cpu --pairs 300` tries the script itself without a GPU.
"""

import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

import numpy as np
import torch

from measure import MMTCHECK, machine
from mmtcheck.corpora.rows import TRAIN, VALID, Row
from mmtcheck.errors import refusing
from mmtcheck.runtime.hardware import set_up
from mmtcheck.storage.files import read_tsv
from workload import ARCHITECTURES, PHOTOS, Workload

SECONDS = 570
WORDS = 9000
TESTS = ["nmt/fast/test_gpu.py", *(f"models/local/test_{name}.py" for name in ("families", "large_models", "adapters"))]
ROOT = Path(__file__).parent.parent
VARIABLES = os.environ | {"HF_HUB_OFFLINE": "1", "MMTCHECK_ALL_MODELS": "1"}


def synthetic_pairs(count: int) -> Iterator[Row]:
    """Sentences of about 13 words, whose frequencies follow Zipf's law. The target is the source backwards."""
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list(ascii_lowercase), (WORDS, 4))]
    for number, split in enumerate([TRAIN] * count + [VALID] * (count // 29)):
        sentence = [words[int(WORDS**share) - 1] for share in rng.random(3 + rng.poisson(10))]
        yield Row(" ".join(reversed(sentence)), str(number % PHOTOS), " ".join(sentence), split)


def succeeds(command: Sequence[object], deadline: float) -> bool:
    """A part that fails or runs out of time does not keep the others from running."""
    seconds = max(1, round(deadline - time.monotonic()))
    words = ["timeout", "--signal=INT", "--kill-after=15", seconds, *command]
    return subprocess.call(list(map(str, words)), cwd=ROOT, env=VARIABLES) == 0


def trains(work: Workload, system: str, device: str, deadline: float) -> bool:
    """For two epochs, as the first also records the CUDA graphs."""
    model = work.folder / system
    command = [*MMTCHECK, "train", work.folder, "--system", system, "--features", work.index, "-o", model]
    if not succeeds([*command, "--device", device, "--settings", "training: {max_epochs: 2}"], deadline):
        return False
    first, second = read_tsv(model / "history.tsv")
    print(f"{system}, synthetic data: {float(first['seconds']):.1f} s, then {float(second['seconds']):.1f} s an epoch")
    return float(second["valid_loss"]) < float(first["valid_loss"])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--pairs", type=int, default=29_000)
    args, start = parser.parse_args(), time.monotonic()
    if not find_spec("bitsandbytes"):
        parser.error("The tests need the extra 'dev'. In the clone: pip install -e '.[dev]'")
    with refusing():
        device = set_up(args.device)
    gpu = torch.cuda.get_device_name(device) if device.type == "cuda" else "no GPU"
    print(f"{gpu}; {machine()}; PyTorch {torch.__version__}", flush=True)
    with TemporaryDirectory() as scratch:
        work = Workload.of(Path(scratch), synthetic_pairs(args.pairs))
        passed = {system: trains(work, system, args.device, start + SECONDS / 2) for system in ARCHITECTURES}
    pytest = [sys.executable, "-m", "pytest", "-q", "-n", "auto", "--maxprocesses", 8, "--dist", "loadgroup"]
    passed["tests"] = succeeds([*pytest, *(Path("tests", test) for test in TESTS)], start + SECONDS)
    failed = [part for part, has_passed in passed.items() if not has_passed]
    print(f"{time.monotonic() - start:.0f} s in all.")
    sys.exit(f"Failed or out of time: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
