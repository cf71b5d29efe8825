"""Real transformers models with small random weights, against one plain call for each question."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from mmtcheck.errors import InputError
from mmtcheck.settings.studies import define_system
from mmtcheck.storage.files import read_lines
from mmtcheck.systems.asked.questions import Question
from plain_loop import plain_loss
from support.files import table, write
from support.processes import MMTCHECK
from support.scoring import captions
from support.seeing import coloured_test
from support.servers import Server

transformers = pytest.importorskip("transformers")
SPECIAL = ["<pad>", "<end>", "<image>", "<fake_token_around_image>", "<end_of_utterance>", "<global-img>"]
SPECIAL += ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
CHAT = (
    "{% for m in messages %}{{ m.role }}:{% for part in m.content ORDER %}"
    "{% if part.type == 'image' %}IMAGE{% else %} {{ part.text }}{% endif %}{% endfor %}<end>{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
SIZE = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "initializer_range": 0.3,
}


def save_model(family, photo_first=True):
    tokeniser = transformers.GPT2Tokenizer(
        vocab={"<end>": 0}, merges=[], eos_token="<end>", bos_token="<end>", unk_token="<end>"
    )
    tokeniser = tokeniser.train_new_from_iterator(captions(200), 400, new_special_tokens=SPECIAL, show_progress=False)
    tokeniser.pad_token, number = "<pad>", tokeniser.convert_tokens_to_ids
    text = SIZE | {
        "vocab_size": len(tokeniser),
        "num_key_value_heads": 1,
        "eos_token_id": 0,
        "bos_token_id": 0,
        "pad_token_id": number("<pad>"),
    }
    placeholder = "<image>" if family == "idefics3" else "<|vision_start|><|image_pad|><|vision_end|>"
    chat = CHAT.replace("IMAGE", placeholder).replace("ORDER", "" if photo_first else "| reverse")
    if family == "idefics3":
        vision = SIZE | {"image_size": 32, "patch_size": 8}
        config = transformers.Idefics3Config(
            text_config=text, vision_config=vision, image_token_id=number("<image>"), pad_token_id=number("<pad>")
        )
        images = transformers.Idefics3ImageProcessor(size={"longest_edge": 32}, max_image_size={"longest_edge": 32})
        processor = transformers.Idefics3Processor(images, tokeniser, image_seq_len=4, chat_template=chat)
    else:
        text["rope_parameters"] = {"rope_type": "default", "mrope_section": [2, 3, 3], "rope_theta": 100}
        marks = {
            f"{name}_token_id": number(f"<|{token}|>")
            for name, token in [
                ("image", "image_pad"),
                ("video", "video_pad"),
                ("vision_start", "vision_start"),
                ("vision_end", "vision_end"),
            ]
        }
        config = transformers.Qwen2VLConfig(
            text_config=text, vision_config={"depth": 1, "embed_dim": 16, "hidden_size": 32, "num_heads": 2}, **marks
        )
        images = transformers.Qwen2VLImageProcessor(size={"shortest_edge": 84 * 84, "longest_edge": 84 * 84})
        processor = transformers.Qwen2VLProcessor(
            images, tokeniser, transformers.Qwen2VLVideoProcessor(), chat_template=chat
        )
    network = transformers.AutoModelForImageTextToText.from_config(config).eval()
    for part in (processor, network):
        part.save_pretrained("model")
    return processor, network


@pytest.mark.parametrize(("family", "photo_first"), [("idefics3", True), ("qwen2_vl", True), ("idefics3", False)])
def test_likelihoods_and_translations_are_those_of_plain_calls(family, photo_first, mmtcheck):
    from mmtcheck.systems.asked.vlm.loading import load
    from mmtcheck.systems.asked.vlm.plain import PlainAsking
    from mmtcheck.text.cleaning import translation_in

    coloured_test(6)
    save_model(family, photo_first)
    flags = ["--precision", "float32", "--device", "cpu", "--max-tokens", 5, "--prompt", "Say: {source}", "--json"]
    settings = "{asking: {batch_size: 4}, wrong_images: {draws: 2}}"
    finished = mmtcheck("check", "test.tsv", "--model", "model", "-o", "out", *flags, "--settings", settings)
    assert ("each is asked alone" in finished.err) != photo_first
    assert "cut off" in " ".join(json.loads(finished.out)["cautions"])

    processor, network = load(define_system(model="model", precision="float32"), "", torch.device("cpu"))
    plain = PlainAsking(processor, network, 5)
    for draw in ("right", "wrong2", "none"):
        names = [None] * 6 if draw == "none" else read_lines(Path(f"out/test/images.{draw}.txt"))
        losses, texts = [], []
        for row, name in zip(table("test.tsv"), names, strict=True):
            prompt, photo = f"Say: {row['source']}", name and Image.open(f"images/{name}")
            losses.append([plain_loss(processor, network, prompt, photo, row[key]) for key in ("reference", "rival")])
            texts += [translation_in(answer.raw, "") for _, answer in plain.answers(photo, [Question(prompt, "")])]
        np.testing.assert_allclose(np.loadtxt(f"out/translations/{draw}.losses.tsv", skiprows=1), losses, atol=1e-4)
        assert read_lines(Path(f"out/translations/{draw}.txt")) == texts


def test_each_photo_is_encoded_once_and_a_rerun_loads_nothing(mmtcheck, monkeypatch):
    coloured_test(6)
    encoder, encoded = type(save_model("idefics3")[1].model.vision_model), []
    monkeypatch.setattr(encoder, "forward", lambda *a, real=encoder.forward, **k: encoded.append(1) or real(*a, **k))
    command = ["check", "test.tsv", "--model", "model", "-o", "out", "--max-tokens", 2, "--precision", "bfloat16"]
    assert "asked alone" not in mmtcheck(*command).err
    assert len(encoded) == 6 + 1 + 2  # with the blank picture, and the trial of both forms
    mmtcheck(*command)
    assert len(encoded) == 9
    save_model("idefics3")
    mmtcheck(*command)
    assert len(encoded) == 18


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
