"""Our local model, and transformers' own loss and search to hold it against."""

import io
import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from mmtcheck.models.protocol import Request
from mmtcheck.models.registry import system_of
from mmtcheck.models.system import Context
from mmtcheck.settings.studies import define_system, load_settings
from support.files import write
from support.scoring import captions

TOKEN_TYPES = ("token_type_ids", "mm_token_type_ids")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
RUNS_ALL = DEVICE == "cuda" or os.environ.get("MMTCHECK_ALL_MODELS")
PROMPTS = ["Say: They ride.", "Say: They ride their bike down a long road, and then they walk home.", "Who?"]
TEXTS = ["She rides her bike.", "She rides his bike down the road.", "a"]
TRANSLATOR_SHAPE = {"d_model": 8, "max_position_embeddings": 128, "pad_token_id": 1, "decoder_start_token_id": 1} | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in [("layers", 1), ("attention_heads", 1), ("ffn_dim", 8)]
}


def saved_translator(family, *languages, **options):
    """Tiny and untrained, with its family's own tokeniser, in model/."""
    transformers, sentencepiece = pytest.importorskip("transformers"), pytest.importorskip("sentencepiece")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(captions(50)), model_prefix="pieces", vocab_size=50, minloglevel=2
    )
    pieces = [line.split("\t")[0] for line in Path("pieces.vocab").read_text().splitlines()]
    words = dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", *languages, *pieces])
    Path("vocab.json").write_text(json.dumps({word: number for number, word in enumerate(words)}))
    if family == "Marian":
        transformers.MarianTokenizer("pieces.model", "pieces.model", "vocab.json", **options).save_pretrained("model")
    else:
        transformers.M2M100Tokenizer("vocab.json", "pieces.model").save_pretrained("model")
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(words) if family == "Marian" else 200, **TRANSLATOR_SHAPE
    )
    transformers.AutoModelForSeq2SeqLM.from_config(config).half().save_pretrained("model")
    return transformers.AutoTokenizer.from_pretrained("model")


def local_model(name="model", device="cpu", **settings):
    definition = define_system(model=name, **{"precision": "float32"} | settings)
    return system_of(definition, load_settings()).load(Context(device, 1))


def responses_of(model, requests, photos=None):
    """The requests name their photos by the keys of `photos`, in place of checksums."""
    contents = {"": None} | {name: _png(photo) for name, photo in (photos or {}).items() if photo}
    model.photos = SimpleNamespace(read=lambda names: ((name, contents[name]) for name in names))
    return model.respond(requests)


def noise(width, height, seed=0):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8))


def _png(photo):
    buffer = io.BytesIO()
    photo.save(buffer, "PNG")
    return buffer.getvalue()


def _inputs(processor, network, prompt, photo, text=""):
    content = [{"type": "image"}] if photo else []
    messages = [{"role": "user", "content": [*content, {"type": "text", "text": prompt}]}]
    chat = processor.apply_chat_template(messages, add_generation_prompt=True)
    whole = {"do_image_splitting": False} if hasattr(processor.image_processor, "do_image_splitting") else {}
    inputs = processor(text=[chat + text], images=photo and [[photo]], return_tensors="pt", images_kwargs=whole)
    return inputs.to(network.device, dtype=network.dtype)


@torch.inference_mode()
def own_losses(processor, network, prompt, photo, text):
    """The prompt's length, and the loss of each token of the text."""
    length = _inputs(processor, network, prompt, photo)["input_ids"].size(1)
    inputs = _inputs(processor, network, prompt, photo, f" {text}")
    logits = network(**inputs).logits[0, length - 1 : -1].float()
    return length, (-logits.log_softmax(-1).gather(1, inputs["input_ids"][0, length:, None])).flatten().tolist()


@torch.inference_mode()
def guided_log_probs(processor, network, prompt, photo, ids, guidance):
    """Of the token after the prompt and the `ids`, from two whole passes."""

    def log_probs(shown):
        inputs = dict(_inputs(processor, network, prompt, shown))
        length = inputs["input_ids"].size(1)
        for name in inputs.keys() & {"input_ids", "attention_mask", "cross_attention_mask", *TOKEN_TYPES}:
            inputs[name] = inputs[name][:, [*range(length), *[-1] * len(ids)]]
        inputs["input_ids"][0, length:] = torch.tensor(ids)
        return network(**inputs).logits[0, -1].float().log_softmax(-1)

    return (log_probs(None) + guidance * (log_probs(photo) - log_probs(None))).log_softmax(-1)


def own_translation(processor, network, prompt, photo, max_tokens):
    inputs = _inputs(processor, network, prompt, photo)
    ids = network.generate(**inputs, do_sample=False, max_new_tokens=max_tokens)
    return processor.tokenizer.decode(ids[0, inputs["input_ids"].size(1) :], skip_special_tokens=True)


def own_network(folder, precision="float32", device="cpu"):
    kind = pytest.importorskip("transformers").AutoModelForImageTextToText
    return kind.from_pretrained(folder, dtype=getattr(torch, precision), device_map=device)


def assert_as_own_calls(model, processor, network, tolerance=None):
    """With a `tolerance` only mean losses count, as rounding then decides between a random model's likeliest tokens."""
    photos = {"wide": noise(90, 50), "": None, "tall": noise(60, 100, seed=1)}
    requests = [Request(prompt, name, text) for name in photos for prompt in PROMPTS for text in [*TEXTS, None]]
    responses, differences = dict(responses_of(model, requests, photos)), []
    assert len(responses) == 36
    for (prompt, name, text, _), response in responses.items():
        if text is not None:
            length, losses = own_losses(processor, network, prompt, photos[name], text)
            assert response.prompt_tokens == length
            differences.append(abs(response.loss - np.mean(losses)))
            if not tolerance:
                np.testing.assert_allclose([loss for _, loss in response.tokens], losses, atol=1e-4)
        elif not tolerance:
            assert response.raw == own_translation(processor, network, prompt, photos[name], 6)
    print(f"A loss differs by at most {max(differences):.1e}")
    assert max(differences) < (tolerance or 1e-4)
    wide, tall = (responses[Request(PROMPTS[0], name, TEXTS[0])].loss for name in ("wide", "tall"))
    assert wide != tall, "The photo must matter, or this shows nothing."


def save_quantised(model, folder, device="cpu"):
    """The decoder's layers in 4 bits, by bitsandbytes."""
    transformers, _ = pytest.importorskip("transformers"), pytest.importorskip("bitsandbytes")
    config = transformers.BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        llm_int8_skip_modules=[".*vision.*", ".*connector", ".*projector", "lm_head"],
    )
    kind = transformers.AutoModelForImageTextToText
    kind.from_pretrained(model, quantization_config=config, device_map=device).save_pretrained(folder)
    transformers.AutoProcessor.from_pretrained(model).save_pretrained(folder)


def save_sparse_checkpoint(folder, config, **counts):
    """With so many weights of each type, in a file that takes no room on the disk."""
    header, end = {}, 0
    for dtype, count in counts.items():
        start, end = end, end + count * {"U8": 1, "BF16": 2}[dtype]
        header[dtype] = {"dtype": dtype, "shape": [count], "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    with write(f"{folder}/config.json", json.dumps(config)).with_name("model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.truncate(8 + len(text) + end)
