"""A chat endpoint for the coloured test set, with the noise, faults and refusals that real ones are known for."""

import base64
import io
import json
import random
import re
import zlib
from dataclasses import dataclass, field

from PIL import Image

from support.servers import Server

IMAGE_TOKENS = 64
COLOURS = {(255, 0, 0): "Red", (0, 0, 255): "Blue", (0, 128, 0): "Green", (255, 255, 0): "Yellow"}


def as_gender(source, female):
    return source.replace("They", "She" if female else "He").replace("their", "her" if female else "his")


def sees(source, photo):
    return as_gender(source, photo is not None and photo.getpixel((0, 0))[0] > 200)


def blind(source, photo):
    return as_gender(source, False)


def reworded(text):
    return text.replace(" near ", " close to ").removesuffix(".") + " today."


def other_gender(text):
    return as_gender(re.sub(r"\b(his|her)\b", "their", re.sub(r"^S?[hH]e\b", "They", text)), text.startswith("He"))


def completion(message, reason="stop", **more):
    return {"choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}], **more}


def refuse(request, status, message, code=None, **headers):
    request.reply({"error": {"message": message, "code": code}}, status, **headers)
    return True


@dataclass
class Behaviour:
    """`before(request)` may reply in the model's place, and then returns something true.

    `varies` is the share of answers that `vary` alters. `likelihoods` is "vllm", "llama.cpp" or None.
    """

    model: object = sees
    before: object = lambda request: None
    dress: object = lambda text, request: {"content": text}
    varies: float = 0
    vary: object = reworded
    drops_photos: object = lambda request: False
    counts_tokens: bool = True
    names_colours: bool = True
    likelihoods: str | None = None
    rng: random.Random = field(default_factory=lambda: random.Random(0))

    def __call__(self, request):
        if request.path == "/tokenize" and self.likelihoods == "llama.cpp":
            tokens = [
                {"id": byte, "piece": chr(byte) if byte < 128 else [byte]} for byte in request.sent["content"].encode()
            ]
            return request.reply({"tokens": tokens})
        if request.command != "POST" or not request.path.partition("?")[0].endswith("/chat/completions"):
            return request.reply({"detail": "Not Found"}, 404)
        parts = {part["type"]: part[part["type"]] for part in request.sent["messages"][0]["content"]}
        request.prompt, request.photo = parts["text"], None
        if "image_url" in parts:
            kind, content = re.fullmatch(r"data:image/(\w+);base64,(.*)", parts["image_url"]["url"]).groups()
            request.photo = Image.open(io.BytesIO(base64.b64decode(content)))
            if request.photo.format != kind.upper() or request.photo.has_transparency_data:
                return refuse(request, 400, "You uploaded an unsupported image.")
        return self.before(request) or self.answer(request)

    def answer(self, request):
        photo = None if self.drops_photos(request) else request.photo
        if source := re.search('"(.*)"', request.prompt):
            text = self.model(source[1], photo)
            text = self.vary(text) if self.rng.random() < self.varies else text
        else:
            text = COLOURS.get(photo.getpixel((0, 0)), "Grey") if photo and self.names_colours else "White"
        more = {"model": "weights.gguf"}
        if self.counts_tokens:
            more["usage"] = {"prompt_tokens": len(request.prompt.split()) + (IMAGE_TOKENS if photo else 0)}
        reply = completion(self.dress(text, request), **more)
        if self.likelihoods == "vllm" and "prompt_logprobs" in request.sent:
            reply |= prompt_logprobs(request.prompt, request.sent["messages"][-1]["content"], text)
        if self.likelihoods == "llama.cpp" and "grammar" in request.sent:
            entries = forced_logprobs(request.sent["grammar"], text)
            # Its tokens split every character beyond ASCII, and it reports only those that do not.
            reply["choices"][0]["logprobs"] = {"content": [entry for entry in entries if entry["token"].isascii()]}
            reply.setdefault("usage", {})["completion_tokens"] = len(entries)
        return request.reply(reply)


def logprob(piece, preferred):
    return -0.1 if piece.strip() in preferred.split() else -3 - zlib.crc32(piece.strip().encode()) % 100 / 1000


def prompt_logprobs(prompt, text, preferred):
    """As vLLM's protocol has them: null for the first token, and then one entry by the token's number."""
    pieces = re.findall(r" ?\S+", f"User: {prompt} Assistant: {text}")
    entries = [
        {str(number): {"logprob": logprob(piece, preferred), "rank": 1, "decoded_token": piece}}
        for number, piece in enumerate(pieces)
    ]
    return {"prompt_token_ids": list(range(len(pieces))), "prompt_logprobs": [None, *entries[1:]]}


def forced_logprobs(grammar, preferred):
    rule = grammar.removeprefix("root ::= ")
    text = json.loads(rule) if rule.startswith('"') else bytes(map(int, re.findall(r"\d+", rule))).decode()
    tokens = [(piece, logprob(piece, preferred)) for piece in re.findall(r" ?\S+", text)]
    entries = [{"token": piece, "bytes": list(piece.encode()), "logprob": value} for piece, value in tokens]
    return [*entries, {"token": "", "bytes": [], "logprob": -7.0}]


def chat_server(**behaviour):
    """`server.answer` is its behaviour, which a test may change between runs."""
    return Server(Behaviour(**behaviour))
