import json
import time
from pathlib import Path

import pytest

from mmtcheck.storage.files import read_lines
from support.files import write
from support.processes import kill_when
from support.servers import Server
from support.translators import ACCOUNT, KEY, REGION, SERVICES, TAKE_LISTS, pivot, service, texts_in
from support.workflow import snakemake

COMMAND = ["backtranslate", "in.txt", "-o", "out.txt", "--translator"]
KEYED = ["google_cloud", "libre", "deepl", "microsoft", "yandex", "openai", "baidu", "qcri"]
MANY = [f"he counts to {number}" for number in range(50)]


@pytest.fixture(autouse=True)
def _keys(monkeypatch):
    monkeypatch.setenv("MICROSOFT_REGION", REGION)
    monkeypatch.setenv("BAIDU_APPID", ACCOUNT)
    for provider in KEYED:
        monkeypatch.setenv(key_variable(provider), KEY)


def key_variable(provider):
    return "BAIDU_APPKEY" if provider == "baidu" else f"{provider.upper()}_API_KEY"


def honest(provider="libre"):
    return service(provider)


def asking(provider, server):
    return [*COMMAND, provider, "--url", server.url, "--model", "polyglot", "--log", "job.log", "--retries", 0]


def is_written(secret):
    return any(secret.encode() in path.read_bytes() for path in Path().rglob("*.*") if path.is_file())


@pytest.mark.parametrize("provider", SERVICES)
def test_every_provider_gives_a_line_for_each_line_and_keeps_its_key_secret(provider, mmtcheck):
    write("in.txt", "She waves", "", "?! 42", "café\u2028& <he>", "She waves")
    with Server(honest(provider)) as server:
        for _ in range(2):
            mmtcheck(*asking(provider, server))
    assert read_lines(Path("out.txt")) == ["o sevaw", "", "?! 42", "éfac & >eh<", "o sevaw"]
    assert (server.seen.total(), is_written(KEY)) == (2, False)


@pytest.mark.parametrize("provider", KEYED)
def test_a_wrong_key_costs_one_request(provider, mmtcheck, monkeypatch):
    monkeypatch.setenv(key_variable(provider), "wr0ng-key")
    write("in.txt", *MANY)
    with Server(honest(provider)) as server:
        assert "key" in mmtcheck(*asking(provider, server), status=2 if provider == "openai" else 1).err
    assert (server.seen.total(), is_written("wr0ng-key")) == (1, False)


@pytest.mark.parametrize("provider", SERVICES)
def test_a_wrong_language_fails_at_once_and_nothing_is_stored(provider, mmtcheck):
    write("in.txt", *MANY)
    with Server(honest(provider)) as server:
        assert "0 of 50 sentences" in mmtcheck(*asking(provider, server), "--target", "xx", status=1).err
    # A refusal by a chat model, or the English given back by Google, may be due to a single caption.
    assert server.seen.total() <= (16 if provider in ("openai", "google") else 1)
    assert list(Path().rglob("*.jsonl")) == []


def test_a_study_tries_its_translator_before_it_downloads(monkeypatch):
    monkeypatch.delenv("MICROSOFT_REGION")
    with Server(honest("microsoft")) as server:
        write("c.tsv", f"She runs.\t{server.url}/1.jpg")
        corpus = "corpus_definitions: {c: {captions: c.tsv, photos: download, translator: microsoft}}"
        write("s.yaml", corpus, f"backtranslation: {{url: '{server.url}'}}", "features: {pretrained: false}")
        said = snakemake(".", "--config", "study=s.yaml", status=1)
    assert ("MICROSOFT_REGION" in said, "jobs" in said, server.seen.total()) == (True, False, 1)


def test_another_port_or_path_on_one_host_has_its_own_cache(mmtcheck):
    write("in.txt", "she runs")
    with Server(service("libre", lambda text: "bir")) as one, Server(service("libre", lambda text: "iki")) as two:
        for url, expected in [(one.url, "bir"), (two.url, "iki"), (f"{one.url}/b", "bir"), (f"{two.url}/", "iki")]:
            mmtcheck(*COMMAND, "libre", "--url", url)
            assert read_lines(Path("out.txt")) == [expected]
    assert (one.seen.total(), two.seen.total()) == (2, 1)


