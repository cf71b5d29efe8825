from pathlib import Path

import numpy as np
import pytest

from mmtcheck import InputError, StepError
from mmtcheck.models.endpoint_likelihoods import Token, _by_character
from support.asking import result_of, run_of
from support.chat_server import chat_server, logprob, refuse
from support.files import write
from support.seeing import coloured_test


@pytest.mark.parametrize("kind", ["vllm", "llama.cpp"])
def test_a_server_that_can_is_ranked_through_and_only_the_text_s_tokens_count(kind):
    references = coloured_test(12)
    with chat_server(likelihoods=kind) as server:
        run = run_of(server, rank_only=True)
        sent = len(server.seen)
        found = result_of(server, rank_only=True)
        assert len(server.seen) == sent
    assert (found["ranking_accuracy"], found["verdict_metric"]) == (100, "ranking_accuracy")
    assert run.losses["right"][:, 0] == pytest.approx(0.1)
    words = references[0].split()
    assert run.token_losses["right"][0] == [(len(" ".join(words[: n + 1])), 0.1) for n in range(len(words))]
    pronouns = ["He", "his"] if references[0].startswith("She") else ["She", "her"]
    wrong = [logprob(word, "") for word in pronouns]
    assert run.losses["right"][0, 1] == pytest.approx(np.mean([0.1] * (len(words) - 2) + [-own for own in wrong]))
    assert kind == "vllm" or sum("<[" in body for body in server.seen) > 50


def test_llama_cpp_gives_no_likelihood_of_a_text_whose_tokens_split_a_character():
    coloured_test(6)
    lines = Path("test.tsv").read_text().splitlines()
    write("test.tsv", *lines[:6], lines[6].replace(" near ", " à "))
    with chat_server(likelihoods="llama.cpp") as server:
        run = run_of(server, rank_only=True)
    assert np.isnan(run.losses["wrong1"][:, 0]).tolist() == [False] * 5 + [True]
    assert (run.metadata.left_out, "cannot score. The first is line 6" in run.metadata.cautions[0]) == ([], True)


@pytest.mark.parametrize("status", [None, 400, 422, 500])
def test_silence_on_a_field_is_not_taken_for_support(status):
    coloured_test(4)

    def strict(request):
        return status and request.sent.keys() & {"grammar", "prompt_logprobs"} and refuse(request, status, "Unknown")

    with chat_server(before=strict) as server:
        assert run_of(server).losses == {}
        assert sum(count for body, count in server.seen.items() if "logprobs" in body) == 2
        with pytest.raises(InputError, match="gives likelihoods"):
            run_of(server, rank_only=True)


def test_tokens_that_split_a_character_share_its_end():
    pieces = ["犬".encode()[:2], "犬".encode()[2:], b" ", b"ok", b"<end>"]
    tokens = [Token(piece, -1.0) for piece in pieces]
    assert [end for end, _ in _by_character(tokens, "犬 ok")] == [1, 1, 3, 4]
    assert list(_by_character(tokens, "猫 ok")) == []


@pytest.mark.parametrize("kind", ["vllm", "llama.cpp"])
def test_a_text_is_scored_with_thinking_off_and_the_user_s_other_switches_kept(kind):
    coloured_test(4)
    scoring, translating = [], []

    def note(request):
        is_scored = request.sent.keys() & {"grammar", "prompt_logprobs"}
        (scoring if is_scored else translating).append(request.sent["chat_template_kwargs"])

    given = {"enable_thinking": True, "tone": "brief"}
    with chat_server(likelihoods=kind, before=note) as server:
        assert run_of(server, options={"chat_template_kwargs": given}).losses
    assert all(switches == {"enable_thinking": False, "thinking": False, "tone": "brief"} for switches in scoring)
    assert all(switches == given for switches in translating)


def with_accents(lines):
    header, *rows = Path("test.tsv").read_text().splitlines()
    write("test.tsv", header, *(row.replace(" near ", " à ") if n in lines else row for n, row in enumerate(rows)))


def test_a_split_character_in_the_first_lines_costs_only_their_likelihoods():
    coloured_test(8)
    with_accents(range(3))
    with chat_server(likelihoods="llama.cpp") as server:
        run = run_of(server)
    assert np.isnan(run.losses["right"][:, 0]).tolist() == [True] * 3 + [False] * 5
    assert "leave out 3 of the lines, for a text that the server cannot score" in run.metadata.cautions[0]


@pytest.mark.parametrize("quick", [False, True])
def test_where_every_line_splits_a_character_the_translations_decide_and_a_caution_says_why(quick):
    coloured_test(40)
    with_accents(range(40))
    with chat_server(likelihoods="llama.cpp") as server:
        found = result_of(server, quick=quick)
    assert found["verdict"] == "uses image"
    assert any("a text that the server cannot score" in caution for caution in found["cautions"])


def test_ranking_alone_is_refused_where_every_line_splits_a_character():
    coloured_test(8)
    with_accents(range(8))
    with chat_server(likelihoods="llama.cpp") as server, pytest.raises(InputError, match="cannot score"):
        result_of(server, rank_only=True)


@pytest.mark.parametrize(("status", "words"), [(503, "Loading model"), (500, "CUDA out of memory")])
def test_an_outage_during_the_trial_is_not_taken_for_a_lack_of_likelihoods(status, words):
    coloured_test(4)
    with (
        chat_server(
            likelihoods="vllm",
            before=lambda request: "prompt_logprobs" in request.sent and refuse(request, status, words),
        ) as server,
        pytest.raises(StepError, match=words),
    ):
        run_of(server, asking={"retries": 1})
