"""scripts/faults.py does more of this, at random moments."""

import json
import os
import resource
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from support.files import ROOT, table, write
from support.processes import MMTCHECK
from support.workflow import RUN, SMOKE, snakemake

# Long enough to be caught in the middle.
ONE_SYSTEM = [*SMOKE, "systems=[gated_wd]", "training={max_epochs: 20, patience: 20}"]
RUN_FOLDER = Path("results/smoke/synthetic/gated_wd/seed1")
TRAINING_LOG = Path("results/smoke/logs/synthetic.gated_wd.seed1.train.log")
ON_SLURM = ["--profile=slurm", "--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"]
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


def test_ctrl_c_is_named_as_the_cause_and_leaves_no_process_behind():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        write("c.tsv", f"He naps.\thttp://127.0.0.1:{silent.getsockname()[1]}/1.jpg")
        corpus = {"captions": "c.tsv", "photos": "download", "translator": "neutralise"}
        download = {"allow_private_hosts": True, "timeout": 2}
        write("s.yaml", json.dumps({"corpus_definitions": {"c": corpus}, "download": download}))
        command = ["env", "--default-signal", *RUN, "results/s/c/data/manifest.tsv", "--config", "study=s.yaml"]
        with Path("said").open("w") as said, subprocess.Popen(command, stderr=said, start_new_session=True) as run:
            silent.settimeout(120)
            with silent.accept()[0]:
                jobs = psutil.Process(run.pid).children(recursive=True)
                os.killpg(run.pid, signal.SIGINT)
                assert run.wait(60) == 1
    assert psutil.wait_procs(jobs, timeout=0.2)[1] == []
    assert "It was interrupted" in Path("said").read_text()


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
