"""Against a server on loopback that answers, stalls and refuses as chat endpoints do."""

import json
import threading
import time
import zlib
from pathlib import Path

import pytest
from PIL import Image

from mmtcheck import InputError, StepError
from mmtcheck.storage.files import read_lines
from support.asking import result_of, run_of, without_provenance
from support.chat_server import chat_server, completion, refuse
from support.files import write
from support.processes import kill_when
from support.seeing import coloured_test

DRESSES = [
    lambda text: {"content": text},
    lambda text: {"content": f"<think>He or she?\nLook.</think>\n\n{text}"},
    lambda text: {"content": text, "reasoning_content": "He or she?"},
    lambda text: {"content": f'Sure! Here is the translation:\n\n"{text}"\n\nNote: I went by the photo.'},
    lambda text: {"content": [{"type": "text", "text": f"“{text}”"}]},
]


def command(server, path="/v1"):
    settings = "{asking: {timeout: 3, threads: 4}, wrong_images: {draws: 2}}"
    return ["check", "test.tsv", "--model", "seer", "--url", server.url + path, "-o", "out", "--settings", settings]


def luck(request):
    return zlib.crc32(request.key.encode())


def unsteady(request):
    troubles = [
        lambda: refuse(request, 429, "Rate limit reached", Retry_After=0),
        lambda: request.reply("<html>Bad Gateway</html>", 502),
        lambda: request.reply("<html>Sign in</html>"),
        lambda: request.reply({"error": {"message": "Upstream failed"}}),
    ]
    if request.tries == 1 and luck(request) % 29 < len(troubles):
        troubles[luck(request) % 29]()
        return True
    return None


def test_every_answer_lands_on_its_line_and_a_rerun_only_rechecks(mmtcheck):
    references = coloured_test(30)
    with chat_server(before=unsteady, dress=lambda text, request: DRESSES[luck(request) % 5](text)) as server:
        found = json.loads(mmtcheck(*command(server), "--json").out)
        sent = server.seen.total()
        assert 24 <= sent - len(server.seen) < 170
        again = json.loads(mmtcheck(*command(server, "/v1/chat/completions/"), "--json").out)
        assert without_provenance(again) == without_provenance(found)
        assert 170 <= server.seen.total() - sent <= 184
    assert read_lines(Path("out/translations/right.txt")) == references
    assert (found["verdict"], found["benefit"], found["cautions"]) == ("uses image", "helps", [])
    assert (found["photo_arrives"], found["left_out"], found["ranking_accuracy"]) == (True, [], None)
    assert (found["made_with"]["image_tokens"], found["made_with"]["served_as"]) == ("64", "weights.gguf")
    assert "<think>" in Path("out/translations/raw.json").read_text()
    assert "Answers, and what was scored" in Path("out/report.html").read_text()


def test_a_run_killed_halfway_repeats_only_its_controls_and_what_was_in_flight(mmtcheck):
    references = coloured_test(30)
    with chat_server(before=lambda request: time.sleep(0.02)) as server:
        kill_when(lambda: server.seen.total() >= 90, *command(server))
        mmtcheck(*command(server))
    assert max(server.seen.values()) <= 3  # for the photo's arrival, the answer itself, and the recheck
    assert server.seen.total() - len(server.seen) <= 180 + 2 + 8
    assert read_lines(Path("out/translations/right.txt")) == references


def test_broken_answers_are_counted_by_their_cause():
    references = coloured_test(40)
    failures = {
        "harbour": ({"content": "She carr"}, "length"),
        "market": ({"content": None, "refusal": "No."}, "stop"),
        "station": ({"content": "She carries"}, "content_filter: PROHIBITED_CONTENT"),
        "garden": ({"content": "I'm sorry, I can't identify people."}, "stop"),
    }

    def failing(request):
        for word, failure in failures.items():
            if word in request.prompt:
                request.reply(completion(*failure, usage={"prompt_tokens": 80 if request.photo else 16}))
                return True
        return None

    with chat_server(before=failing) as server:
        run = run_of(server, draws=5)
    causes = [
        "an answer that was cut off",
        "a refusal",
        "a request that was rejected",
        "an answer without a translation",
    ]
    assert {cause: lines["right"] for cause, lines in run.metadata.faults.items()} == {
        cause: [line for line, text in enumerate(references) if word in text]
        for cause, word in zip(causes, failures, strict=True)
    }
    assert "She carries" not in run.translations["right"]


def is_photo(request, number):
    return request.photo is not None and request.photo.getpixel((0, 0))[1] == number and request.photo.width == 32


