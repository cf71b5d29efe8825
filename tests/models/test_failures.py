"""Advice names the real cause before the bulk is paid for, and a failure that may pass is never stored."""

import gzip
import json
import time
import tracemalloc
from pathlib import Path

import pytest

from mmtcheck import InputError, StepError
from support.asking import result_of, run_of
from support.chat_server import chat_server, completion, refuse, sees
from support.files import write
from support.processes import interrupt_when
from support.replies import LASTING_ERRORS, OVERSIZED, PASSING_ERRORS, UNFINISHED, oversized, reply_with
from support.seeing import coloured_test


def is_photo(request, number):
    return request.photo is not None and request.photo.width == 32 and request.photo.getpixel((0, 0))[1] == number


def cached():
    return "".join(path.read_text() for path in Path().rglob("*.jsonl"))


def change_cache(change):
    for path in Path().rglob("*.jsonl"):
        write(path, *map(json.dumps, map(change, map(json.loads, path.read_text().splitlines()))))


@pytest.mark.parametrize("kind", PASSING_ERRORS)
def test_an_error_in_the_body_of_a_200_is_waited_out(kind):
    references, times = coloured_test(2), []

    def busy(request):
        times.append(time.monotonic())
        return len(times) <= 4 and reply_with(request, PASSING_ERRORS[kind], retry_after_ms=100)

    with chat_server(before=busy) as server:
        assert run_of(server, asking={"retries": 4 if kind == "flat" else 1}).translations["right"] == references
    assert times[4] - times[0] >= 0.4


@pytest.mark.parametrize("kind", LASTING_ERRORS)
def test_a_gateway_s_error_is_named_by_its_cause(kind):
    coloured_test(4)
    body, status, named = LASTING_ERRORS[kind]
    with chat_server(before=lambda request: reply_with(request, body, status)) as server:
        with pytest.raises((InputError, StepError), match=named):
            run_of(server)
        assert server.seen.total() <= 2


@pytest.mark.parametrize("kind", UNFINISHED)
def test_a_model_that_never_gets_to_its_answer_is_stopped_early_and_a_higher_limit_works(kind):
    references = coloured_test(40)

    def thinks(request):
        return request.sent["max_tokens"] < 500 and reply_with(request, UNFINISHED[kind])

    with chat_server(before=thinks) as server:
        with pytest.raises(InputError, match="Raise --max-tokens"):
            run_of(server, max_tokens=20)
        assert server.seen.total() <= 6
        assert run_of(server, max_tokens=500).translations["right"] == references


def test_where_only_some_answers_reach_the_limit_a_caution_names_it(mmtcheck):
    coloured_test(20)

    def at_times(request):
        return any(is_photo(request, n) for n in range(10, 20)) and reply_with(request, UNFINISHED["no content"])

    with chat_server(before=at_times) as server:
        said = mmtcheck("check", "test.tsv", "--model", "m", "--url", f"{server.url}/v1", "--probes", "--json").out
    assert any("raise --max-tokens" in caution for caution in json.loads(said)["cautions"])


def test_three_hard_photos_at_the_start_do_not_stop_a_run():
    coloured_test(40)
    first_photos = []

    def puzzled_at_first(source, photo):
        colour = photo.getpixel((0, 0))
        if len(first_photos) < 3 and colour not in first_photos and colour[0] + colour[2] == 255:
            first_photos.append(colour)
        return "<think>Let me see." if colour in first_photos else source

    translations = run_of(puzzled_at_first, revision="1").translations["right"]
    assert translations.count("") == 3


def test_a_function_that_only_reasons_is_stopped_early_and_so_is_its_rerun():
    coloured_test(40)
    calls = []

    def reasons(source, photo):
        calls.append(source)
        return f"<think>It says: {source}"

    for _ in range(2):
        with pytest.raises(InputError, match="only reasoning"):
            run_of(reasons, revision="1")
    assert len(calls) <= 30


def test_ranking_alone_needs_no_finished_answer():
    coloured_test(4)
    with chat_server(likelihoods="vllm", dress=lambda text, request: {"content": "<think>Hm"}) as server:
        assert run_of(server, rank_only=True).losses


def test_a_few_answers_without_a_message_cost_their_lines_and_blame_no_photo():
    coloured_test(20)
    with chat_server(
        before=lambda request: is_photo(request, 0) and reply_with(request, UNFINISHED["no message"])
    ) as server:
        run = run_of(server)
    assert run.metadata.left_out == []
    assert run.metadata.faults["an answer that was cut off"]["right"] == [0]


@pytest.mark.parametrize(
    ("status", "words"), [(500, "CUDA out of memory"), (400, "Failed to allocate 2 GB"), (422, "Upstream timed out")]
)
def test_a_server_s_own_trouble_with_one_photo_is_not_the_photo_s_fault(status, words):
    references = coloured_test(12)
    with chat_server(before=lambda request: is_photo(request, 7) and refuse(request, status, words)) as server:
        with pytest.raises(StepError, match=words):
            run_of(server, asking={"retries": 1})
        assert words not in cached()
        server.answer.before = lambda request: (
            is_photo(request, 7) and request.tries == 1 and refuse(request, status, words)
        )
        assert run_of(server).translations["right"] == references


def test_a_500_that_one_photo_always_gets_is_not_stored():
    coloured_test(12)
    with chat_server(before=lambda request: is_photo(request, 7) and refuse(request, 500, "Oops")) as server:
        assert len(run_of(server, asking={"retries": 0}).metadata.left_out) == 1
    assert "Oops" not in cached()


