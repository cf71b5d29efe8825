"""Against a server on loopback that answers, stalls and refuses as chat endpoints do."""

import base64
import io
import json
import random
import re
import time
import zlib
from pathlib import Path

import pytest
from PIL import Image

from mmtcheck.storage.files import read_lines
from support.processes import kill_when
from support.seeing import coloured_test
from support.servers import Server

KEY = "sk-test-0123456789abcdef"
QUICKLY = ["--settings", "{asking: {timeout: 0.5, threads: 4}, wrong_images: {draws: 2}}"]
DRESSES = [
    lambda text: {"content": text},
    lambda text: {"content": f"<think>He or she?\nLook.</think>\n\n{text}"},
    lambda text: {"content": text, "reasoning_content": "He or she?"},
    lambda text: {"content": f'Sure! Here is the translation:\n\n"{text}"\n\nNote: I went by the photo.'},
    lambda text: {"content": text.replace(" near ", "\nnear ")},
    lambda text: {"content": [{"type": "text", "text": f"“{text}”"}]},
]
FAILURES = {
    "harbour": ({"content": "She carr"}, "length"),
    "market": ({"content": None, "refusal": "No."}, "stop"),
    "station": ({"content": None}, "stop"),
    "garden": ({"content": "I'm sorry, I can't identify people."}, "stop"),
}


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr("mmtcheck.net.pace.FIRST_BACKOFF_SECONDS", 0.01)


