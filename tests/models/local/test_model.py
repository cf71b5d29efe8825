"""A local model as a whole, with real architectures and small random weights."""

import gc
import json
import os
import subprocess
import weakref
from functools import wraps
from itertools import count, islice
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from PIL import Image

from support.tiny_vlms import save_model

# isort: split
from mmtcheck.errors import InputError, StepError
from mmtcheck.models.local import images, trial
from mmtcheck.models.local.packed import PackedStrategy
from mmtcheck.models.local.sources import find
from mmtcheck.models.protocol import Request
from mmtcheck.outputs.run import Fault
from mmtcheck.storage.files import read_lines
from support.asking import run_of
from support.files import table, write
from support.local_models import local_model, noise, own_losses, own_translation, responses_of
from support.processes import MMTCHECK
from support.seeing import coloured_test
from support.servers import Server

PROMPT, TEXT = "Say: They ride their bike.", "She rides her bike."


def loss_of(model, photo, name="photo"):
    [(_, response)] = responses_of(model, [Request(PROMPT, name, TEXT)], {name: photo})
    return response


def counted_calls(module, monkeypatch):
    calls, forward = [], type(module).forward
    monkeypatch.setattr(type(module), "forward", wraps(forward)(lambda *a, **k: calls.append(1) or forward(*a, **k)))
    return calls


@pytest.mark.parametrize("photo_first", [True, False])
def test_check_writes_the_likelihoods_of_plain_calls(photo_first, mmtcheck):
    coloured_test(6)
    processor, network = save_model("idefics3", photo_first=photo_first)
    flags = ["--precision", "float32", "--device", "cpu", "--max-tokens", 2, "--prompt", "Say: {source}", "--json"]
    settings = "{asking: {batch_size: 4}, wrong_images: {draws: 2}}"
    finished = mmtcheck("check", "test.tsv", "--model", "model", "-o", "out", *flags, "--settings", settings)
    assert ("each is asked alone" in finished.err) != photo_first
    assert "cut off" in " ".join(json.loads(finished.out)["cautions"])

    for draw in ("right", "wrong2", "none"):
        names = [None] * 6 if draw == "none" else read_lines(Path(f"out/test/images.{draw}.txt"))
        losses = []
        for row, name in zip(table("test.tsv"), names, strict=True):
            asked = processor, network, f"Say: {row['source']}", name and Image.open(f"images/{name}")
            losses.append([np.mean(own_losses(*asked, row[key])[1]) for key in ("reference", "rival")])
        np.testing.assert_allclose(np.loadtxt(f"out/translations/{draw}.losses.tsv", skiprows=1), losses, atol=1e-4)


def test_each_token_ends_at_its_place_in_the_text():
    processor, _ = save_model("idefics3")
    [(_, response)] = responses_of(local_model(), [Request(PROMPT, "", "She é犬.")])
    assert processor.tokenizer.tokenize(" She é犬.")[:2] == ["Ġ", "She"]
    assert [end for end, _ in response.tokens] == [0, 3, 4, 5, 5, 6, 6, 6, 7]  # é is two bytes, and 犬 three.
    assert response.loss == pytest.approx(np.mean([loss for _, loss in response.tokens]))


def test_a_photo_is_encoded_once_in_all_calls_while_there_is_room(monkeypatch):
    calls = counted_calls(save_model("idefics3")[1].model.vision_model, monkeypatch)
    monkeypatch.setattr(images, "KEPT_BYTES", 2 * 4 * 32 * 4)  # two photos of four tokens
    model = local_model()
    loss_of(model, None, "")
    calls.clear()
    counts = []
    for seed in (1, 2, 1, 3, 1, 2):
        loss_of(model, noise(32, 32, seed), str(seed))
        counts.append(len(calls))
    assert counts == [1, 2, 2, 3, 3, 4]


def test_the_weights_go_with_the_model():
    save_model("idefics3")
    model = local_model()
    loss_of(model, noise(32, 32))
    weights = weakref.ref(model._strategy.network.lm_head.weight)
    gc.disable()
    try:
        del model
        assert weights() is None
    finally:
        gc.enable()


def test_a_call_that_was_broken_off_leaves_nothing_for_the_next():
    save_model("idefics3")
    model = local_model(max_tokens=4)
    responses = responses_of(model, [Request(PROMPT, "", TEXT), Request(PROMPT, "")])
    assert len(list(islice(responses, 1))) == 1
    responses.close()
    assert [request.prompt for request, _ in responses_of(model, [Request("Who?", "")])] == ["Who?"]