def test_an_outage_that_outlasts_the_retries_by_a_moment_blames_no_photo():
    references = coloured_test(12)
    with chat_server(
        before=lambda request: is_photo(request, 7) and request.tries == 1 and refuse(request, 500, "Oops")
    ) as server:
        assert run_of(server, asking={"retries": 0}).translations["right"] == references


def test_each_rejected_photo_is_tried_again_though_another_still_fails():
    coloured_test(30)
    for number in (7, 8):
        refused = {7, 8}
        with chat_server(
            before=lambda request, own=refused: any(is_photo(request, n) for n in own) and refuse(request, 400, "No")
        ) as server:
            assert len(run_of(server, cache=f"cache{number}").metadata.left_out) == 2
            refused.remove(number)
            assert len(run_of(server, cache=f"cache{number}").metadata.left_out) == 1


@pytest.mark.parametrize(
    "why",
    [
        "the model cannot take its 32 by 32 pixels: CUDA out of memory. Tried to allocate 2.00 GiB",
        "the model cannot take its 32 by 32 pixels: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED",
        "HTTP 500: 'Internal Server Error'",
        "HTTP 400: 'Timeout while reading the image'",
        "length",
    ],
)
def test_a_passing_failure_that_an_earlier_release_stored_is_asked_again(why):
    references = coloured_test(12)
    run_of("models:sees")
    photo = json.loads(cached().splitlines()[-1])["question"][1]
    rejection = {"answer": [why, None, "a request that was rejected", None, None]}
    change_cache(lambda record: record | rejection if "answer" in record and photo in record["question"] else record)
    assert why in cached()
    run = run_of("models:sees")
    assert run.metadata.left_out == []
    assert run.translations["right"] == references


@pytest.mark.parametrize(
    "damage",
    [
        {"answer": 3},
        {"answer": []},
        {"answer": [None, None, None]},
        {"answer": ["", "low", None]},
        {"answer": ["", float("nan"), None]},
        {"answer": ["He runs.", None, "no such fault"]},
        {"answer": ["", 0.5, None, 3, [1, 2]]},
        {"question": "one"},
        {"question": [["one"], "two", None]},
        {"model": None},
        {"time": "noon"},
    ],
    ids=str,
)
def test_a_damaged_record_is_asked_again(damage):
    coloured_test(4)
    before = run_of("models:sees")
    change_cache(lambda record: record | damage if "answer" in record else record)
    [path] = Path().rglob("*.jsonl")
    path.write_bytes(
        b'\0\0\0\n{"format": 1}\n{"format": 3, "controls": 1}\n' + path.read_bytes() + b'{"format": 3, "mo'
    )
    after = run_of("models:sees")
    assert after.translations == before.translations
    assert after.losses["right"].tolist() == before.losses["right"].tolist()


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("kind", OVERSIZED)
def test_an_oversized_reply_is_refused_at_once_and_in_little_memory(kind, status):
    coloured_test(2)
    body, headers = oversized(kind)
    with chat_server() as server:
        run_of(server, cache="for the imports")
        server.seen.clear()
        server.answer.before = lambda request: reply_with(request, body, status, **headers)
        tracemalloc.start()
        with pytest.raises((InputError, StepError), match=OVERSIZED[kind] if status == 200 else "failed"):
            run_of(server)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 60 * 10**6
    assert server.seen.total() <= 2


@pytest.mark.parametrize("kind", ["gzip", "deeper"])
def test_an_oversized_reply_of_the_tokeniser_is_not_read(kind):
    coloured_test(4)
    body, headers = oversized(kind)
    with chat_server(likelihoods="llama.cpp") as server:
        chat = server.answer
        server.answer = lambda request: request.reply(body, **headers) if "tokenize" in request.path else chat(request)
        assert result_of(server, rank_only=True)["ranking_accuracy"] == 100
    assert sum("with_pieces" in body for body in server.seen.elements()) == 1


def test_a_packed_reply_of_a_usual_size_is_read():
    coloured_test(2)
    packed = gzip.compress(json.dumps(completion({"content": "He carries his kite."})).encode())
    with chat_server(before=lambda request: reply_with(request, packed, Content_Encoding="gzip")) as server:
        assert run_of(server).raw["right"][0] == "He carries his kite."


def test_ctrl_c_does_not_wait_for_a_slow_server_and_keeps_what_was_answered():
    coloured_test(30)
    with chat_server(before=lambda request: time.sleep(60 if request.server.seen.total() > 40 else 0)) as server:
        command = ["check", "test.tsv", "--model", "seer", "--url", server.url, "-o", "out", "--cache", "cache"]
        said = interrupt_when(lambda: server.seen.total() >= 48, *command)
    assert "Traceback" not in said
    assert cached().count('"answer"') >= 25


def test_an_answer_past_the_limit_is_a_fault_but_long_reasoning_is_not():
    references = coloured_test(8)

    def rambles(source, photo):
        padding = "She runs very far. " * 5000
        return padding if source.endswith(references[0][-30:]) else f"<think>{padding}</think>{sees(source, photo)}"

    run = run_of(rambles)
    assert run.translations["right"] == ["", *references[1:]]
    assert run.metadata.faults["an answer of over 20,000 characters"]["right"] == [0]