def endpoint(unsteady=False, failing=False, delay=0.01):
    def answer(request):
        def refuse(status, message, **headers):
            request.reply({"error": {"message": message}}, status, **headers)

        if (request.command, request.path) != ("POST", "/v1/chat/completions"):
            return request.reply({"detail": "Not Found"}, 404)
        if (given := request.headers.get("Authorization", "")) != f"Bearer {KEY}":
            return refuse(401, f"Incorrect API key provided: {given.removeprefix('Bearer ')}")
        body = json.loads(request.key)
        parts = {part["type"]: part[part["type"]] for part in body["messages"][0]["content"]}
        if body["model"] == "text-only" and "image_url" in parts:
            return refuse(400, "text-only is not a multimodal model")
        if body["model"] == "thinker" and "temperature" in body:
            return refuse(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        if body["model"] == "spent":
            return request.reply({"error": {"message": "Quota exceeded", "code": "insufficient_quota"}}, 429)
        if body["model"] == "looker" and "image_url" not in parts:
            return refuse(400, "This model needs an image.")
        if body["model"] not in ("seer", "thinker", "looker"):
            return refuse(404, f"The model `{body['model']}` does not exist.")
        female = False
        if "image_url" in parts:
            kind, content = re.fullmatch(r"data:image/(\w+);base64,(.*)", parts["image_url"]["url"]).groups()
            image = Image.open(io.BytesIO(base64.b64decode(content)))
            if kind not in ("png", "jpeg") or image.format != kind.upper():
                return refuse(400, "You uploaded an unsupported image.")
            female = image.getpixel((0, 0))[0] > 200

        luck = zlib.crc32(request.key.encode())
        time.sleep(random.Random(luck).random() * delay)
        if unsteady and request.tries == 1 and luck % 29 < 5:
            return [
                lambda: refuse(429, "Rate limit reached", Retry_After=0),
                lambda: request.reply("<html>Bad Gateway</html>", 502),
                lambda: request.reply("<html>Sign in</html>"),
                lambda: request.reply({"error": {"message": "Upstream failed"}}),
                lambda: time.sleep(1),
            ][luck % 29]()
        source = re.search('"(.*)"', parts["text"])[1]
        text = source.replace("They", "She" if female else "He").replace("their", "her" if female else "his")
        failures = [failure for word, failure in FAILURES.items() if failing and word in source]
        message, reason = failures[0] if failures else (DRESSES[luck % len(DRESSES)](text), "stop")
        return request.reply(
            {"choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}]}
        )

    return Server(answer)


def command(server, model="seer", path="/v1"):
    return ["check", "test.tsv", "--model", model, "--url", server.url + path, "-o", "out", *QUICKLY]


def test_every_answer_lands_on_its_line_and_a_rerun_sends_nothing(mmtcheck):
    references = coloured_test(30)
    with endpoint(unsteady=True) as server:
        found = json.loads(mmtcheck(*command(server), "--json", "--log", "out/log").out)
        sent = server.seen.total()
        assert sent > len(server.seen)
        mmtcheck(*command(server, path="/v1/chat/completions/"))
        assert server.seen.total() == sent
    assert read_lines(Path("out/translations/right.txt")) == references
    assert (found["verdict"], found["benefit"], found["cautions"]) == ("uses image", "helps", [])
    assert (found["ranking_accuracy"], "{source}" in found["prompt"]) == (None, True)
    assert "<think>" in Path("out/translations/raw.json").read_text()
    assert not any(KEY.encode() in path.read_bytes() for path in Path("out").rglob("*") if path.is_file())


def test_refusals_and_cut_off_answers_are_counted_as_cautions(mmtcheck):
    references = coloured_test(40)
    with endpoint(failing=True) as server:
        cautions = json.loads(mmtcheck(*command(server), "--json").out)["cautions"]
    for cause, words in [
        ("an answer that was cut off", ["harbour"]),
        ("a refusal", ["market", "garden"]),
        ("no text", ["station"]),
    ]:
        lines = 6 * sum(word in line for line in references for word in words)
        assert any(f"{lines} lines have {cause}" in caution for caution in cautions)


def test_a_run_killed_halfway_repeats_only_what_was_in_flight(mmtcheck):
    references = coloured_test(30)
    with endpoint(delay=0.05) as server:
        kill_when(lambda: server.seen.total() >= 80, *command(server))
        mmtcheck(*command(server))
    assert server.seen.total() - len(server.seen) <= 4
    assert read_lines(Path("out/translations/right.txt")) == references


def test_a_model_that_insists_on_a_photo_still_gets_its_verdict(mmtcheck):
    coloured_test(30)
    with endpoint() as server:
        found = json.loads(mmtcheck(*command(server, "looker"), "--json").out)
    assert (found["verdict"], found["benefit"], "In none.txt" in found["cautions"][0]) == (
        "uses image",
        "inconclusive",
        True,
    )


def test_another_server_has_its_own_cache(mmtcheck):
    coloured_test(4)
    with endpoint() as first, endpoint() as second:
        for server in (first, second):
            mmtcheck(*command(server))
    assert first.seen == second.seen


def test_retry_after_is_waited_for(mmtcheck):
    coloured_test(2)
    times = []

    def answer(request):
        times.append(time.monotonic())
        completion = {"choices": [{"message": {"content": "He runs."}}]}
        request.reply(completion) if times[1:] else request.reply({}, 429, Retry_After=1)

    with Server(answer) as server:
        mmtcheck(*command(server))
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("model", "path", "key", "status", "message"),
    [
        ("seer", "/v1", "sk-wrong-0123456789", 2, "Check the key in OPENAI_API_KEY"),
        ("sear", "/v1", KEY, 2, "does not exist"),
        ("seer", "", KEY, 2, "ends in /v1"),
        ("text-only", "/v1", KEY, 2, "not a multimodal model"),
        ("thinker", "/v1", KEY, 2, "{temperature: null}"),
        ("spent", "/v1", KEY, 1, "Quota exceeded"),
    ],
)
def test_what_cannot_work_fails_on_the_first_request(model, path, key, status, message, mmtcheck, monkeypatch):
    coloured_test(10)
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with endpoint() as server:
        said = mmtcheck(*command(server, model, path), status=status).err
    assert (message in said, key in said, server.seen.total()) == (True, False, 1)


def test_a_parameter_can_be_left_out_and_a_server_that_is_down_is_named(mmtcheck):
    coloured_test(2)
    with endpoint() as server:
        mmtcheck(*command(server, "thinker"), "--options", "{temperature: null}")
    assert "that the server runs" in mmtcheck(*command(server), status=2).err
