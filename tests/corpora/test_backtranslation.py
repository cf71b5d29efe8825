import time
from pathlib import Path

import pytest

from mmtcheck.storage.files import read_lines
from support.files import write
from support.processes import kill_when
from support.servers import Server, pivot, translation

COMMAND = ["backtranslate", "in.txt", "-o", "out.txt", "--translator"]


def honest(provider="libre"):
    return lambda request: request.reply(translation(provider, pivot(request.key)))


@pytest.mark.parametrize("provider", ["google", "libre", "deepl", "microsoft", "mymemory", "yandex"])
def test_every_provider_gives_a_line_for_each_line_and_keeps_its_key_secret(provider, mmtcheck, monkeypatch):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "s3cret")
    write("in.txt", "She waves", "", "?! 42", "café\u2028& <he>", "She waves")
    with Server(honest(provider)) as server:
        for _ in range(2):
            mmtcheck(*COMMAND, provider, "--url", server.url, "--log", "job.log")
    assert read_lines(Path("out.txt")) == ["o sevaw", "", "?! 42", "éfac & >eh<", "o sevaw"]
    assert server.seen.total() == 2
    assert not any(b"s3cret" in path.read_bytes() for path in Path().rglob("*.*") if path.is_file())


def test_1000_sentences_through_8_threads_with_429s_and_a_kill(mmtcheck):
    sentences = [f"he counts to {number}" for number in range(1000)]
    write("in.txt", *sentences)
    busy = set(sentences[::50])

    def answer(request):
        request.reply(status=429) if request.key in busy and request.tries == 1 else honest()(request)

    with Server(answer) as server:
        command = [*COMMAND, "libre", "--url", server.url, "--threads", 8]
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
        ("google", {"body": translation("google", "Error 500 (Server Error)!!1")}, "error page"),
        ("mymemory", {"body": translation("mymemory", "MYMEMORY WARNING: YOU USED ALL")}, "error page"),
        ("deepl", {"status": 456}, "quota"),
        ("libre", {"status": 429}, "quota"),
        ("libre", {"body": "{", "Content_Length": 99}, "timeout"),
    ],
)
def test_a_bad_answer_is_never_stored(provider, reply, named, mmtcheck, monkeypatch):
    monkeypatch.setenv("DEEPL_API_KEY", "s3cret")
    write("in.txt", "he runs", "she swims")
    with Server(
        lambda request: request.reply(**reply) if "she" in request.key else honest(provider)(request)
    ) as server:
        command = [*COMMAND, provider, "--url", server.url, "--threads", 1, "--retries", 0, "--timeout", 1]
        said = mmtcheck(*command, status=1).err
        assert named in said
        assert "1 of 2 sentences" in said
        assert "s3cret" not in said
        assert not Path("out.txt").exists()
        server.answer = honest(provider)
        mmtcheck(*command)
    assert (read_lines(Path("out.txt")), server.seen["he runs"]) == (["o snur", "o smiws"], 1)


def test_the_rate_limit_holds_across_threads_and_each_language_has_its_own_cache(mmtcheck):
    write("in.txt", *(f"line {number}" for number in range(6)))
    with Server(lambda request: request.reply(translation("libre", request.fields["target"]))) as server:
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
        assert "no language" in mmtcheck(*COMMAND, "google", "--url", server.url, "--target", "xx", status=2).err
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
