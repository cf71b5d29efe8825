"""scripts/faults.py does more of this, at random moments."""

import fcntl
import json
import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from mmtcheck.runtime.stops import INTERRUPTED
from mmtcheck.runtime.watchdog import RUN_VARIABLE
from mmtcheck.workflow.receipts import Job
from support.files import ROOT, table, write
from support.local_models import save_sparse_checkpoint
from support.processes import MMTCHECK, processes_in, wait_until
from support.workflow import RUN, SMOKE, caption, own_corpus, snakemake

# Long enough to be caught in the middle.
ONE_SYSTEM = [*SMOKE, "systems=[gated_wd]", "training={max_epochs: 20, patience: 20}"]
RUN_FOLDER = Path("results/smoke/synthetic/gated_wd/seed1")
TRAINING_LOG = Path("results/smoke/logs/synthetic.gated_wd.seed1.train.log")
ON_SLURM = ["--profile=slurm", "--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"]
NAPPING = """
import pathlib, subprocess, time

def f(source, photo):
    subprocess.Popen("trap '' TERM INT; touch napping; sleep 100", shell=True, start_new_session=True)
    time.sleep(100)
"""
needs_slurm = pytest.mark.skipif(not os.environ.get("MMTCHECK_SLURM"), reason="starts a cluster: set MMTCHECK_SLURM=1")


def wait_for_checkpoint(process, folder):
    while not list((folder / RUN_FOLDER).glob("model/checkpoints-*/epoch*.safetensors")):
        assert process.poll() is None, "it ended before it trained"
        time.sleep(0.005)


def suspend_writers_of(log):
    for process in psutil.process_iter(["open_files"]):
        if any(Path(file.path) == log.resolve() for file in process.info["open_files"] or ()):
            process.suspend()


def outcome(folder):
    return table(folder / "results/table2.tsv"), (folder / RUN_FOLDER / "model/model.safetensors").read_bytes()


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    snakemake(folder, *ONE_SYSTEM)
    return folder


@pytest.mark.xdist_group("faults")
def test_a_second_run_is_turned_away_and_a_killed_one_resumes(tmp_path, undisturbed):
    with subprocess.Popen([*RUN, *ONE_SYSTEM], start_new_session=True) as first:
        wait_for_checkpoint(first, tmp_path)
        os.killpg(first.pid, signal.SIGSTOP)
        largest = max(psutil.Process(first.pid).children(recursive=True), key=lambda child: child.memory_info().rss)
        assert (
            "mmtcheck.runtime.fork_server" in largest.cmdline()
        )  # The training is a fork of the process that has imported PyTorch.
        refusal = snakemake(".", *ONE_SYSTEM, status=1, command=RUN)
        os.killpg(first.pid, signal.SIGKILL)
    assert "no other Snakemake process" in refusal
    assert "--unlock" in refusal
    snakemake(".", "--unlock", command=RUN)
    snakemake(".", *ONE_SYSTEM, command=RUN)
    assert "Resuming after epoch" in TRAINING_LOG.read_text()
    assert outcome(tmp_path) == outcome(undisturbed)


@pytest.mark.xdist_group("faults")
@needs_slurm
def test_a_training_that_slurm_pre_empts_for_good_resumes_and_gives_the_local_table(tmp_path, undisturbed):
    shutil.copytree(undisturbed, tmp_path, dirs_exist_ok=True)
    shutil.rmtree(RUN_FOLDER)
    Path("results/table2.tsv").unlink()
    command = [ROOT / "scripts/with-slurm", *MMTCHECK, "run", *ON_SLURM, "--forcerun", "train", *ONE_SYSTEM]
    with subprocess.Popen([*command, "cluster={partition: main}"]) as run:
        wait_for_checkpoint(run, tmp_path)
        suspend_writers_of(TRAINING_LOG)  # A fast CPU would finish before SLURM has looked at its queue.
        urgent = ["sbatch", "--partition=urgent", "--exclusive", "--wait", "--output=/dev/null", "--wrap=true"]
        subprocess.run(urgent, check=True)
        assert "PREEMPTED" in subprocess.check_output(["squeue", "--states=all", "--format=%T"], text=True)
    assert run.returncode == 0
    assert "Resuming after epoch" in TRAINING_LOG.read_text()
    assert outcome(tmp_path) == outcome(undisturbed)


@pytest.mark.xdist_group("faults")
@needs_slurm
def test_a_cluster_job_s_threads_do_not_depend_on_the_login_node(tmp_path, undisturbed):
    shutil.copytree(undisturbed, tmp_path, dirs_exist_ok=True)
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    settings = [*SMOKE, "training={max_epochs: 1}", "compute={train_threads: 3}"]
    command = [*MMTCHECK, "run", RUN_FOLDER / "model/history.tsv", "--printshellcmds", *ON_SLURM, *settings]
    run = subprocess.run([ROOT / "scripts/with-slurm", *one_core, *command], capture_output=True, text=True, check=True)
    assert "--threads 3" in run.stderr


