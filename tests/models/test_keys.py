from pathlib import Path

import pytest

from mmtcheck import InputError
from mmtcheck.net.chat import key_for
from support.asking import run_of
from support.chat_server import chat_server, refuse
from support.seeing import coloured_test

KEY = "sk-test-0123456789abcdef"


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example/v1")


def test_openai_s_key_goes_only_where_it_was_meant_to():
    trusted = "https://api.openai.com/v1 http://localhost:1 http://127.0.0.2/v1 http://[::1]:8 https://gateway.example"
    others = "http://api.openai.com https://api.openai.com.example http://10.0.0.7:8000 http://gateway.example/v1"
    assert {key_for(url, None).value for url in trusted.split()} == {KEY}
    assert {key_for(url, None).value for url in others.split()} == {""}
    assert key_for("http://10.0.0.7", "OPENAI_API_KEY").value == KEY
    with pytest.raises(InputError, match=r"ABSENT_KEY.*is not set"):
        key_for("http://10.0.0.7", "ABSENT_KEY")


def test_a_colleague_s_server_gets_no_key_until_one_is_named_and_its_401_says_so(monkeypatch):
    coloured_test(2)
    monkeypatch.setattr("mmtcheck.net.chat.may_have_openai_key", lambda url: False)
    monkeypatch.setenv("LAB_KEY", "lab-secret")
    headers = []

    def guarded(request):
        headers.append(request.headers["Authorization"])
        return headers[-1] != "Bearer lab-secret" and refuse(request, 401, "Unauthorized")

    with chat_server(before=guarded) as server:
        with pytest.raises(InputError, match=r"No key was sent.*--api-key-env"):
            run_of(server)
        run_of(server, api_key_env="LAB_KEY")
    assert (headers[0], set(headers[1:])) == (None, {"Bearer lab-secret"})


def test_azure_gets_its_own_header_which_a_redirect_does_not_carry_away():
    coloured_test(2)
    keys = {}

    def noting(name, then=lambda request: None):
        return lambda request: (
            keys.update({name: request.headers["api-key"] or request.headers["Authorization"]}) or then(request)
        )

    with chat_server(before=noting("elsewhere")) as elsewhere:
        away = noting("azure", lambda request: request.reply(status=307, Location=elsewhere.url + request.path) or 1)
        with chat_server(before=away) as azure:
            run_of(azure, url=f"{azure.url}/openai/deployments/seer/chat/completions?api-version=2025-04-01")
    assert keys == {"azure": KEY, "elsewhere": None}


def test_no_key_reaches_a_file_a_page_or_a_message(mmtcheck):
    coloured_test(4)
    secrets = [KEY, "hunter2+/query", "hunter2%2B%2Fquery", "opaque-option", "Zx81kQ0pLm4Vb7Tn2Rw"]

    def quoting(request):
        return refuse(
            request,
            404,
            f"No route {request.path} {request.query} for {request.headers['Authorization']} in {request.key[-200:]}",
        )

    with chat_server() as server:
        options = "{extra: {api_key: opaque-option}, user: Zx81kQ0pLm4Vb7Tn2Rw, seed: 7}"
        command = ["check", "test.tsv", "--model", "seer", "--options", options, "--json", "--log", "out.log", "--url"]
        url = f"{server.url}/v1?code=hunter2%2B%2Fquery"
        done = mmtcheck(*command, url, "-o", "out")
        assert all("opaque-option" in body for body in server.seen)
        server.answer.before = quoting
        failed = mmtcheck(*command, url, "-o", "other", status=2)
    mistyped = mmtcheck(*command, url.removeprefix("http://"), status=2)
    written = [path.read_text(errors="replace") for path in Path().rglob("*") if path.is_file()]
    everything = "".join([done.out, done.err, failed.err, mistyped.err, *written])
    assert [secret for secret in secrets if secret in everything] == []
    assert ("No route /v1/chat/completions?code=[hidden]" in failed.err, 'seed\\": 7' in done.out) == (True, True)
