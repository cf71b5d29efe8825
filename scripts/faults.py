"""Disturb the smoke study, do what its message says, and compare the table with an undisturbed run's.

python scripts/faults.py --kills 20
python scripts/faults.py --kills 0 --full-disks 5 --folder /a/small/file/system
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

MAX_BALLAST_BYTES = 2**30
TABLES = ("results/table2.tsv", "results/smoke/scores.tsv")


@dataclass(frozen=True)
class Study:
    folder: Path
    config: Sequence[str]

    def start(self, *flags: str) -> subprocess.Popen[bytes]:
        self.folder.mkdir(exist_ok=True)
        command = [sys.executable, "-m", "mmtcheck", "run", "--cores", "1", *flags, "--config", *self.config]
        return subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
        )

    def finish(self) -> list[bytes]:
        """The tables. The one thing that a message may ask for is --unlock."""
        run = self.start()
        output = run.communicate()[0].decode()
        if run.returncode and "--unlock" in output:
            self.start("--unlock").communicate()
            run = self.start()
            output = run.communicate()[0].decode()
        if run.returncode:
            sys.exit(f"The rerun failed:\n{output[-3000:]}")
        return [(self.folder / table).read_bytes() for table in TABLES]


def run_for(study: Study, seconds: float) -> subprocess.Popen[bytes]:
    run = study.start()
    with suppress(subprocess.TimeoutExpired):
        run.communicate(timeout=seconds)
    return run


def kill(study: Study, moment: float) -> str:
    run = run_for(study, moment)
    if run.returncode is not None:
        return "it had ended"
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    return f"{len(list(study.folder.glob('results/smoke/logs/*.usage.tsv')))} jobs were done"


def fill_disk(study: Study, moment: float) -> str:
    run, ballast = run_for(study, moment), study.folder / "ballast"
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    output = run.communicate()[0].decode()
    ballast.unlink()
    if run.returncode and "No space left" not in output:
        sys.exit(f"The run failed without naming the full disk:\n{output[-3000:]}")
    return "it named the full disk" if run.returncode else "it had ended"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--full-disks", type=int, default=0)
    parser.add_argument("--folder", type=Path, help="where to run; for --full-disks, with at most 1 GB free")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--config", nargs="*", default=[], help="further settings, as for Snakemake")
    args = parser.parse_args()
    faults: list[Callable[[Study, float], str]] = [kill] * args.kills + [fill_disk] * args.full_disks
    with TemporaryDirectory(dir=args.folder) as scratch:
        if args.full_disks and shutil.disk_usage(scratch).free > MAX_BALLAST_BYTES:
            parser.error("--full-disks fills the file system of --folder, so choose a small one")
        study, start = Study(Path(scratch, "run"), ["study=smoke", *args.config]), time.monotonic()
        expected = study.finish()
        duration, rng = time.monotonic() - start, random.Random(args.seed)
        for fault in faults:
            shutil.rmtree(study.folder)
            moment = rng.uniform(0, 0.9) * duration
            outcome = fault(study, moment)
            if study.finish() != expected:
                sys.exit(f"{fault.__name__} at {moment:.1f} s: the rerun's table differs.")
            print(f"{fault.__name__} at {moment:.1f} of {duration:.0f} s: {outcome}; same table", flush=True)


if __name__ == "__main__":
    main()
