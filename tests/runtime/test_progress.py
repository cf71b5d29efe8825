"""Time left, on a clock that the test moves."""

import random

import pytest

from mmtcheck.runtime.progress import RateEstimate, progress
from mmtcheck.workflow.display import TIME_LEFT


def estimates(seconds):
    """For each item that took so long, what was said to be left, and what really was."""
    rate, now, said = RateEstimate(), 0, []
    for done, taken in enumerate(seconds, 1):
        now += taken
        rate.note(done, now)
        if (left := rate.seconds_left(len(seconds))) is not None:
            said.append((left, sum(seconds) - now))
    return said


def jittered(seconds):
    rng = random.Random(0)
    return [taken * rng.uniform(0.8, 1.2) for taken in seconds]


@pytest.mark.parametrize(
    "seconds",
    [
        pytest.param([60] + [0.5] * 600, id="loading comes first"),
        pytest.param([0.01, 90] + [0.5] * 600, id="a cached item comes before the loading"),
        pytest.param([40] + ([6] + [0] * 23) * 50, id="answers come in bursts"),
        pytest.param([30, 20, 10] + [0.5] * 600, id="the first batches compile"),
    ],
)
def test_time_left_is_never_far_off_and_comes_early(seconds):
    said = estimates(jittered(seconds))
    assert len(said) > 0.8 * len(seconds)
    assert all(left == pytest.approx(true, rel=0.3, abs=8) for left, true in said)


def test_a_log_has_the_count_at_once_and_the_time_only_later(monkeypatch, said):
    clock = [0]

    def work():
        for seconds in [300] + [1] * 99:
            clock[0] += seconds
            yield seconds

    monkeypatch.setattr("mmtcheck.runtime.progress.time.monotonic", lambda: clock[0])
    assert len(list(progress(work(), "calls", 100))) == 100
    assert said.messages[:2] == ["calls: 1 of 100", "calls: 11 of 100, 01:29 left"]
    assert TIME_LEFT.search(f"2026-01-01 10:00:00 {said.messages[1]}")
