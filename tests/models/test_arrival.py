import itertools
import sys

import pytest

from mmtcheck import InputError
from support.asking import result_of, run_of
from support.chat_server import blind, chat_server, other_gender, sees
from support.seeing import coloured_test


def always(request):
    return True


@pytest.mark.parametrize("varies", [0, 0.1])
def test_a_gateway_that_drops_the_photo_is_refused_after_a_few_calls_and_leaves_nothing(varies):
    references = coloured_test(40)
    with chat_server(drops_photos=always, varies=varies, vary=other_gender) as server:
        with pytest.raises(InputError, match=r"does not reach the model.*chat template"):
            run_of(server)
        assert server.seen.total() <= 15
        server.answer.drops_photos, server.answer.varies = lambda request: False, 0
        assert run_of(server).translations["right"] == references


@pytest.mark.parametrize(
    ("behaviour", "verdict", "arrives"),
    [
        ({"model": blind, "names_colours": False}, "ignores image", True),
        ({"model": blind, "counts_tokens": False}, "ignores image", True),
        ({"model": sees, "counts_tokens": False, "names_colours": False}, "uses image", True),
        ({"model": sees, "counts_tokens": False, "drops_photos": always}, "inconclusive", None),
    ],
)
def test_only_a_model_that_is_shown_to_get_the_photo_can_ignore_it(behaviour, verdict, arrives):
    coloured_test(70)
    with chat_server(**behaviour) as server:
        found = result_of(server, draws=1)
        sent = server.seen.total()
        run_of(server, draws=1)
        assert server.seen.total() - sent <= 180 + 20
    assert (found["verdict"], found["photo_arrives"]) == (verdict, arrives)


def test_a_server_that_counts_no_image_tokens_is_not_refused_if_its_answers_follow_the_photo(monkeypatch):
    references = coloured_test(6)
    monkeypatch.setattr(sys.modules[chat_server.__module__], "IMAGE_TOKENS", 0)
    with chat_server(names_colours=False) as server:
        run = run_of(server)
    assert (run.translations["right"], run.metadata.photo_arrives, run.metadata.cautions) == (references, True, [])


def test_one_backend_of_several_that_drops_photos_leaves_the_arrival_in_doubt():
    coloured_test(10)
    turns = itertools.count(1)
    with chat_server(model=blind, drops_photos=lambda request: next(turns) % 4 == 0) as server:
        metadata = run_of(server).metadata
    assert (metadata.photo_arrives, metadata.photo_in_doubt, "the server dropped it" in metadata.cautions[0]) == (
        None,
        True,
        True,
    )
