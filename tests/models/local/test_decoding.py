import pytest
import torch

from support.tiny_vlms import save_model

# isort: split
from mmtcheck.models.local.decoding import ends_in_loop
from mmtcheck.models.protocol import Request
from mmtcheck.outputs.run import Fault
from support.local_models import local_model, responses_of

SENTENCE = list(range(10, 22))


@pytest.mark.parametrize(
    ("ids", "is_loop"),
    [
        ([1, 2] + [7] * 24, True),
        ([1, 2] + [7] * 23, False),
        ([1, *SENTENCE * 3], True),
        ([1, *SENTENCE * 2, *SENTENCE[:-1]], False),
        ([*SENTENCE * 3, 1], False),
    ],
)
def test_a_loop_is_three_repeats_and_24_tokens(ids, is_loop):
    assert ends_in_loop(ids) == is_loop


def save_model_that_says(token, photo_first=True):
    _, network = save_model("idefics3", photo_first=photo_first)
    with torch.no_grad():
        network.get_input_embeddings().weight[:, 0] = 1e4
        network.lm_head.weight[token, 0] = 10
    network.save_pretrained("model")


def test_a_model_that_ends_at_once_has_answered():
    save_model_that_says(0)
    [(_, response)] = responses_of(local_model(), [Request("Say: They ride.", "")])
    assert (response.raw, response.fault, response.is_outage) == ("", "an empty answer", False)


@pytest.mark.parametrize("photo_first", [True, False])
def test_a_loop_is_cut_off_unless_the_sentence_has_one_too(photo_first):
    save_model_that_says(200, photo_first)
    requests = [Request("Say: They ride.", ""), Request("Say: no no no no", "")]
    responses = dict(responses_of(local_model(max_tokens=36), requests))
    stopped, whole = (responses[request] for request in requests)
    assert stopped.fault is Fault.CUT_OFF
    assert 36 * len(stopped.raw) == 24 * len(whole.raw) > 0