@pytest.mark.parametrize(
    ("number", "reply", "why"),
    [
        (0, lambda request: refuse(request, 400, "Invalid prompt", "invalid_prompt"), "Invalid prompt"),
        (7, lambda request: refuse(request, 403, "Your input was flagged by moderation"), "moderation"),
        (0, lambda request: refuse(request, 400, "height:12 must be larger than factor:28"), "larger than"),
        (7, lambda request: refuse(request, 500, "Failed to load image"), "Failed to load"),
        (7, lambda request: request.reply({"choices": [{"finish_reason": "content_filter: OTHER"}]}) or 1, "OTHER"),
    ],
)
def test_one_rejected_photo_costs_its_own_line_and_is_named(number, reply, why):
    coloured_test(20)
    with chat_server(before=lambda request: is_photo(request, number) and reply(request)) as server:
        found = result_of(server, asking={"retries": 1})
        sent = len(server.seen)
        assert without_provenance(result_of(server)) == without_provenance(found)
        assert len(server.seen) <= sent + 3  # The trials may take another line.
    assert (found["verdict"], found["gender_accuracy"], found["other_gender"]["gender_accuracy"]) == (
        "uses image",
        100,
        0,
    )
    assert [(own["image"], why in own["why"]) for own in found["left_out"]] == [(f"{number}.png", True)]
    assert [f"{number}.png" in caution for caution in found["cautions"]] == [True]


def test_a_rejected_photo_is_asked_again_once_the_server_takes_it():
    references = coloured_test(12)
    with chat_server(before=lambda request: is_photo(request, 3) and refuse(request, 413, "Too large")) as server:
        assert len(run_of(server).metadata.left_out) == 1
        server.answer.before = lambda request: None
        assert run_of(server).translations["right"] == references


def test_english_is_not_asked_for_where_the_references_are_german(mmtcheck):
    coloured_test(2)
    for name, lines in {"source": ["A dog", "A cat"], "reference": ["Ein Hund", "Eine Katze"]}.items():
        write(f"set/{name}.txt", *lines)
    write("set/images.right.txt", "0.png", "1.png")
    served = "system_definitions: {served: {model: x, url: 'http://127.0.0.1:9'}}"
    flags = ["--system", "served", "--settings", served, "--test", "set", "--photos", "images", "-o", "out"]
    assert "would ask for English" in mmtcheck("decode", *flags, status=2).err


def test_past_a_tenth_the_run_ends_with_the_cause_and_those_photos_are_asked_again_later():
    references = coloured_test(30)

    def filters(request):
        return any(is_photo(request, n) for n in range(5, 30, 3)) and refuse(request, 400, "data_inspection_failed")

    with chat_server(before=filters) as server:
        with pytest.raises(InputError, match=r"4 photos.*data_inspection_failed.*over a tenth"):
            run_of(server)
        server.answer.before = lambda request: None
        assert run_of(server).translations["right"] == references


def test_an_endpoint_that_insists_on_a_photo_loses_that_condition_only():
    def sent_without_a_photo():
        return sum(count for body, count in server.seen.items() if "image_url" not in body)

    coloured_test(20)
    with chat_server(before=lambda request: not request.photo and refuse(request, 422, "No image.")) as server:
        found = result_of(server)
        assert sent_without_a_photo() == 4
        assert result_of(server) == found
        assert sent_without_a_photo() == 4 + 1  # A rerun tries one, in case the server now takes it.
        server.answer.before = lambda request: None
        assert result_of(server)["benefit"] is not None
    assert (found["verdict"], found["benefit"], "none" in found, "blank" in found) == ("uses image", None, False, True)
    assert found["cautions"] == [
        "The model does not take text without a photo (HTTP 422: 'No image.'), so that condition is missing."
    ]


def test_a_transparent_colour_is_sent_as_the_pixels_that_a_local_model_gets():
    coloured_test(4)
    Image.new("RGB", (32, 32), (9, 9, 9)).save("images/1.png", transparency=(9, 9, 9))
    pixels = set()
    with chat_server(before=lambda request: request.photo and pixels.add(request.photo.getpixel((0, 0)))) as server:
        assert run_of(server).metadata.left_out == []
    assert ((255, 255, 255) in pixels, (9, 9, 9) in pixels) == (True, False)


@pytest.mark.parametrize("header", [{"Retry_After": 1}, {"retry_after_ms": 1000}])
def test_the_wait_that_a_server_asks_for_is_kept(header):
    coloured_test(2)
    times = []

    def busy_once(request):
        times.append(time.monotonic())
        return len(times) == 1 and refuse(request, 429, "Slow down", **header)

    with chat_server(before=busy_once) as server:
        run_of(server)
    assert times[1] - times[0] >= 1