def test_a_repeated_answer_is_verified_in_few_passes_and_a_wrong_draft_changes_nothing(monkeypatch):
    processor, network = save_model("idefics3")
    passes = counted_calls(network, monkeypatch)
    model = local_model(max_tokens=20)
    loss_of(model, None, "")
    counts, texts = [], []
    for name, photo in [("first", noise(32, 32)), ("the same again", noise(32, 32)), ("other", noise(32, 32, 1))]:
        passes.clear()
        [(_, response)] = responses_of(model, [Request(PROMPT, name)], {name: photo})
        counts.append(len(passes))
        texts.append(response.raw)
        assert response.raw == own_translation(processor, network, PROMPT, photo, 20)
    assert texts[0] != texts[2]
    assert counts[0] > 3 * counts[1]


def test_a_photo_that_the_processor_refuses_is_rejected_and_the_rest_are_answered():
    save_model("qwen2_vl")
    photos = {"before": noise(60, 60), "thread": noise(900, 3), "after": noise(60, 60, 1)}
    requests = [Request(PROMPT, name, text) for name in photos for text in (TEXT, None)]
    responses = dict(responses_of(local_model(max_tokens=3), requests, photos))
    rejected = {request: response for request, response in responses.items() if response.fault == Fault.REJECTED}
    assert len(responses) == 6
    assert list(rejected) == [request for request in requests if request.photo == "thread"]
    assert all("900 by 3 pixels" in response.raw and "aspect ratio" in response.raw for response in rejected.values())


def test_a_sentence_with_the_mark_for_a_photo_is_rejected_alone():
    save_model("idefics3")
    requests = [Request("Say: an <image> tag", "photo", TEXT), Request(PROMPT, "photo", TEXT)]
    responses = dict(responses_of(local_model(), requests, {"photo": noise(32, 32)}))
    assert [responses[request].fault for request in requests] == [Fault.REJECTED, None]


def test_the_trial_catches_a_hybrid_that_does_not_say_that_it_is_one(monkeypatch):
    save_model("lfm2_vl")
    monkeypatch.setattr(trial, "has_only_attention", lambda config: True)
    model = local_model(precision="bfloat16")
    loss_of(model, None, "")
    assert not isinstance(model._strategy, PackedStrategy)


def test_the_trial_catches_tokens_in_the_wrong_places_in_bfloat16(monkeypatch):
    save_model("qwen2_vl")
    monkeypatch.setattr(PackedStrategy, "position_after", lambda self, length, photo: length)
    model = local_model(precision="bfloat16")
    loss_of(model, None, "")
    assert not isinstance(model._strategy, PackedStrategy)


@pytest.mark.parametrize(
    ("family", "precision", "options", "is_reused"),
    [
        ("idefics3", "bfloat16", {"do_image_splitting": True}, True),
        ("lfm2_vl", "float32", {}, True),
        ("lfm2_vl", "bfloat16", {}, False),
        ("internvl", "float32", {"max_patches": 2}, True),
        ("internvl", "float32", {"crop_to_patches": False}, False),
    ],
)
def test_the_cache_key_has_a_method_only_where_responses_without_it_are_wrong(family, precision, options, is_reused):
    save_model(family)
    released = {"model": "model", "revision": find("model", None).base.revision, "precision": precision}
    if options:
        released["options"] = json.dumps(options)
    assert (local_model(precision=precision, options=options).identity == released) == is_reused


def test_new_weights_in_a_folder_are_a_new_model():
    save_model("idefics3")
    before = local_model().identity
    assert local_model().identity == before
    save_model("idefics3")
    assert local_model().identity != before


def test_an_option_changes_what_a_photo_costs():
    save_model("internvl")
    tiled, whole = (
        loss_of(local_model(options={"crop_to_patches": tiles}), noise(64, 32)).prompt_tokens for tiles in (True, False)
    )
    assert tiled - whole == 2 * 4  # two tiles beside the whole photo


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crop_to_patch": False}, "no option 'crop_to_patch'. Did you mean 'crop_to_patches'"),
        ({"crop_to_patches": False, "max_patches": 6}, "'max_patches' has no effect"),
        ({"size": "large"}, "refuses these options"),
    ],
)
def test_an_option_without_effect_is_refused(options, message):
    save_model("internvl")
    with pytest.raises(InputError, match=message):
        local_model(options=options)