@pytest.mark.xdist_group("faults")
@needs_slurm
def test_a_local_model_s_job_asks_for_its_memory_and_knows_its_limit():
    """The checkpoint has 100 million weights, for 460 MB. The config has 7 billion, so that the job refuses them."""
    study = napping_study()
    write("s.yaml", Path("s.yaml").read_text().replace("mine:f", "model"))
    save_sparse_checkpoint("model", {"model_type": "llava", "text_config": {"model_type": "llama"}}, BF16=10**8)
    command = [*MMTCHECK, "run", "--until", "decode", "--retries", "0", "--printshellcmds", *ON_SLURM, *study]
    said = subprocess.run([ROOT / "scripts/with-slurm", *command], capture_output=True, text=True).stderr
    assert "mem_mb=4439" in said
    [log] = Path("results/s/logs").glob("*.decode.log")
    assert 3 < float(re.search(r"the host has ([\d.]+) GB free", log.read_text())[1]) < 4.7


@pytest.mark.xdist_group("faults")
@needs_slurm
def test_a_run_goes_on_after_jobs_that_slurm_has_forgotten(monkeypatch):
    """A real SLURM takes a minute to forget a job, so this `squeue` leaves out each one that has ended."""
    forgetful = f'{shutil.which("squeue")} "$@" | grep -vE "COMPLETED|FAILED"'
    write("bin/squeue", "#!/bin/bash", forgetful, 'exit "${PIPESTATUS[0]}"').chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    monkeypatch.setenv("MIN_JOB_AGE", "2")
    study = napping_study()
    failing_once = "if not os.path.exists('failed'): open('failed', 'w').close(); os._exit(1)"
    write("mine.py", "import os", failing_once, "f = lambda source, photo: source")
    command = [ROOT / "scripts/with-slurm", *MMTCHECK, "run", "--until", "decode", "--verbose", *ON_SLURM, *study]
    said = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stderr
    assert said.count("SLURM status is: 'FAILED'") >= 1
    assert list(Path("results").rglob("right.txt"))


@pytest.mark.xdist_group("faults")
@needs_slurm
def test_a_killed_run_s_jobs_on_the_cluster_are_cancelled(monkeypatch):
    """Its jobs lack the run's variable here, so that they are out of reach as they would be on another node."""
    write("bin/sbatch", "#!/bin/bash", f'env -u {RUN_VARIABLE} {shutil.which("sbatch")} "$@"').chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    run = shlex.join([*MMTCHECK, "run", *ON_SLURM, *napping_study()])
    write("mine.py", "import pathlib, time", "pathlib.Path('napping').touch()", "time.sleep(100)")
    killing = f"{run} & until [ -e napping ]; do sleep 0.1; done; kill -9 $!"
    watching = "until squeue --states=all --format=%T | grep CANCELLED; do sleep 0.1; done"
    subprocess.run([ROOT / "scripts/with-slurm", "timeout", "90", "bash", "-c", f"{killing}; {watching}"], check=True)


def napping_study():
    """Its one job waits, and has a child that would outlive it."""
    own_corpus(Path(), 8)
    write("mine.py", NAPPING)
    rows = [f"They nap {number}.\t{caption(number)}\t{number}.jpg" for number in range(8)]
    write("test.tsv", "source\treference\timage", *rows)
    corpora = {"c": {"test_set": "test.tsv", "photos": "photos"}}
    systems = {"m": {"model": "mine:f"}}
    write("s.yaml", json.dumps({"corpus_definitions": corpora, "system_definitions": systems, "systems": ["m"]}))
    return ["--config", "study=s.yaml"]


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL)],
)
def test_a_run_that_is_stopped_or_killed_leaves_no_process_and_no_temporary_folder(send, number, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("tmp")
    command = ["env", "--default-signal", f"TMPDIR={scratch}", *RUN, *napping_study()]
    with Path("said").open("w") as said, subprocess.Popen(command, stderr=said, start_new_session=True) as run:
        wait_until(Path("napping").exists)
        before = Path("said").read_text()
        assert list(scratch.glob("mmtcheck*"))
        send(run.pid, number)
        run.wait(30)
    wait_until(lambda: not processes_in(Path.cwd()), 30)
    assert not list(scratch.glob("mmtcheck*"))
    if number != signal.SIGKILL:
        assert Path("said").read_text().removeprefix(before) == f"{INTERRUPTED}\n"


def test_a_job_waits_for_the_one_of_an_earlier_run_that_writes_the_same_output():
    log = "results/smoke/logs/synthetic.generate.log"
    lock = write(Job.place(log).with_suffix(".lock"))
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        run = subprocess.Popen([*RUN, "--until", "generate", *SMOKE])
        waiting = re.compile(rf"->.*:{lock.stat().st_ino} ")
        wait_until(lambda: waiting.search(Path("/proc/locks").read_text()))
        assert not Path(log).exists()
    assert run.wait() == 0
    assert Path(log).exists()


def test_a_run_needs_no_writable_home(monkeypatch):
    monkeypatch.setenv("HOME", str(write("home").absolute()))  # Not even root can make a folder in a file.
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    snakemake(".", "--until", "generate", *SMOKE, command=RUN)
    assert list(Path("results").rglob("*.tar"))


def test_a_file_that_cannot_be_written_whole_leaves_the_old_one():
    Path("photos.tar").write_text("the old one")
    run = subprocess.run(
        [*MMTCHECK, "generate", "--cue", "text", "--pictures", "20", "-o", "captions.tsv", "--photos", "photos.tar"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stderr.split(":")[:2]) == (1, ["error", " Cannot write photos.tar"])
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"photos.tar": "the old one"}
