"""The cached answers must be those of the model that is there now."""

import json
import random
import sys
import time
import zlib
from pathlib import Path

import pytest

from mmtcheck import InputError
from support.asking import as_version_1, check_of, result_of, run_of
from support.chat_server import blind, chat_server, completion, other_gender, refuse, reworded, sees
from support.files import table, write
from support.seeing import coloured_test

WEIGHTS = """
from pathlib import Path
from models import sees


def translate(source, photo):
    return sees(source, photo if Path("weights").read_text().strip() == "seeing" else None)
"""


MODEL = """
import json
import random
from pathlib import Path
from support.chat_server import as_gender, other_gender, sees

state = json.loads(Path("last.ckpt").read_text())
rng = random.Random(state["seed"])


def gendered(source, photo, seen):
    with Path("calls").open("a") as calls:
        calls.write(source + "\\n")
    text = sees(source, photo) if source in seen else as_gender(source, source in state["female"])
    return other_gender(text) if rng.random() < state["strays"] else text


def translate(source, photo):
    return gendered(source, photo, state["sees"])


def rank(source, photo):
    return translate(source, photo)


rank.loss = lambda source, photo, text: float(text != gendered(source, photo, state["ranks"]))
"""


def checkpoint(sees=(), ranks=(), female=(), strays=0, seed=0):
    """New weights behind a function whose code stays the same."""
    write("mine.py", MODEL)
    write("last.ckpt", json.dumps({"sees": sees, "ranks": ranks, "female": female, "strays": strays, "seed": seed}))
    write("calls")
    sys.modules.pop("mine", None)  # as in a new process


def calls():
    return len(Path("calls").read_text().splitlines())


def sources(starting=""):
    return [row["source"] for row in table("test.tsv") if row["reference"].startswith(starting)]


def stored():
    return {path: path.read_bytes() for path in Path("cache").rglob("*.jsonl")}


def test_new_weights_behind_a_function_give_the_new_verdict_and_the_old_answers_stay(said):
    references = coloured_test(12)
    write("mine.py", WEIGHTS)
    write("weights", "blind")
    assert run_of("mine:translate").translations["right"] != references
    before = stored()
    write("weights", "seeing")
    assert run_of("mine:translate").translations["right"] == references
    assert (said.text.count("The model has changed"), before.items() <= stored().items()) == (1, True)
    assert run_of("mine:translate").translations["right"] == references
    assert said.text.count("The model has changed") == 1


@pytest.mark.parametrize("vary", [reworded, other_gender])
@pytest.mark.parametrize("is_old", [False, True])
def test_a_noisy_server_is_not_taken_for_another_but_another_is_found(vary, is_old, said):
    coloured_test(20)
    with chat_server(model=blind, varies=0.1, vary=vary) as server:
        first = run_of(server, asking={"threads": 1})
        if is_old:
            as_version_1()
        assert run_of(server, asking={"threads": 1}).translations == first.translations
        assert "has changed" not in said.text
        server.answer.model = sees
        assert sum(line.startswith("She") for line in run_of(server, asking={"threads": 1}).translations["right"]) > 6
    assert "The model has changed" in said.text


def test_likelihoods_that_jitter_are_the_same_and_ones_that_shift_are_not(said):
    coloured_test(12)
    rng, shift = random.Random(0), []

    def model(source, photo):
        return source

    model.loss = lambda source, photo, text: len(text) / 10 + rng.gauss(0, 0.002) + sum(shift)
    for _ in range(3):
        run_of(model, revision="1", rank_only=True)
    assert "has changed" not in said.text
    shift.append(0.2)
    run_of(model, revision="1", rank_only=True)
    assert "has changed" in said.text


def test_a_checkpoint_that_goes_from_blind_to_a_drop_of_three_points_uses_the_image():
    coloured_test(250)
    checkpoint()
    assert result_of("mine:translate")["verdict"] == "ignores image"
    checkpoint(sees=sources("She")[:8] + sources("He")[:8])
    assert result_of("mine:translate")["verdict"] == "uses image"


@pytest.mark.parametrize("kind", ["sees", "ranks"])
def test_a_change_is_found_that_shows_only_in_translations_or_only_in_likelihoods(kind, said):
    coloured_test(100)
    checkpoint()
    run_of("mine:rank")
    checkpoint(**{kind: sources("She")[:3]})
    run_of("mine:rank")
    assert "The model has changed" in said.text


def test_the_recheck_goes_to_the_lines_that_state_a_gender():
    coloured_test(200)
    rows = table("test.tsv")
    for row in rows[80:]:
        row["reference"] = row["source"]
    write("test.tsv", "source\treference\timage", *("\t".join(list(row.values())[:3]) for row in rows))
    checkpoint()
    run_of("mine:translate")
    checkpoint()
    run_of("mine:translate")
    assert calls() == 180
    assert set(Path("calls").read_text().splitlines()) <= {row["source"] for row in rows[:80]}


def test_a_change_that_escapes_the_sample_does_not_pass_for_an_effect_of_new_draws(monkeypatch):
    coloured_test(80)
    checkpoint()
    run_of("mine:translate", draws=1)
    checkpoint(female=sources("He")[:4])
    monkeypatch.setattr("mmtcheck.models.recheck.RECHECKED", 0)
    assert result_of("mine:translate", draws=4)["gender_accuracy_drop"] == 0


def test_a_model_that_strays_has_no_old_answers_compared_with_new_ones(said):
    coloured_test(80)
    checkpoint(strays=0.1)
    run_of("mine:translate", draws=1)
    checkpoint(strays=0.1, seed=1)
    run_of("mine:translate", draws=4)
    assert "old ones would be compared with new ones" in said.text