def test_a_model_without_a_chat_template_is_refused():
    save_model("llava")
    Path("model/chat_template.jinja").unlink()
    with pytest.raises(InputError, match="is no chat model"):
        loss_of(local_model(), None, "")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "gpt2"}, "does not write text from a photo"),
        ({"model_type": "llava", "text_config": {"model_type": "llama", "intermediate_size": 10**8}}, "GB of memory"),
        ({"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}, "add --trust-remote-code"),
        (None, "is no model"),
    ],
)
def test_a_model_that_cannot_be_used_gets_one_message(config, message):
    import mmtcheck

    coloured_test(2)
    write("model/mine.py", "open('ran', 'w')")
    if config:
        write("model/config.json", json.dumps(config))
    with pytest.raises(InputError, match=message):
        mmtcheck.check("test.tsv", "model")
    assert not Path("ran").exists()


@pytest.mark.parametrize(("code", "message"), [("GatedRepo", "is gated"), ("RepoNotFound", "There is no model")])
def test_a_gated_or_unknown_model_gets_one_message(code, message):
    coloured_test(2)
    with Server(lambda request: request.reply(status=401, X_Error_Code=code)) as hub:
        variables = os.environ | {"HF_ENDPOINT": hub.url, "HF_HOME": "home", "HF_HUB_CACHE": "home"}
        command = [*MMTCHECK, "check", "test.tsv", "--model", "someone/model", "-o", "out"]
        run = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (run.returncode, message in run.stderr, len(run.stderr.splitlines())) == (2, True, 1)


def failing(model, monkeypatch, error, passes):
    """The model's network raises the error in those of its next passes."""
    loss_of(model, None, "")
    network = model._strategy.network
    numbers, forward = count(), type(network).forward

    def failing_forward(*arguments, **options):
        if next(numbers) in passes:
            raise error
        return forward(*arguments, **options)

    monkeypatch.setattr(type(network), "forward", wraps(forward)(failing_forward))


OUT_OF_MEMORY = [
    torch.OutOfMemoryError("CUDA"),
    MemoryError(),
    RuntimeError("DefaultCPUAllocator: can't allocate memory"),
]


@pytest.mark.parametrize("error", OUT_OF_MEMORY, ids=repr)
def test_a_lack_of_memory_on_the_first_photo_is_not_taken_for_bad_input(error, monkeypatch):
    save_model("idefics3")
    monkeypatch.setattr(trial, "_response", Mock(side_effect=error))
    with pytest.raises(StepError, match="runs out of memory on a photo"):
        loss_of(local_model(), noise(32, 32))


@pytest.mark.parametrize("passes", [{0}, {0, 1}, {3}, {4, 5}, {7}], ids=str)
@pytest.mark.parametrize("error", OUT_OF_MEMORY, ids=repr)
def test_after_a_lack_of_memory_all_is_answered_as_without_it(error, passes, monkeypatch):
    save_model("idefics3")
    photos = {str(seed): noise(32, 32, seed) for seed in range(3)}
    requests = [Request(PROMPT, name, text) for name in photos for text in (TEXT, None)]
    expected = dict(responses_of(local_model(max_tokens=5), requests, photos))
    model = local_model(max_tokens=5)
    failing(model, monkeypatch, error, passes)
    found = list(responses_of(model, requests, photos))
    assert len(found) == len(requests)
    for request, response in found:
        assert response.raw == expected[request].raw
        assert response.loss == pytest.approx(expected[request].loss, abs=1e-4)


def test_a_lack_of_memory_that_lasts_ends_the_run_and_blames_no_photo(monkeypatch):
    save_model("idefics3")
    model = local_model()
    failing(model, monkeypatch, torch.OutOfMemoryError("CUDA out of memory."), range(100))
    with pytest.raises(StepError, match=r"CUDA out of memory\. The same command goes on"):
        loss_of(model, noise(32, 32))


def test_a_limit_that_cuts_off_every_answer_is_named_and_stops_the_run_unless_it_can_rank(said):
    save_model("idefics3")
    coloured_test(4)
    assert run_of("model", max_tokens=2, precision="float32").losses
    assert "Raise --max-tokens" in said.text
    write("test.tsv", "source\treference\timage", *(f"Der Hund {n}\tThe dog is number {n}.\t{n}.png" for n in range(4)))
    with pytest.raises(InputError, match=r"^(1?\d) of the model's \1 answers.*Raise --max-tokens"):
        run_of("model", max_tokens=2, precision="float32")
