"""Other ways to get the likelihoods of a local model. Each gives the mean loss for every request."""

import base64
import json
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psutil
import requests
import torch
import torch.nn.functional as F
from PIL import Image

from mmtcheck.models.protocol import Request

BATCH_SIZE = 16


def chat_of(processor: Any, request: Request) -> str:
    """With the request's text as the start of the answer."""
    content = [{"type": "image"}] if request.photo else []
    messages = [{"role": "user", "content": [*content, {"type": "text", "text": request.prompt}]}]
    return f"{processor.apply_chat_template(messages, add_generation_prompt=True)} {request.text}"


def text_length(processor: Any, request: Request) -> int:
    return len(processor.tokenizer(f" {request.text}", add_special_tokens=False)["input_ids"])


@torch.inference_mode()
def plain_loss(processor: Any, network: Any, photo: Image.Image, request: Request) -> float:
    """One call, and transformers' own loss, with every token but the text's masked."""
    inputs = processor(text=chat_of(processor, request), images=[photo], return_tensors="pt")
    labels = inputs["input_ids"].clone()
    labels[:, : -text_length(processor, request)] = -100
    return network(**inputs, labels=labels).loss.item()


@torch.inference_mode()
def batched_losses(
    processor: Any, network: Any, photo: Image.Image, requests: Sequence[Request]
) -> Iterator[tuple[Request, float]]:
    """As a careful user would: the photo is encoded once, its texts go in batches, and only needed logits are made."""
    first = processor(text=chat_of(processor, requests[0]), images=[photo], return_tensors="pt")
    encoding = network.model.get_image_features(first["pixel_values"], first["pixel_attention_mask"], return_dict=True)
    features = list(encoding.pooler_output)
    placeholder = processor.replace_image_token({"rows": [[0]], "cols": [[0]]}, 0)
    for start in range(0, len(requests), BATCH_SIZE):
        batch = requests[start : start + BATCH_SIZE]
        chats = [chat_of(processor, request).replace(processor.image_token, placeholder) for request in batch]
        inputs = processor.tokenizer(chats, padding=True, padding_side="left", return_tensors="pt")
        lengths = [text_length(processor, request) for request in batch]
        logits = network(
            **inputs,
            position_ids=(inputs["attention_mask"].cumsum(1) - 1).clamp_min(0),
            mm_encoder_outputs={"image": type(encoding)(pooler_output=features * len(batch))},
            use_cache=False,
            logits_to_keep=max(lengths) + 1,
        ).logits
        for request, length, own, ids in zip(batch, lengths, logits, inputs["input_ids"], strict=True):
            yield request, F.cross_entropy(own[-length - 1 : -1], ids[-length:]).item()


@contextmanager
def llama_server(command: Sequence[str]) -> Iterator[tuple[str, psutil.Process]]:
    """Its address once it is ready, and its process."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--threads", "1", "--parallel", "1"]
    with subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not _is_ready(f"http://127.0.0.1:{port}"):
                if server.poll() is not None:
                    raise SystemExit(f"{' '.join(command)} ended with status {server.returncode}.")
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}", psutil.Process(server.pid)
        finally:
            server.terminate()


def llama_loss(url: str, photos: Mapping[str, bytes], request: Request) -> float:
    """A grammar forces the text. Asked photo by photo, the server finds each photo in its prompt cache."""
    image = {"url": f"data:image/jpeg;base64,{base64.b64encode(photos[request.photo]).decode()}"}
    content = [{"type": "image_url", "image_url": image}, {"type": "text", "text": request.prompt}]
    request = {
        "messages": [{"role": "user", "content": content}],
        "grammar": f"root ::= {json.dumps(f' {request.text}', ensure_ascii=False)}",
        "logprobs": True,
        "top_logprobs": 1,
        "temperature": 0,
    }
    reply = requests.post(f"{url}/v1/chat/completions", json=request, timeout=600)
    reply.raise_for_status()
    *tokens, _end = reply.json()["choices"][0]["logprobs"]["content"]
    return -sum(token["logprob"] for token in tokens) / len(tokens)


def _is_ready(url: str) -> bool:
    with suppress(requests.ConnectionError):
        return requests.get(f"{url}/health", timeout=10).ok
    return False
