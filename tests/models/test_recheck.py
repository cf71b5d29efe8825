"""The cached answers must be those of the model that is there now."""

import random
import zlib
from pathlib import Path

import pytest

from mmtcheck import InputError
from support.asking import as_version_1, result_of, run_of
from support.chat_server import as_gender, blind, chat_server, completion, other_gender, refuse, reworded, sees
from support.files import write
from support.seeing import coloured_test

WEIGHTS = """
from pathlib import Path
from models import sees


def translate(source, photo):
    return sees(source, photo if Path("weights").read_text().strip() == "seeing" else None)
"""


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
        sent = server.seen.total()
        assert run_of(server, asking={"threads": 1}).translations == first.translations
        assert (server.seen.total() - sent <= 30, "has changed" in said.text) == (True, False)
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


def test_a_change_that_escapes_the_recheck_does_not_pass_for_an_effect_of_the_photo(said, monkeypatch):
    references = coloured_test(80)
    male = [line for line in references if line.startswith("He")]
    changed = {line.split(maxsplit=1)[1].replace(" his ", " their ") for line in male[:12]}
    with chat_server(model=blind) as server:
        run_of(server, draws=1)
        server.answer.model = lambda source, photo: as_gender(source, source.split(maxsplit=1)[1] in changed)
        monkeypatch.setattr("mmtcheck.models.recheck._Trial._differs", lambda *_: False)
        found = result_of(server, draws=4)
    assert (found["verdict"], found["gender_accuracy_drop"]) == ("ignores image", 0)
    assert "answers from different runs" in said.text


def test_more_draws_of_an_unchanged_model_cost_only_those_and_give_a_fresh_run_s_result():
    coloured_test(40)
    with chat_server() as server:
        run_of(server, draws=1)
        repeated = server.seen.total() - len(server.seen)
        found = result_of(server, draws=3)
        assert server.seen.total() - len(server.seen) - repeated <= 30
        assert found == result_of(server, draws=3, cache="fresh")


def test_the_query_is_part_of_the_address_and_a_cache_from_before_that_is_rechecked(said):
    references = coloured_test(12)

    def deployed(request):
        request.server.answer.model = blind if request.query.get("deployment") == "b" else sees

    with chat_server(before=deployed) as server:
        run_of(server)
        as_version_1()
        sent = server.seen.total()
        assert run_of(server, url=f"{server.url}/v1?deployment=a").translations["right"] == references
        assert server.seen.total() - sent <= 30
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
    assert len(lost) - 5 <= server.seen.total() - sent <= len(lost) + 30


def test_a_complete_cache_stands_in_for_a_server_that_is_down_with_a_caution():
    coloured_test(10)
    with chat_server() as server:
        first = run_of(server)
        server.answer.before = lambda request: refuse(request, 503, "Loading model")
        assert "Loading model" in run_of(server, asking={"retries": 0}).metadata.cautions[0]
    again = run_of(server)
    assert (again.translations, again.metadata.photo_arrives) == (first.translations, True)
    assert "could not be rechecked" in again.metadata.cautions[0]
    with pytest.raises(InputError, match="that the server runs"):
        run_of(server, draws=3)


def test_a_model_that_never_repeats_itself_keeps_its_cache_and_gets_a_caution(said):
    coloured_test(12)
    rng = random.Random(0)
    with chat_server(varies=1, vary=lambda text: text.replace("near", f"near {rng.randrange(999)}")) as server:
        first, again = run_of(server), run_of(server)
    assert (again.translations, "has changed" in said.text) == (first.translations, False)
    assert "seldom gives the same answer twice" in again.metadata.cautions[0]
