"""Segments a response into blocks, parts and spans.

Markup (tags, special tokens, JSON, Markdown) separates blocks, and punctuation cuts a block into parts.
A span is a run of parts within one block, and is a candidate for the translation.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import regex

from mmtcheck.outputs.extraction.words import Ngrams, ngrams_of, size_of, words_in

ECHO = "\ufffc"  # replaces the source where a sentence of the response quotes it
ITEM = "\u2029"  # replaces the bullet or number of a list's item
QUOTATION_MARKS = "\"“”„«»「」『』‘’'`*"
_CLOSERS = rf"[{QUOTATION_MARKS}_)）\]]*"
_STOP = r"[.!?…।॥؟۔։።。！？။។]"
_STOP_WITHOUT_SPACE = r"[。！？][”」』）]*|\p{Ll}{2}[.!?]"
_ABBREVIATION = r"\b(?:\p{Lu}\p{Ll}?|\p{Ll}|\d+|Mrs|Prof)\."
_BRACKETED = r"[(（\[【][^()（）\[\]【】\n]*[)）\]】]"
# Where a text may be cut, by kind. The first match wins. A doubtful cut may lie within a sentence, as after "Dr.".
CUTS = {
    "echo": rf" *{ECHO} *",
    "item": rf"\s*{ITEM}|(?<={_STOP}{_CLOSERS}) */ +",
    "paragraph": r" *\n *\n\s*",
    "line": rf"(?<=(?:{_STOP}|[:：]){_CLOSERS}) *\n *",
    "break": r" *\n *(?![ \p{Ll}])",
    "dash": r" +(?:[-–=]+>?|[|/]) +| *[—→⇒➡]+ *",
    "doubtful": rf" *\n *|(?<={_ABBREVIATION}) +|(?<=\S{_STOP}{_CLOSERS}) +(?=\p{{Ll}})",
    "sentence": rf"(?<={_STOP}{_CLOSERS})(?: +|(?=[(（]))|(?<={_STOP_WITHOUT_SPACE})(?=[\p{{Lu}}\p{{Lo}}“「【※])",
    "colon": rf"(?<=:{_CLOSERS}) +|(?<=：\**|\p{{Lo}}:)(?!\*) *",
    "bracket": rf" *(?={_BRACKETED}[^\w\n]*$)|(?<=^{_BRACKETED}) *",
}
CUT = regex.compile("|".join(f"(?<{kind}>{pattern})" for kind, pattern in CUTS.items()), regex.MULTILINE)
ENCLOSED = regex.compile(
    r"(?|\*\*(.+?)\*\*|\"([^\"\n]*)\"|“([^“”\n]*)”|„([^„“”\n]*)[“”\"]|«([^«»\n]*)»|»([^«»\n]*)«|「([^「」\n]*)」"
    r"|『([^『』\n]*)』|`([^`\n]+)`|(?<!\w)['‘](.{1,1000}?)['’](?!\w)|(?<!\w)\*([^*\n]+)\*(?!\w)"
    r"|\(([^()\n]*)\)|（([^（）\n]*)）|\[([^\[\]\n]*)\]|【([^【】\n]*)】|\{([^{}\n]*)\})"
)
ENDS_IN_COLON = regex.compile(rf"[:：]{_CLOSERS}$")
ORNAMENT = regex.compile(r"^[\s|\p{So}\ufe0f\u200d]+|(?<!\d)[\s|\p{So}\ufe0f\u200d]+$")
FULL_STOP_AFTER_BRACKET = regex.compile(rf" *{_BRACKETED}({_STOP})")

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


@dataclass(frozen=True, eq=False)
class Passage:
    """A text, with its words and n-grams, each found once."""

    text: str

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words_in(self.text)

    @cached_property
    def ngrams(self) -> Ngrams:
        return ngrams_of(self.words)


@dataclass(frozen=True, eq=False)
class Part(Passage):
    """The text between two cuts. `before` and `after` are their kinds, or empty at the edge of a block."""

    start: int
    end: int
    before: str
    after: str

    @cached_property
    def unquoted(self) -> str:
        return ENCLOSED.sub("", self.text)


@dataclass(frozen=True)
class Span:
    """Consecutive parts. If they stand in quotation marks or brackets, `around` is the part that contains them."""

    text: str
    parts: tuple[Part, ...]
    around: Part | None = None

    @cached_property
    def words(self) -> tuple[str, ...]:
        return sum((part.words for part in self.parts), ())

    @cached_property
    def ngrams(self) -> Ngrams:
        return frozenset().union(*(part.ngrams for part in self.parts))

    @cached_property
    def size(self) -> int:
        return size_of(self.words)

    @property
    def cuts(self) -> list[str]:
        """The kinds of cut that separate it from the rest of the response."""
        edges = [self.parts[0].before, self.parts[-1].after, "enclosed" if self.around else ""]
        return [kind for kind in edges if kind]

    @property
    def inner_cuts(self) -> list[str]:
        return [part.after for part in self.parts[:-1]]


def parts_of(block: str) -> list[Part]:
    """Nothing is cut within quotation marks or brackets."""
    enclosures = [match.span() for match in ENCLOSED.finditer(block)]
    parts, start, before = [], 0, ""
    for cut in CUT.finditer(block):
        if cut.lastgroup == "echo" or not any(left < cut.start() < right for left, right in enclosures):
            parts.append(Part(block[start : cut.start()], start, cut.start(), before, cut.lastgroup))
            start = cut.end()
            before = cut.lastgroup
    parts.append(Part(block[start:], start, len(block), before, ""))
    return [part for part in parts if part.words]


def spans_of(block: str, most_parts: int, around: Part | None = None) -> Iterator[Span]:
    """Every run of up to `most_parts` parts, also within quotations, in the order in which they start."""
    parts = parts_of(block)
    for first, part in enumerate(parts):
        for last in range(first, min(first + most_parts, len(parts))):
            text = block[part.start : parts[last].end]
            if ECHO in text:
                break
            if parts[last].after == "bracket" and (stop := FULL_STOP_AFTER_BRACKET.match(block, parts[last].end)):
                text += stop[1]
            yield Span(text, tuple(parts[first : last + 1]), around)
        for enclosure in ENCLOSED.finditer(part.text):
            yield from spans_of(enclosure[1].strip(), most_parts, around or part)


def unwrapped(text: str) -> str:
    """Without the quotation marks, brackets or emphasis around the whole."""
    while True:
        enclosure = ENCLOSED.match(text)
        if not enclosure or text[enclosure.end() :] not in ("", ".", "。"):
            break
        inner, stop = enclosure[1].strip(), text[enclosure.end() :]
        text = inner + stop if inner[-1:].isalnum() else inner
    is_never_closed = text[:1] in QUOTATION_MARKS and text[:1] not in "'’" and not ENCLOSED.search(text)
    return text[1:].lstrip() if is_never_closed else text


def blocks_of(response: str, line_text: str) -> list[str]:
    """The texts between markup. What also occurs in `line_text`, the source and references, is not markup."""
    blocks = []
    for stretch in _outside_reasoning(response.replace("\r\n", "\n"), line_text):
        for text in FENCE.split(stretch):
            blocks += [_without_line_markers(block, line_text) for block in _json_unpacked(text)]
    return [block.strip() for block in blocks if block.strip()]


def _outside_reasoning(response: str, line_text: str) -> list[str]:
    """The texts between tags. Reasoning may lack its opening tag, which many chat templates write, or its end."""
    text = CHANNEL.sub("<|cut|>", STYLE.sub("", response))
    stretches: list[str] = []
    start, is_reasoning = 0, False
    for tag in TAG.finditer(text):
        if tag[0] in line_text or tag[0].lower() in UNKNOWN_WORDS:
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


def _json_unpacked(text: str) -> list[str]:
    """The strings of a JSON value, without its keys, and the text around it."""
    if not (opening := JSON_START.search(text)):
        return [text]
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
        return [text[: opening.start()], *_strings_in(value), *_json_unpacked(text[end:])]
    except (ValueError, RecursionError):
        return [text]  # Its strings are still found, as quotations.


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value.encode(errors="replace").decode()  # JSON can hold a lone surrogate.
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(member)


def _without_line_markers(text: str, line_text: str) -> str:
    literal_markers = [marker[0].strip() for marker in LINE_MARKER.finditer(line_text)]

    def replacement(marker: regex.Match) -> str:
        if marker["number"] and marker.start() == 0 and "\n" not in text.strip():
            return marker[0]  # A list of one item is more likely an ordinal number.
        if marker[0].strip() in literal_markers:
            return marker[0]
        return "\n\n" if marker[0].strip()[-1] in "#>※" else ITEM

    return LINE_MARKER.sub(replacement, text)
