"""Disturb a small synthetic study, do what its message says, and compare the results with an undisturbed run's.

python scripts/faults.py --kills 20 --lone-kills 20 --edits 20
python scripts/faults.py --full-disks 5 --folder /a/small/file/system
"""

import io
import os
import random
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import yaml

from mmtcheck.settings.studies import WORKFLOW

MMTCHECK = [sys.executable, "-m", "mmtcheck"]
MAX_BALLAST_BYTES = 2**30
DEFAULT_TRIALS = 20
RESULTS = ("results/table2.tsv", "results/study/scores.tsv", "results/study/*/*/seed*/model/model.safetensors")
FUSION = """
import sys
from torch import nn

sys.path.insert(0, "src")
from scales import SCALE


class Add(nn.Linear):
    reads = "pooled"

    def __init__(self, width, image_width):
        super().__init__(image_width, width)

    def forward(self, text, pooled):
        return text + SCALE * super().forward(pooled)[:, None]
"""


def with_photos_swapped(archive: bytes) -> bytes:
    swapped = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(archive)) as old, tarfile.open(fileobj=swapped, mode="w") as new:
        for member, name in zip(old.getmembers(), reversed(old.getnames()), strict=True):
            new.addfile(member.replace(name=name), old.extractfile(member))
    return swapped.getvalue()


EDITS: dict[str, Callable[[bytes], bytes]] = {
    "own.py": lambda code: code.replace(b"text + SCALE", b"text - SCALE"),
    "src/scales.py": lambda code: code.replace(b"1", b"3"),
    "captions.tsv": lambda table: table.replace(b"kite", b"drum"),
    "photos.tar": with_photos_swapped,
}


@dataclass(frozen=True)
class Study:
    """The smoke study's settings, on files as a user would bring them, and with a fusion of the user's own."""

    folder: Path
    config: Sequence[str]

    def create(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "src").mkdir(parents=True)
        drawing = ["--cue", "picture", "--pictures", "200", "-o", "captions.tsv", "--photos", "photos.tar"]
        subprocess.run([*MMTCHECK, "generate", *drawing], cwd=self.folder, check=True)
        settings = yaml.safe_load((WORKFLOW / "studies/smoke.yaml").read_text())
        corpus = {"captions": "captions.tsv", "photos": "photos.tar", "translator": "neutralise"}
        settings["corpus_definitions"] = {"synthetic": corpus}
        settings["system_definitions"] = {"own": {"fusion": "own:Add"}}
        settings |= {"systems": ["transformer", "gated", "own"], "seeds": [1, 2]}
        (self.folder / "study.yaml").write_text(yaml.safe_dump(settings))
        (self.folder / "own.py").write_text(FUSION)
        (self.folder / "src/scales.py").write_text("SCALE = 1\n")

    def start(self, *flags: str) -> subprocess.Popen[bytes]:
        command = [*MMTCHECK, "run", "--cores", "1", *flags, "--config", "study=study.yaml", *self.config]
        return subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
        )

    def run_for(self, seconds: float) -> subprocess.Popen[bytes]:
        run = self.start()
        with suppress(subprocess.TimeoutExpired):
            run.communicate(timeout=seconds)
        return run

    def finish(self) -> list[bytes]:
        run = self.start()
        output = run.communicate()[0].decode()
        if run.returncode:
            sys.exit(f"The rerun failed:\n{output[-3000:]}")
        if left := self.processes():
            sys.exit(f"These processes are left: {left}")
        return self.results()

    def results(self) -> list[bytes]:
        return [path.read_bytes() for pattern in RESULTS for path in sorted(self.folder.glob(pattern))]

    def processes(self) -> list[psutil.Process]:
        return [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(self.folder)]

    def edit(self, name: str) -> None:
        (self.folder / name).write_bytes(EDITS[name]((self.folder / name).read_bytes()))