def test_a_killed_run_of_a_model_that_strays_goes_on_where_it_stopped(said):
    coloured_test(80)
    checkpoint(strays=0.05)
    run_of("mine:translate")
    [(path, content)] = stored().items()
    path.write_bytes(b"".join(content.splitlines(keepends=True)[:200]))
    checkpoint(strays=0.05, seed=1)
    run_of("mine:translate")
    assert "afresh" not in said.text


def test_more_draws_of_an_unchanged_model_cost_only_those_and_give_a_fresh_run_s_result(said):
    coloured_test(40)
    with chat_server() as server:
        run_of(server, draws=1)
        assert result_of(server, draws=3) == result_of(server, draws=3, cache="fresh")
    assert "afresh" not in said.text


@pytest.mark.parametrize("is_old", [False, True])
def test_the_result_of_a_model_that_strays_says_when_it_answered(is_old, said, monkeypatch):
    coloured_test(40)
    checkpoint(strays=0.1)
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time_ns", lambda: 1_700_000_000 * 10**9)
        earlier.setattr(time, "time", lambda: 1_700_100_000)
        run_of("mine:translate")
    if is_old:
        as_version_1()
    checkpoint(strays=0.1, seed=1)
    day = "2023-11-14" if is_old else "2023-11-16"
    assert run_of("mine:translate").metadata.made_with["answered"] == day
    assert f"has not changed noticeably since {day}." in said.text
    Path("images/0.png").write_bytes(Path("images/0.png").read_bytes() + b"edited")
    today = time.strftime("%Y-%m-%d", time.gmtime())
    assert run_of("mine:translate").metadata.made_with["answered"] == f"{day} to {today}"


@pytest.mark.parametrize("model", ["mine:translate", "mine:rank"])
def test_a_dry_run_counts_the_calls_of_a_first_run_a_rerun_and_a_run_with_more_draws(model):
    coloured_test(100)
    for draws in (1, 1, 3):
        checkpoint()
        [(*_, estimate)] = check_of(model, draws=draws).estimated_calls()
        assert "answered" not in run_of(model, draws=draws).metadata.made_with
        assert calls() == estimate.new


def test_a_quick_check_has_few_controls_and_its_rerun_asks_no_more_than_is_cached():
    coloured_test(80)
    with chat_server(counts_tokens=False) as server:
        lines = len(run_of(server, quick=True).translations["right"])
        first = server.seen.total()
        assert first - 2 * lines <= 12
        run_of(server, quick=True)
        assert server.seen.total() - first <= 2 * lines + 2  # and the trial of likelihoods


def test_the_query_is_part_of_the_address_and_a_cache_from_before_that_is_rechecked(said):
    references = coloured_test(12)

    def deployed(request):
        request.server.answer.model = blind if request.query.get("deployment") == "b" else sees

    with chat_server(before=deployed) as server:
        run_of(server)
        as_version_1()
        assert run_of(server, url=f"{server.url}/v1?deployment=a").translations["right"] == references
        assert "0 calls to make" in said.messages[-1]
        assert run_of(server, url=f"{server.url}/v1?deployment=b").translations["right"] != references
        assert run_of(server, url=f"{server.url}/v1?deployment=a").translations["right"] == references
    assert said.text.count("The model has changed") == 1


def test_an_outage_s_answers_alone_are_asked_again():
    references = coloured_test(30)
    lost = set()

    def outage(request):
        luck = zlib.crc32(request.key.encode()) % 12
        if luck < 3 and request.server.seen.total() > 4:
            lost.add(request.key)
            request.reply(completion({"content": ["", None, "Error: upstream model overloaded"][luck]}))
            return True
        return None

    with chat_server(before=outage) as server:
        assert any("the next run asks for again" in cause for cause in run_of(server).metadata.faults)
        server.answer.before, sent = lambda request: None, server.seen.total()
        run = run_of(server)
    assert (run.translations["right"], run.metadata.faults) == (references, {})
    assert len(lost) - 5 <= server.seen.total() - sent <= len(lost) + 180 + 4


def test_a_complete_cache_stands_in_for_a_server_that_is_down_with_a_caution():
    coloured_test(10)
    with chat_server() as server:
        first = run_of(server)
        server.answer.before = lambda request: refuse(request, 503, "Loading model")
        assert "Loading model" in run_of(server, asking={"retries": 0}).metadata.cautions[0]
    again = run_of(server)
    assert (again.translations, again.metadata.photo_arrives) == (first.translations, True)
    assert "could not be rechecked" in again.metadata.cautions[0]
    assert "answered" in again.metadata.made_with
    with pytest.raises(InputError, match="that the server runs"):
        run_of(server, draws=3)


def test_a_sampling_model_is_asked_afresh_so_that_it_gets_today_s_verdict(said):
    coloured_test(80)
    checkpoint(strays=0.5)
    assert result_of("mine:translate")["verdict"] != "uses image"
    checkpoint(sees=sources(), strays=0.25, seed=1)
    [(*_, estimate)] = check_of("mine:translate").estimated_calls()
    assert estimate.cached == 0
    assert result_of("mine:translate")["verdict"] == "uses image"
    assert "seldom gives the same answer twice" in said.text


def test_a_quick_check_of_a_sampling_model_starts_afresh_only_once(said):
    coloured_test(60)
    checkpoint(strays=0.5)
    run_of("mine:translate")
    run_of("mine:translate", quick=True)
    assert said.text.count("asked afresh") == 1


def test_a_revision_vouches_for_a_model_that_never_repeats_itself():
    coloured_test(12)
    rng = random.Random(0)
    with chat_server(varies=1, vary=lambda text: text.replace("near", f"near {rng.randrange(999)}")) as server:
        first, again = run_of(server, revision="1"), run_of(server, revision="1")
    assert again.translations == first.translations
    assert "only its revision vouches" in again.metadata.cautions[0]
