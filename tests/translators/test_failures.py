"""A translator that goes wrong is stopped early, and a caption that it cannot translate is named and left out."""

import gzip
import json
import time
from collections import defaultdict
from pathlib import Path

import pytest

from answer_quality import captions_in
from mmtcheck.outputs.faults import is_a_loop
from mmtcheck.storage.files import read_lines
from mmtcheck.translators.results import are_unlike
from support.chat_server import completion
from support.files import table, write
from support.processes import interrupt_when
from support.replies import LASTING_ERRORS, OVERSIZED, PASSING_ERRORS, UNFINISHED, oversized
from support.scoring import captions
from support.servers import Server
from support.translators import ACCOUNT, KEY, pivot, service

CAPTIONS = captions(200)
CACHE = "translation-cache/google-127.0.0.1-tr/1.jsonl"
FILTERS = {
    "azure": ({"error": {"code": "content_filter", "message": "The prompt was filtered."}}, 400),
    "unknown words": ({"error": {"message": "Content Exists Risk"}}, 400),
    "openrouter": ({"error": {"code": 403, "message": "Your input was flagged."}}, 403),
    "gemini": ({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, 200),
    "the model": (completion({"content": "I'm sorry, I can't help with that."}), 200),
}


@pytest.fixture(autouse=True)
def _keys_and_captions(monkeypatch):
    monkeypatch.setattr("mmtcheck.net.retries.FIRST_BACKOFF_SECONDS", 0.01)
    monkeypatch.setenv("BAIDU_APPID", ACCOUNT)
    for variable in ("OPENAI_API_KEY", "BAIDU_APPKEY"):
        monkeypatch.setenv(variable, KEY)
    write("in.txt", *CAPTIONS)


def command(provider, server, source="in.txt"):
    flags = ["--translator", provider, "--url", server.url, "--model", "polyglot", "--threads", 2, "--retries", 1]
    return ["backtranslate", source, "-o", "out.txt", *flags]


def unless(condition, body, status=200, provider="openai", **headers):
    """An honest server, but for the requests that meet the condition."""
    return Server(
        lambda request: request.reply(body, status, **headers) if condition(request) else service(provider)(request)
    )


def cached():
    return "".join(path.read_text() for path in Path().rglob("*.jsonl"))


def record(text, translation):
    return json.dumps({"format": 1, "text": text, "translation": translation})


@pytest.mark.parametrize("after", [0, 50])
@pytest.mark.parametrize(
    "broken",
    [
        lambda text: "he" * 60,
        lambda text: "hehehe...",
        lambda text: pivot(text) + " bir" * 12,
        lambda text: "Sokakta bir adam var.",
        lambda text: "." * len(text),
        lambda text: text,
    ],
    ids=["a syllable", "a short one", "a word", "one answer", "no words", "the English"],
)
def test_a_translator_that_loops_or_sticks_is_stopped_early_and_none_of_that_is_stored(broken, after, mmtcheck):
    with Server(service("google", lambda text: pivot(text) if text in CAPTIONS[:after] else broken(text))) as server:
        mmtcheck(*command("google", server), status=1)
        assert server.seen.total() <= after + 20
        latest = {own["text"]: own["translation"] for own in map(json.loads, cached().splitlines())}
        assert all(translation in ("", pivot(text)) for text, translation in latest.items())
        assert after or not cached()
        server.answer = service("google")
        mmtcheck(*command("google", server))
    assert read_lines(Path("out.txt")) == list(map(pivot, CAPTIONS))


def test_one_answer_among_honest_ones_is_withdrawn_once_it_shows(mmtcheck):
    with Server(service("google", lambda text: "Bir adam." if text in CAPTIONS[::3] else pivot(text))) as server:
        assert "one answer, 'Bir adam.'" in mmtcheck(*command("google", server), status=1).err
        server.answer = service("google")
        mmtcheck(*command("google", server))
    assert read_lines(Path("out.txt")) == list(map(pivot, CAPTIONS))


def test_what_an_earlier_release_cached_of_that_kind_or_is_damaged_is_translated_again(mmtcheck):
    old = [record(text, "Bir adam.") for text in CAPTIONS[:30]] + [record(CAPTIONS[30], "ve " * 30)]
    damaged = [record(CAPTIONS[31], None), record([CAPTIONS[32]], "x"), '{"format": 1}', "\0\0", '{"format": 1, "te']
    write(CACHE, *old, *damaged, record(CAPTIONS[33], "Sağlam."))
    write("in.txt", *CAPTIONS[29:34])
    with Server(service("google")) as server:
        mmtcheck(*command("google", server))
    assert read_lines(Path("out.txt")) == [*map(pivot, CAPTIONS[29:33]), "Sağlam."]


def test_honest_duplicates_and_repetitions_pass(mmtcheck):
    people = ["He", "She", "The man", "The woman", "A man", "A woman", "The boy", "The girl"]
    answers = {f"{who} {does}.": "Koşuyor." for who in people for does in ("runs", "is running")}
    answers["Ho ho ho ho ho, he laughs."] = "Hoh hoh hoh hoh hoh hoh, diye güler."
    write("in.txt", *answers)
    with Server(service("google", answers.get)) as server:
        for _ in range(2):
            mmtcheck(*command("google", server))
    assert read_lines(Path("out.txt")) == list(answers.values())
    assert server.seen.total() == len(answers)


def test_real_translations_pass_but_for_two_loops_of_baidu_s(data_dir):
    with gzip.open(data_dir / "tatoeba_en_tr/pairs.tsv.gz", "rt", encoding="utf-8") as file:
        pairs = [line.rstrip("\n").split("\t") for line in file]
    english = captions_in(data_dir / "flickr8k_cn/flickr8kenc.caption.txt.xz")
    chinese = captions_in(data_dir / "flickr8k_cn/flickr8kzhb.caption.txt.v20160815.xz")
    pairs += [
        pair for photo in english.keys() & chinese.keys() for pair in zip(english[photo], chinese[photo], strict=True)
    ]
    sharing = defaultdict(list)
    for sentence, translation in pairs:
        sharing[translation].append(sentence)
    assert not any(map(are_unlike, sharing.values()))
    assert sum(is_a_loop(translation, sentence) for sentence, translation in pairs) == 2


@pytest.mark.parametrize("line", [0, 17])
@pytest.mark.parametrize("kind", FILTERS)
def test_a_caption_that_is_always_refused_is_named_and_left_out(kind, line, mmtcheck):
    kept = [text for text in CAPTIONS[:20] if text != CAPTIONS[line]]
    write("in.tsv", "caption\tsplit", *(f"{text}\ttrain" for text in CAPTIONS[:20]))
    with unless(lambda request: CAPTIONS[line] in request.key, *FILTERS[kind]) as server:
        for _ in range(2):
            said = mmtcheck(*command("openai", server, "in.tsv"), "--table").err
            assert f"'{CAPTIONS[line]}' is left out" in said
    assert [(row["caption"], row["source"]) for row in table("out.txt")] == [(text, pivot(text)) for text in kept]


def test_a_caption_that_is_left_out_keeps_its_line(mmtcheck):
    write("in.txt", *CAPTIONS[:3])
    with Server(service("google", lambda text: "ve " * 30 if text == CAPTIONS[1] else pivot(text))) as server:
        assert "a loop" in mmtcheck(*command("google", server)).err
    assert read_lines(Path("out.txt")) == [pivot(CAPTIONS[0]), "", pivot(CAPTIONS[2])]


def test_many_refusals_stop_the_translator_with_their_cause(mmtcheck):
    with unless(lambda request: "She " in request.key, *FILTERS["azure"]) as server:
        assert "The prompt was filtered." in mmtcheck(*command("openai", server), status=1).err
    assert server.seen.total() < 40


@pytest.mark.parametrize("provider", ["openai", "libre", "baidu"])
@pytest.mark.parametrize("kind", PASSING_ERRORS)
def test_an_error_in_the_body_of_a_200_is_waited_out(kind, provider, mmtcheck):
    write("in.txt", "she runs")
    failures = 1 if kind == "flat" else 3
    with unless(lambda request: server.seen.total() <= failures, PASSING_ERRORS[kind], provider=provider) as server:
        mmtcheck(*command(provider, server))
    assert read_lines(Path("out.txt")) == ["o snur"]


@pytest.mark.parametrize("kind", [kind for kind in LASTING_ERRORS if kind not in ("budget", "no photos")])
def test_a_gateway_s_error_is_named_by_its_cause(kind, mmtcheck):
    body, status, named = LASTING_ERRORS[kind]
    with unless(bool, body, status) as server:
        said = mmtcheck(*command("openai", server), status=2).err
    assert named in said
    assert "photos" not in said
    assert server.seen.total() <= 2


@pytest.mark.parametrize("kind", UNFINISHED)
def test_a_model_that_never_gets_to_its_answer_is_stopped_early_and_a_higher_limit_works(kind, mmtcheck):
    write("in.txt", *CAPTIONS[:40])
    with unless(lambda request: request.sent.get("max_tokens", 0) < 500, UNFINISHED[kind]) as server:
        assert "Raise --max-tokens" in mmtcheck(*command("openai", server), status=1).err
        assert server.seen.total() <= 8
        mmtcheck(*command("openai", server), "--max-tokens", 500)
    assert read_lines(Path("out.txt")) == list(map(pivot, CAPTIONS[:40]))


@pytest.mark.parametrize("provider", ["libre", "baidu"])
@pytest.mark.parametrize("kind", ["gzip", "deflate", "deep", "deeper"])
def test_an_oversized_reply_is_refused_at_once(kind, provider, mmtcheck):
    body, headers = oversized(kind)
    with unless(bool, body, **headers) as server:
        assert OVERSIZED[kind] in mmtcheck(*command(provider, server), status=1).err
    assert server.seen.total() == 1


@pytest.mark.parametrize("provider", ["google", "openai"])
def test_ctrl_c_does_not_wait_for_a_slow_server_and_keeps_what_was_translated(provider):
    def slows_down(request):
        time.sleep(60 if server.seen.total() > 10 else 0)
        service(provider)(request)

    with Server(slows_down) as server:
        said = interrupt_when(lambda: server.seen.total() > 10, *command(provider, server)[:-4], "--threads", 1)
    assert "Traceback" not in said
    assert len(cached().splitlines()) == 10