class Trials:
    """Each fault gives what happened, and the file that is left edited, if any."""

    def __init__(self, study: Study, seed: int) -> None:
        self._study, self._rng = study, random.Random(seed)
        self._expected: dict[str | None, list[bytes]] = {}
        start = time.monotonic()
        self._undisturbed(None)
        self._duration = time.monotonic() - start

    def _undisturbed(self, edited: str | None) -> list[bytes]:
        if edited not in self._expected:
            study = Study(self._study.folder.with_name("undisturbed"), self._study.config)
            study.create()
            if edited:
                study.edit(edited)
            if (results := study.finish()) in self._expected.values():
                sys.exit(f"Editing {edited} changes no result, so a trial would show nothing.")
            self._expected[edited] = results
            shutil.rmtree(study.folder)
        return self._expected[edited]

    def run(self, fault: Callable[[subprocess.Popen[bytes]], tuple[str, str | None]]) -> None:
        while True:  # A run that has already ended would show nothing.
            self._study.create()
            moment = self._rng.uniform(0, 0.9) * self._duration
            if (run := self._study.run_for(moment)).returncode is None:
                break
            if run.returncode:
                sys.exit("The run failed before it was disturbed.")
        outcome, edited = fault(run)
        trial = f"{fault.__name__} at {moment:.1f} of {self._duration:.0f} s: {outcome}"
        if self._study.finish() != self._undisturbed(edited):
            sys.exit(f"{trial}; the rerun's results differ.")
        print(f"{trial}; same table", flush=True)

    def kill(self, run: subprocess.Popen[bytes]) -> tuple[str, None]:
        os.killpg(run.pid, signal.SIGKILL)
        return self._unlock_after(run), None

    def kill_snakemake_alone(self, run: subprocess.Popen[bytes]) -> tuple[str, None]:
        run.kill()
        return self._unlock_after(run), None

    def _unlock_after(self, run: subprocess.Popen[bytes]) -> str:
        run.wait()  # and not for its output, which would be to wait for its jobs
        done = len(list(self._study.folder.glob("results/study/logs/*.usage.tsv")))
        earlier = self._study.processes()
        self._study.start("--unlock").communicate()
        return f"{done} jobs were done, and {len(earlier)} processes ran on"

    def edit(self, run: subprocess.Popen[bytes]) -> tuple[str, str | None]:
        """One edit in three is undone a second later."""
        name, is_undone = self._rng.choice(list(EDITS)), self._rng.random() < 1 / 3
        original = (self._study.folder / name).read_bytes()
        self._study.edit(name)
        if is_undone:
            time.sleep(1)
            (self._study.folder / name).write_bytes(original)
        output = run.communicate()[0].decode()
        if run.returncode and f"{name} changed during the run" not in output:
            sys.exit(f"The run failed without naming {name}:\n{output[-3000:]}")
        if not run.returncode and self._study.results() not in (self._undisturbed(None), self._undisturbed(name)):
            sys.exit(f"After an edit of {name}, the run gave a mix of old and new results.")
        ending = "it stopped and named the file" if run.returncode else "it finished with no mix"
        return f"{name}{', undone' if is_undone else ''}; {ending}", None if is_undone else name

    def fill_disk(self, run: subprocess.Popen[bytes]) -> tuple[str, None]:
        ballast = self._study.folder / "ballast"
        with suppress(OSError), ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(4096))
        output = run.communicate()[0].decode()
        ballast.unlink()
        if run.returncode and "No space left" not in output:
            sys.exit(f"The run failed without naming the full disk:\n{output[-3000:]}")
        return "it named the full disk" if run.returncode else "it had ended", None


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=0, help="of Snakemake and all its jobs")
    parser.add_argument("--lone-kills", type=int, default=0, help="of Snakemake alone")
    parser.add_argument("--edits", type=int, default=0, help="of an input in mid-run")
    parser.add_argument("--full-disks", type=int, default=0)
    parser.add_argument("--folder", type=Path, help="where to run; for --full-disks, with at most 1 GB free")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--config", nargs="*", default=[], help="further settings, as for Snakemake")
    args = parser.parse_args()
    if not (args.kills or args.lone_kills or args.edits or args.full_disks):
        args.kills = args.lone_kills = args.edits = DEFAULT_TRIALS
    with TemporaryDirectory(dir=args.folder) as scratch:
        if args.full_disks and shutil.disk_usage(scratch).free > MAX_BALLAST_BYTES:
            parser.error("--full-disks fills the file system of --folder, so choose a small one")
        trials = Trials(Study(Path(scratch, "run").resolve(), args.config), args.seed)
        faults = [trials.kill] * args.kills + [trials.kill_snakemake_alone] * args.lone_kills
        for fault in faults + [trials.edit] * args.edits + [trials.fill_disk] * args.full_disks:
            trials.run(fault)


if __name__ == "__main__":
    main()