def test_an_error_that_an_earlier_release_cached_is_translated_again(mmtcheck):
    record = {"format": 1, "text": "she runs", "translation": "INVALID EMAIL PROVIDED"}
    write("translation-cache/mymemory-127.0.0.1-tr/1.jsonl", json.dumps(record))
    write("in.txt", "she runs")
    with Server(honest("mymemory")) as server:
        mmtcheck(*asking("mymemory", server))
    assert read_lines(Path("out.txt")) == ["o snur"]


def test_1000_sentences_through_8_threads_with_429s_and_a_kill(mmtcheck):
    sentences = [f"he counts to {number}" for number in range(1000)]
    write("in.txt", *sentences)
    busy = set(sentences[::50])

    def answer(request):
        request.reply(status=429) if request.key in busy and request.tries == 1 else honest("google")(request)

    with Server(answer) as server:
        command = [*COMMAND, "google", "--url", server.url, "--threads", 8]
        kill_when(lambda: len(server.seen) > 500, *command)
        assert not Path("out.txt").exists()
        mmtcheck(*command)
    assert read_lines(Path("out.txt")) == list(map(pivot, sentences))
    assert server.seen.total() <= 1000 + len(busy) + 8


@pytest.mark.parametrize(
    ("provider", "reply", "named"),
    [
        ("libre", {"body": {"translatedText": " "}}, "empty answer"),
        ("libre", {"body": "<html>Bad gateway</html>"}, "no translation"),
        ("google", {"body": '<div class="result-container">Error 500 (Server Error)!!1</div>'}, "error page"),
        ("google", {"body": "<html>Before you continue</html>"}, "no translation"),
        ("google", {"body": "<html>", "Content_Length": 99}, "timeout"),
        ("baidu", {"body": {"error_code": "54003", "error_msg": "Invalid Access Limit"}}, "too many requests"),
        ("google", {"status": 404}, "`google_cloud` is the supported way"),
        ("mymemory", {"body": {"responseData": {"translatedText": "NEW MESSAGE"}, "responseStatus": 429}}, "quota"),
        ("deepl", {"status": 456}, "quota"),
        ("libre", {"status": 429}, "quota"),
        ("libre", {"body": "{", "Content_Length": 99}, "timeout"),
    ],
)
def test_a_bad_answer_is_never_stored(provider, reply, named, mmtcheck):
    write("in.txt", "he runs", "she swims")
    with Server(
        lambda request: request.reply(**reply) if "she" in request.key else honest(provider)(request)
    ) as server:
        command = [*COMMAND, provider, "--url", server.url, "--threads", 1, "--retries", 0, "--timeout", 1]
        said = mmtcheck(*command, status=1).err
        assert named in said
        assert "1 of 2 sentences" in said
        assert KEY not in said
        assert not Path("out.txt").exists()
        server.answer = honest(provider)
        mmtcheck(*command)
    assert (read_lines(Path("out.txt")), server.seen["he runs"]) == (["o snur", "o smiws"], 1)


@pytest.mark.parametrize("provider", [provider.__name__ for provider in TAKE_LISTS])
@pytest.mark.parametrize(("words", "count", "fewer"), [(12, 1000, 20), (900, 60, 1)])
def test_lists_keep_within_the_limits_and_each_translation_on_its_line(provider, words, count, fewer, mmtcheck):
    sentences = [f"she counts {number}" + " “to”" * (words - 3) for number in range(count)]
    write("in.txt", *sentences)
    sent = []

    def answer(request):
        sent.extend(texts_in(request))
        honest(provider)(request)

    with Server(answer) as server:
        mmtcheck(*asking(provider, server))
    assert read_lines(Path("out.txt")) == list(map(pivot, sentences))
    assert sorted(sent) == sorted(sentences)  # No request was refused.
    assert server.seen.total() * fewer <= count


