"""The likelihood of a text that we supply, which OpenAI's convention lacks and two servers add, each in its way.

Servers pass over a field that they do not know. So a way counts only if the reply spells out our text, token by token.
"""

import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from mmtcheck.models.protocol import Response
from mmtcheck.net.chat import WITHOUT_RETRIES, Chat, Message, Reply
from mmtcheck.net.retries import FetchError, may_pass
from mmtcheck.outputs.run import Fault

HIGHEST_LOSS = 100.0  # For a probability of 0, servers send -9999 or the lowest float.
# In ASCII, so that no token ends inside a character, as one of a reference may.
TRIAL_TEXT = "A dog runs on the grass."


class Token(NamedTuple):
    piece: bytes
    logprob: float


class PromptLogprobs:
    """vLLM's way: the text is the unfinished last message, and the reply has the whole prompt's log-probabilities."""

    def __init__(self, chat: Chat, switches: Mapping[str, Any]) -> None:
        self._chat, self._switches = chat, switches

    def score(self, asked: Message, text: str, retries: bool = True) -> Response:
        reply = self._chat.complete(
            [asked, {"role": "assistant", "content": text}],
            retries,
            chat_template_kwargs=self._switches,
            add_generation_prompt=False,
            continue_final_message=True,
            prompt_logprobs=0,
            return_token_ids=True,
            max_tokens=1,
        )
        tokens: list[Token] = []
        with suppress(LookupError, TypeError, AttributeError, ValueError):
            tokens = self._last_tokens(reply, text)
        return _response_of(reply, tokens, text, reply.prompt_tokens and reply.prompt_tokens - len(tokens))

    @staticmethod
    def _last_tokens(reply: Reply, text: str) -> list[Token]:
        """The first bytes of a character are tokens with no text of their own."""
        tokens: list[Token] = []
        missing = len(_unspaced(text.encode()))
        pairs = zip(reply.whole["prompt_token_ids"], reply.whole["prompt_logprobs"], strict=True)
        for number, entries in reversed(list(pairs)[1:]):
            entry = entries[str(number)]
            if missing <= 0 and entry["decoded_token"]:
                break
            tokens.insert(0, Token(entry["decoded_token"].encode(), float(entry["logprob"])))
            missing -= len(_unspaced(tokens[0].piece))
        return tokens


class ForcedText:
    """llama.cpp's way: a grammar allows only the text, and the reply has the probabilities from before the grammar.

    It neither forces nor reports a token that ends inside a character, so a text with one has no likelihood.
    """

    def __init__(self, chat: Chat, switches: Mapping[str, Any], gap: str = "", by_ids: bool = False) -> None:
        self._chat, self._switches = chat, switches
        self._gap = gap
        self._grammar = cache(self._of_ids) if by_ids else self._of_characters
        self._lock = threading.Lock()  # Else several threads have one text tokenised.
        self.preferred_gap = ""

    def score(self, asked: Message, text: str, retries: bool = True) -> Response:
        with self._lock:
            grammar = self._grammar(self._gap + text)
        if grammar is None:
            return Response(fault=Fault.UNSCORED)
        reply = self._chat.complete(
            [asked],
            retries,
            grammar=f"root ::= {grammar}",
            chat_template_kwargs=self._switches,
            logprobs=True,
            top_logprobs=1,
            temperature=0,
            max_tokens=len(text.encode()) + 4,
        )
        tokens, generated = [], 0
        with suppress(LookupError, TypeError, AttributeError, ValueError):
            entries = reply.whole["choices"][0]["logprobs"]["content"]
            tokens = [Token(entry["token"].encode(), float(entry["logprob"])) for entry in entries]
            # Some chat templates leave the space before an answer to the model.
            self.preferred_gap = (
                " " if any(top["token"][:1] == " " for top in entries[0].get("top_logprobs", ())) else ""
            )
        with suppress(LookupError, TypeError, ValueError):
            generated = int(reply.whole["usage"]["completion_tokens"])
        if not text.isascii() and generated > len(tokens) and not reply.filtered:
            return Response(fault=Fault.UNSCORED)
        return _response_of(reply, tokens, text, reply.prompt_tokens)

    @staticmethod
    def _of_characters(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    def _of_ids(self, text: str) -> str | None:
        """Left to itself, the grammar splits some texts into other tokens than the tokeniser would."""

        def read(reply: Any) -> str | None:
            tokens = [item if isinstance(item, dict) else {"id": item, "piece": ""} for item in reply["tokens"]]
            splits_a_character = any(isinstance(token["piece"], list) for token in tokens)
            return None if splits_a_character else " ".join(f"<[{int(token['id'])}]>" for token in tokens)

        address = self._chat.session.base_url.removesuffix("/v1") + "/tokenize"
        body = {"model": self._chat.model, "content": text, "with_pieces": True}
        return self._chat.post(address, body, read, retries=False)


# Its `score` raises FetchError if the reply holds no likelihood of the text.
LikelihoodMethod = PromptLogprobs | ForcedText


def find_scorer(chat: Chat, switches: Mapping[str, Any], asked: Message) -> LikelihoodMethod | None:
    def works(scorer: LikelihoodMethod) -> bool:
        try:
            return scorer.score(asked, TRIAL_TEXT, retries=False).loss is not None
        except FetchError as failure:
            # An outage says nothing of what the server can do. But some fail on a field that they do not know.
            if may_pass(failure.cause) and failure.cause not in WITHOUT_RETRIES:
                raise
            return False

    if works(from_prompt := PromptLogprobs(chat, switches)):
        return from_prompt
    if not works(trial := ForcedText(chat, switches)):
        return None
    by_ids = ForcedText(chat, switches, trial.preferred_gap, by_ids=True)
    return by_ids if works(by_ids) else ForcedText(chat, switches, trial.preferred_gap)


def _response_of(reply: Reply, tokens: Sequence[Token], text: str, prompt_tokens: int | None) -> Response:
    if reply.filtered:
        return Response(reply.filtered, fault=Fault.REJECTED)
    losses = list(_by_character(tokens, text))
    if not losses:
        raise FetchError("bad_answer", body="The reply has no log-probabilities of the text.")
    return Response(loss=sum(loss for _, loss in losses) / len(losses), prompt_tokens=prompt_tokens, tokens=losses)


def _by_character(tokens: Sequence[Token], text: str) -> Iterator[tuple[int, float]]:
    """Each token's end in the text, and its loss. Nothing, unless they spell the text. An end token is left out."""
    wanted = _unspaced(text.encode())
    if not _unspaced(b"".join(token.piece for token in tokens)).startswith(wanted):
        return
    ends = [end for end, character in enumerate(text, 1) for _ in _unspaced(character.encode())]
    for token, spelled in zip(tokens, accumulate(len(_unspaced(token.piece)) for token in tokens), strict=True):
        # A token that spells nothing, being a space or a character's first bytes, goes with what follows.
        last = spelled - 1 if _unspaced(token.piece) else spelled
        yield ends[min(last, len(ends) - 1)], min(max(0.0, -token.logprob), HIGHEST_LOSS)
        if spelled >= len(wanted):
            return


def _unspaced(piece: bytes) -> bytes:
    """Tokenisers add and drop spaces."""
    return b"".join(piece.split())