def test_a_quota_is_waited_out_past_the_retries_but_not_for_ever(said, monkeypatch):
    references = coloured_test(2)
    with chat_server(before=lambda request: request.server.seen.total() < 7 and refuse(request, 429, "RPM")) as server:
        assert run_of(server, asking={"retries": 1}).translations["right"] == references
        assert said.text.count("rate limit is reached") == 1
        monkeypatch.setattr("mmtcheck.net.retries.QUOTA_SECONDS", 0.1)
        server.answer.before = lambda request: refuse(request, 429, "RPD")
        with pytest.raises(StepError, match="counted by the day"):
            run_of(server, cache="other")


def test_a_slow_first_answer_is_waited_for_aloud_and_not_sent_again(said):
    coloured_test(2)
    running, most = set(), []

    def loading(request):
        running.add(request)
        most.append(len(running))
        time.sleep(1.5 if len(most) == 1 else 0)
        running.discard(request)

    with chat_server(before=loading) as server:
        run_of(server, asking={"timeout": 0.5, "retries": 20})
    assert (most[:2], "Still waiting" in said.text, "sent again" in said.text) == ([1, 1], True, False)


def test_a_request_that_a_quick_server_loses_is_sent_again_aloud(said):
    references = coloured_test(2)
    lost = threading.Event()

    def loses_one(request):
        if request.server.seen.total() == 6 and not lost.is_set():
            lost.set()
            return True
        return None

    with chat_server(before=loses_one) as server:
        assert run_of(server, asking={"timeout": 2, "threads": 1}).translations["right"] == references
    assert "is sent again" in said.text


@pytest.mark.parametrize(
    ("chunk", "cause"), [(b" ", "timeout"), (bytes(2**16), "too many bytes")], ids=["drip", "flood"]
)
def test_an_answer_without_end_is_cut(chunk, cause):
    coloured_test(2)

    def endless(request):
        request.reply("{", Content_Length=None)
        while True:
            request.wfile.write(chunk)
            time.sleep(0.05 if len(chunk) == 1 else 0)

    with chat_server(before=endless) as server, pytest.raises((StepError, InputError), match=cause):
        run_of(server, asking={"timeout": 0.3 if len(chunk) == 1 else 60, "retries": 0})


def test_a_redirect_keeps_the_request():
    references = coloured_test(2)

    def moved(request):
        if not request.path.startswith("/v2"):
            request.reply(status=307, Location="/v2/chat/completions")
            return True
        return None

    with chat_server(before=moved) as server:
        assert run_of(server).translations["right"] == references


def test_a_reasoning_model_gets_the_token_limit_that_it_accepts():
    coloured_test(2)
    words = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    with chat_server(before=lambda request: "max_tokens" in request.sent and refuse(request, 400, words)) as server:
        run_of(server, max_tokens=77)
    first, *others = map(json.loads, server.seen)
    assert first["max_tokens"] == others[0]["max_completion_tokens"] == 77
    assert not any("max_tokens" in body for body in others)


@pytest.mark.parametrize(
    ("status", "words", "error", "advice"),
    [
        (401, "Incorrect API key provided", InputError, "OPENAI_API_KEY"),
        (404, "The model `seer` does not exist.", InputError, "does not know this model"),
        (404, "Not Found", InputError, "ends in /v1"),
        (400, "seer is not a multimodal model", InputError, "takes no photos"),
        (400, "Unsupported value: 'temperature' does not support 0", InputError, "temperature: null"),
        (400, "max_tokens is too large: 9999", InputError, "Change --max-tokens"),
        (500, "image input is not supported - hint: you may need to provide the mmproj", InputError, "--mmproj"),
        (402, "Payment required", StepError, "credit is spent"),
        (429, "insufficient_quota", StepError, "quota is spent"),
    ],
)
def test_what_cannot_work_fails_on_the_first_request_with_advice_that_fits(status, words, error, advice):
    coloured_test(10)
    with (
        chat_server(before=lambda request: refuse(request, status, words)) as server,
        pytest.raises(error, match=advice) as raised,
    ):
        run_of(server)
    assert (words in str(raised.value), server.seen.total()) == (True, 1)


def test_a_parameter_can_be_left_out_and_a_server_that_is_down_is_named():
    coloured_test(2)
    with chat_server() as server:
        run_of(server, options={"temperature": None})
    assert "temperature" not in next(iter(server.seen))
    with pytest.raises(InputError, match="that the server runs"):
        run_of(server)
