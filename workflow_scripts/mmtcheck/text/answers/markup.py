"""Takes off what is syntax and no language: tags, special tokens, JSON and Markdown's layout."""

import json
from collections.abc import Iterator

import regex

from mmtcheck.text.answers.parts import ITEM

TAG = regex.compile(
    r"<[|｜][^<>\n]{1,40}[|｜]>|</?\p{L}[\w:.-]*(?: [^<>\n=]+=[^<>\n]+)? ?/?>|◁/?\w+▷|\[/?[A-Z][A-Z_]{2,}\]"
)
_THOUGHT = r"[\w:]*(?:think|thought|reason|analysis|reflect|scratch)\w*"
OPENS_REASONING = regex.compile(rf"[<◁\[][|｜]?(?!end){_THOUGHT}", regex.IGNORECASE)
CLOSES_REASONING = regex.compile(rf"[<◁\[][|｜]?(?:/|end){_THOUGHT}", regex.IGNORECASE)
CHANNEL = regex.compile(
    r"<\|channel\|>(?:analysis|commentary).*?(?:<\|end\|>|$)|<\|(?:start|channel|start_header_id)\|>\w+", regex.DOTALL
)
STYLE = regex.compile(r"</?(?:b|i|u|em|strong|mark)>")
# What a translation model writes for a word that it does not know.
UNKNOWN_WORDS = ("<unk>", "[unk]")
JSON_START = regex.compile(r"\{\s*\"|\[\s*[\"{]")
FENCE = regex.compile(r"```(?:\w*$)?", regex.MULTILINE)
LINE_MARKER = regex.compile(r"^[ \t]*(?:(?:#+|>|[-–*•※]|(?<number>\d{1,2})[.)])[ \t]+)+", regex.MULTILINE)


def blocks_of(answer: str, sentence: str) -> list[str]:
    """The stretches of text that a translation cannot run across. What `sentence` has too is no markup."""
    blocks = []
    for stretch in _outside_reasoning(answer.replace("\r\n", "\n"), sentence):
        for text in FENCE.split(stretch):
            blocks += [_without_line_markers(block, sentence) for block in _json_opened(text)]
    return [block.strip() for block in blocks if block.strip()]


def _outside_reasoning(answer: str, sentence: str) -> list[str]:
    """The texts between tags. Reasoning may lack its opening tag, which many chat templates write, or its end."""
    text = CHANNEL.sub("<|cut|>", STYLE.sub("", answer))
    stretches: list[str] = []
    start, is_reasoning = 0, False
    for tag in TAG.finditer(text):
        if tag[0] in sentence or tag[0].lower() in UNKNOWN_WORDS:
            continue
        if not is_reasoning:
            stretches.append(text[start : tag.start()])
        start = tag.end()
        if CLOSES_REASONING.match(tag[0]):
            stretches = stretches if is_reasoning else []
            is_reasoning = False
        elif OPENS_REASONING.match(tag[0]):
            is_reasoning = True
    return stretches if is_reasoning else [*stretches, text[start:]]


def _json_opened(text: str) -> list[str]:
    """The strings of a JSON value, without its keys, and the text around it."""
    if not (opening := JSON_START.search(text)):
        return [text]
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
        return [text[: opening.start()], *_strings_in(value), *_json_opened(text[end:])]
    except (ValueError, RecursionError):
        return [text]  # Its strings are still found, as quotations.


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value.encode(errors="replace").decode()  # JSON can spell half a character.
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(member)


def _without_line_markers(text: str, sentence: str) -> str:
    def replacement(marker: regex.Match) -> str:
        if marker["number"] and marker.start() == 0 and "\n" not in text.strip():
            return marker[0]  # A list of one item is more likely an ordinal number.
        if marker[0].strip() in own_markers:
            return marker[0]
        return "\n\n" if marker[0].strip()[-1] in "#>※" else ITEM

    own_markers = [marker[0].strip() for marker in LINE_MARKER.finditer(sentence)]
    return LINE_MARKER.sub(replacement, text)