@pytest.mark.parametrize("fault", ["takes five", "takes one", "skips one", "blanks one"])
def test_a_server_that_mishandles_lists_moves_no_translation(fault, mmtcheck):
    def answer(request):
        translations = list(map(pivot, texts_in(request)))
        if len(translations) == 1 or (fault == "takes five" and len(translations) <= 5):
            honest()(request)
        elif fault.startswith("takes"):
            request.reply({"error": "Invalid request: request exceeds text limit"}, 400)
        else:
            request.reply({"translatedText": translations[1:] if fault == "skips one" else ["", *translations[1:]]})

    write("in.txt", *MANY)
    with Server(answer) as server:
        mmtcheck(*asking("libre", server))
    assert read_lines(Path("out.txt")) == list(map(pivot, MANY))


def test_a_spent_quota_loses_no_list_that_was_paid_for(mmtcheck):
    sentences = [f"he counts to {number}" for number in range(151)]
    write("in.txt", *sentences)
    with Server(
        lambda request: request.reply(status=456) if server.seen.total() > 3 else honest("deepl")(request)
    ) as server:
        assert "101 of 151 sentences" in mmtcheck(*asking("deepl", server), "--threads", 1, status=1).err
        server.answer = honest("deepl")
        mmtcheck(*asking("deepl", server))
    assert (read_lines(Path("out.txt")), server.seen.total()) == (list(map(pivot, sentences)), 3 + 1 + 2)


def test_the_rate_limit_holds_across_threads_and_each_language_has_its_own_cache(mmtcheck):
    write("in.txt", *(f"line {number}" for number in range(6)))
    with Server(lambda request: request.reply({"translatedText": request.fields["target"]})) as server:
        for language in ("fi", "hu"):
            start = time.monotonic()
            mmtcheck(*COMMAND, "libre", "--url", server.url, "--rate", 20, "--target", language)
            assert time.monotonic() - start >= 5 / 20
            assert read_lines(Path("out.txt")) == [language] * 6


def test_refusals_come_before_any_request(mmtcheck, monkeypatch):
    monkeypatch.delenv("DEEPL_API_KEY", raising=False)
    with Server(honest()) as server:
        write("in.txt", "fine")
        assert "DEEPL_API_KEY" in mmtcheck(*COMMAND, "deepl", "--url", server.url, status=2).err
        assert "needs the name" in mmtcheck(*COMMAND, "openai", "--url", server.url, status=2).err
        monkeypatch.setenv("YANDEX_API_KEY", "trnsl.1.1.old")
        assert "v1.5" in mmtcheck(*asking("yandex", server), status=2).err
        write("in.txt", "fine", "ğ" * 251)
        assert "500 bytes" in mmtcheck(*asking("mymemory", server), status=2).err
        write("in.txt", "fine", "a" * 5000)
        assert "Caption 2" in mmtcheck(*COMMAND, "libre", "--url", server.url, status=2).err
    assert not server.seen


def test_neutralise(mmtcheck):
    write("in.txt", "He's a MAN with his girls.", "The hero there")
    mmtcheck(*COMMAND, "neutralise")
    assert read_lines(Path("out.txt")) == ["They's a PERSON with their children.", "The hero there"]


def test_a_file_of_translations_must_have_a_line_for_each(mmtcheck):
    write("in.txt", "a", "b")
    said = mmtcheck(*COMMAND, "file", "--translations", write("mine.tr", "x"), status=2).err
    assert "in.txt has 2 lines but mine.tr has 1" in said
    mmtcheck(*COMMAND, "file", "--translations", write("mine.tr", "x", "y"))
    assert read_lines(Path("out.txt")) == ["x", "y"]


def test_a_local_model(mmtcheck):
    pytest.importorskip("transformers")
    write("in.txt", "The house is small.", "...", "He reads a book.")
    mmtcheck("fetch", "--translator", "google-t5/t5-small", "-o", "t5")
    mmtcheck(*COMMAND, "huggingface", "--model", "t5", "--target", "fr")
    house, dots, book = read_lines(Path("out.txt"))
    assert ("maison" in house, dots, "livre" in book) == (True, "...", True)
    assert "not into 'tr'" in mmtcheck(*COMMAND, "huggingface", "--model", "t5", status=2).err
