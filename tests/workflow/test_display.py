import time
from collections import Counter
from pathlib import Path

from mmtcheck.runtime.progress import STAMP
from mmtcheck.workflow.display import Display, RunningJob
from support.files import write

NOW = 1_800_000_000


def logged(seconds_ago, text):
    return f"{time.strftime(STAMP, time.localtime(NOW - seconds_ago))} {text}"


def test_time_left_comes_from_a_running_job_s_log_and_then_from_finished_jobs():
    lines = [(90, "epoch 1: 5 of 9, 59:00 left"), (20, "epoch 1: loss 2.0, validation 2.1, 05:20 or more left")]
    log = write("train.log", *(logged(*line) for line in [*lines, (5, "epoch 2: 5 of 9, 00:10 left")]))
    running = {1: RunningJob("train", Path(log), NOW - 100)}
    display = Display(heavy=["train"], slots=2, waiting=Counter(train=3), running=running)
    assert display.time_left(NOW) == ((300 + 3 * 400) / 2, False)
    display.seconds["train"] += [500, 700]
    assert display.time_left(NOW) == ((300 + 3 * 600) / 2, True)


def test_a_file_gets_a_progress_line(capsys, monkeypatch):
    monkeypatch.setattr("mmtcheck.workflow.display.FIRST_LINE_SECONDS", 0.01)
    display, shown = Display(waiting=Counter(split=2)), ""
    display.begin("Study s")
    while "jobs done" not in (shown := shown + capsys.readouterr().err):
        time.sleep(0.01)
    display.end()
    assert "0 of 2 jobs done in" in shown
    assert "left" not in shown


def test_no_time_is_given_until_the_heavy_work_has_shown_its_pace():
    log = write("train.log", logged(5, "epoch 1: 1 of 90"))
    running = {1: RunningJob("train", Path(log), NOW - 100)}
    display = Display(heavy=["train"], waiting=Counter(train=19), running=running)
    display.seconds["split"].append(2)
    assert display.time_left(NOW) is None
    display.seconds["train"] += [900, 110, 110]  # The first one compiled.
    assert display.time_left(NOW) == (10 + 19 * 110, True)


def test_a_killed_job_has_a_cause_too_and_one_that_is_tried_again_has_none():
    display = Display()
    for job, log in enumerate([str(write("a.log", logged(0, "epoch 1"))), "b.log"]):
        display.start(job, "train", log)
        display.fail(job, "It ended with exit status 137.")
    display.start(1, "train", "b.log")
    assert (
        display.causes()
        == "\nerror: A job of the stage train stopped. It ended with exit status 137.\nThe log is a.log"
    )
