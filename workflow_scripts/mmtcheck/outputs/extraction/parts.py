"""Cuts an answer into parts, at markup and at punctuation. It knows the source and the prompt, and no reference."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import regex

from mmtcheck.outputs.extraction.words import Passage

ECHO = "\ufffc"  # replaces the source where a sentence of the answer quotes it
ITEM = "\u2029"  # replaces the bullet or number of a list's item
QUOTATION_MARKS = "\"“”„«»「」『』‘’'`*"
LONGEST_LABEL = 80  # characters
LONGEST_ANSWER = 20_000  # characters, without its reasoning. `Fault.TOO_LONG` states it.
STOPS = ".!?…।॥؟۔։።。！？။។"
# One sentence of words, commas and hyphens: most answers, which need no cutting.
PLAIN = regex.compile(r"[\p{L}\p{N}](?:[\p{L}\p{M}\p{N},;，、]++|[ '’-](?=[\p{L}\p{N},]))*+ ?[.!?。！？।]?")

_CLOSERS = rf"[{QUOTATION_MARKS}_)）\]]{{0,4}}"
_ABBREVIATION = r"\b(?:\p{Lu}\p{Ll}?|\p{Ll}|\d+|Mrs|Prof)\."
_BRACKETED = r"[(（\[【][^()（）\[\]【】\n]*[)）\]】]"
_ENCLOSED = (
    r"(?|\*\*(.+?)\*\*|\"([^\"\n]*)\"|“([^“”\n]*)”|„([^„“”\n]*)[“”\"]|«([^«»\n]*)»|»([^«»\n]*)«|「([^「」\n]*)」"
    r"|『([^『』\n]*)』|`([^`\n]+)`|(?<!\w)['‘](.{1,400}?)['’](?!\w)|(?<!\w)\*([^*\n]+)\*(?!\w)"
    r"|\(([^()\n]*)\)|（([^（）\n]*)）|\[([^\[\]\n]*)\]|【([^【】\n]*)】|\{([^{}\n]*)\})"
)
# Where a text may be cut, by kind. The first match wins. A doubtful cut may lie within a sentence, as after "Dr.".
CUTS = {
    "echo": rf" ?{ECHO} ?",
    "item": rf"\s{{0,3}}{ITEM}",
    "slash": rf"(?<=[{STOPS}]{_CLOSERS}) ?/ | / (?!\p{{Ll}})",
    "paragraph": r"\n\n",
    "line": rf"(?<=[{STOPS}:：]{_CLOSERS})\n",
    "break": r"\n(?!\p{Ll})",
    "dash": r" (?:[-–=]+>?|\|) | ?[—→⇒➡]+ ?",
    "doubtful": rf"\n|(?<={_ABBREVIATION}) |(?<=\S[{STOPS}]{_CLOSERS}) (?=\p{{Ll}})",
    "sentence": rf"(?<=[{STOPS}]{_CLOSERS})(?: |(?=[(（]))|(?<=[。！？][”」』）]?)(?=[\w“「【※])"
    r"|(?<=\p{Ll}{2}[.!?])(?=[\p{Lu}\p{Lo}])",
    "colon": rf"(?<=:{_CLOSERS}) |(?<=：\*{{0,2}}|\p{{Lo}}:)(?!\*) ?",
    "bracket": rf" ?(?={_BRACKETED}[^\w\n]{{0,4}}$)|(?<=^{_BRACKETED}) ?",
}
BLOCK_CUTS = ("echo", "item", "slash", "paragraph")  # No translation goes on across these, unless its source does.
WITHIN_A_LINE = ("sentence", "doubtful", "bracket")  # A label holds across these.
_ANY_CUT = "|".join(f"(?<{kind}>{pattern})" for kind, pattern in CUTS.items())
CUT = regex.compile(f"{_ANY_CUT}|{_ENCLOSED}(*SKIP)(*FAIL)", regex.MULTILINE)  # never within an enclosure
ENCLOSED = regex.compile(_ENCLOSED)
ENDS_IN_COLON = regex.compile(rf"[:：]{_CLOSERS}$")
ORNAMENT = regex.compile(r"^[\s|\p{So}\ufe0f\u200d]+|(?<![\d\s|\p{So}])[\s|\p{So}\ufe0f\u200d]++$")

_THOUGHT = r"[\w:]{0,20}(?:think|thought|reason|analysis|reflect|scratch)\w*"
OPENS_REASONING = regex.compile(rf"[<◁\[][|｜]?(?!end){_THOUGHT}", regex.IGNORECASE)
CLOSES_REASONING = regex.compile(rf"[<◁\[][|｜]?(?:/|end){_THOUGHT}", regex.IGNORECASE)
TAG = regex.compile(
    r"<[|｜][^<>\n]{1,40}[|｜]>|<(?!unk>)(?:/|(?=(?<name>\w+)))\p{L}[\w:.-]*+(?: [^<>\n=]+=[^<>\n]+)? ?/?>"
    r"|◁/?\w+▷|\[/?(?!UNK)[A-Z][A-Z_]{2,}\]"
)
CHANNEL = regex.compile(
    r"<\|channel\|>(?:analysis|commentary).*?(?:<\|end\|>|$)|<\|(?:start|channel|start_header_id)\|>\w+", regex.DOTALL
)
STYLE = re.compile(r"</?(?:b|i|u|em|strong|mark)>")
JSON_START = re.compile(r"\{\s*\"|\[\s*[\"{]")
FENCE = re.compile(r"```(?:\w*$)?", re.MULTILINE)
HEADING = re.compile(r"^(?:#+ (.{1,40}?)|\*\*([^*\n.。]{1,25}?)\*\*):?\n+(?=.)", re.MULTILINE)
LINE_MARKER = re.compile(r"^(?:(?:#+|>|[-–*•※]|\d{1,2}[.)](?=.*\n)|(?<=\n)\d{1,2}[.)]) )+", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Part(Passage):
    """`before` and `after` are the kinds of its cuts, and `gap` is the text of the cut before it.

    `label` is what introduces it: the words before a colon, a heading, a tag or a JSON key.
    """

    gap: str
    before: str
    after: str
    label: str

    @cached_property
    def is_label(self) -> bool:
        return bool(ENDS_IN_COLON.search(self.text))

    @cached_property
    def quotations(self) -> list[list["Part"]]:
        """The parts of each text in quotation marks, brackets or emphasis."""
        inner = (parts_of(unwrapped(match[1].strip()), self.label) for match in ENCLOSED.finditer(self.text))
        return list(filter(None, inner))


@dataclass(frozen=True, eq=False)
class Source(Passage):
    """All that the choice among an answer's parts may know of its line."""

    prompt: str
    one_language: bool

    @cached_property
    def marks(self) -> Counter[str]:
        """How many cuts and enclosures of each kind it has, and so its translation may have."""
        cuts = Counter(part.after for part in parts_of(self.text)[:-1])
        return cuts + Counter(enclosed=len(ENCLOSED.findall(self.text)))

    @property
    def length(self) -> int:
        """In parts."""
        return 1 + self.marks.total() - self.marks["enclosed"]

    @cached_property
    def echo(self) -> str:
        """What shows that an answer quotes it. One short word may well be a word of its own translation."""
        bare = self.text.strip(f" {STOPS}{QUOTATION_MARKS}").lower()
        return bare if (" " in bare or not bare.isascii()) and len(bare) > 3 and not self.one_language else ""

    def is_plain(self, answer: str) -> bool:
        """Whether the answer is one part as it stands."""
        return answer == self.text or bool(PLAIN.fullmatch(answer) and not (self.echo and self.echo in answer.lower()))

    def parts_in(self, answer: str) -> list[Part]:
        text = _without_json(_without_tags(answer.replace("\r\n", "\n"), self.text))
        if len(self.prompt.strip()) > len(self.text) + 2:
            text = text.replace(self.prompt.strip(), "\n\n")
        text = _evenly_spaced(FENCE.sub("\n\n", self._without_echoes(text)))
        text = HEADING.sub(lambda heading: f"\n\n{(heading[1] or heading[2]).rstrip(':')}:\n", text)
        if not LINE_MARKER.match(self.text):
            text = LINE_MARKER.sub(lambda marker: "\n\n" if marker[0][-2] in "#>※" else ITEM, text)
        return parts_of(_evenly_spaced(text))

    def _without_echoes(self, text: str) -> str:
        if not self.echo or self.echo not in text.lower():
            return text
        opening, closing = rf"((?:[{QUOTATION_MARKS}(（] ?){{0,3}})", rf" ?[{STOPS}]*(?: ?[{QUOTATION_MARKS})）])*"

        def replacement(echo: re.Match[str]) -> str:
            before, after = text[max(0, echo.start() - 3) : echo.start()], text[echo.end() : echo.end() + 3]
            goes_on = before.rstrip(" ,，")[-1:].isalnum() or (echo[1] and after.lstrip(" ,，")[:1].isalnum())
            return ECHO if goes_on else "\n\n"

        return re.sub(opening + re.escape(self.echo) + closing, replacement, text, flags=re.IGNORECASE)

    def tidied(self, text: str) -> str:
        """On one line, and without emoji, emphasis or outer quotation marks unless the source has them too."""
        text = " ".join(text.replace(ECHO, " ").split())
        if not ORNAMENT.search(self.text):
            text = ORNAMENT.sub("", text)
        if "**" not in self.text:
            text = text.replace("**", "").strip()
        return unwrapped(text) if unwrapped(self.text) == self.text else text


def parts_of(text: str, label: str = "") -> list[Part]:
    parts: list[Part] = []
    start, gap, before = 0, "", ""
    for end, next_start, kind in [*((*cut.span(), cut.lastgroup) for cut in CUT.finditer(text)), (len(text), 0, "")]:
        part = Part(text[start:end], gap, before, kind, label)
        if part.words:
            parts.append(part)
            label = part.text[-LONGEST_LABEL:] if part.is_label else label if kind in WITHIN_A_LINE else ""
        if part.words or (before not in BLOCK_CUTS and next_start > end):
            gap, before = text[end:next_start], kind
        start = next_start
    return parts


def unwrapped(text: str) -> str:
    """Without the quotation marks, brackets or emphasis around the whole."""
    while (enclosure := ENCLOSED.match(text)) and (stop := text[enclosure.end() :]) in ("", ".", "。"):
        inner = enclosure[1].strip()
        text = inner + stop if inner[-1:].isalnum() else inner
    is_never_closed = text[:1] in QUOTATION_MARKS and text[:1] not in "'’" and not ENCLOSED.search(text)
    return text[1:].lstrip() if is_never_closed else text


def _evenly_spaced(text: str) -> str:
    lines = (re.sub(r"[ \t]+", " ", line).strip(" ") for line in text.split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")


def is_too_long(answer: str) -> bool:
    return len(answer) > LONGEST_ANSWER and len(_without_tags(answer, "")) > LONGEST_ANSWER


def is_only_reasoning(answer: str) -> bool:
    has_reasoning = OPENS_REASONING.search(answer) or CLOSES_REASONING.search(answer) or CHANNEL.search(answer)
    return bool(has_reasoning) and not _without_tags(answer, "").strip()


def _without_tags(answer: str, source: str) -> str:
    """A tag becomes a label. Reasoning goes, and may lack its opening tag, which many templates write, or its end."""
    text = CHANNEL.sub("\n\n", STYLE.sub("", answer))
    kept: list[str] = []
    start, is_reasoning = 0, False
    for tag in TAG.finditer(text):
        if tag[0] in source:
            continue
        if not is_reasoning:
            kept.append(text[start : tag.start()])
        start = tag.end()
        if CLOSES_REASONING.match(tag[0]):
            kept, is_reasoning = [*kept, "\n\n"] if is_reasoning else [], False
        elif OPENS_REASONING.match(tag[0]):
            is_reasoning = True
        elif not is_reasoning:
            kept.append(f"\n\n{tag['name']}:\n" if tag["name"] else "\n\n")
    return "".join(kept if is_reasoning else [*kept, text[start:]])


def _without_json(text: str) -> str:
    """A key becomes a label. In broken JSON, the strings are still found as quotations."""
    kept, start = [], 0
    with suppress(ValueError, RecursionError):
        while opening := JSON_START.search(text, start):
            value, end = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
            kept += [text[start : opening.start()], *_labelled_strings(value, "")]
            start = end
    return "\n\n".join([*kept, text[start:]]).encode(errors="replace").decode()  # JSON can hold a lone surrogate.


def _labelled_strings(value: object, key: str) -> Iterator[str]:
    if isinstance(value, str):
        yield f"{key}:\n{value}"
    elif isinstance(value, dict):
        for name, member in value.items():
            yield from _labelled_strings(member, f"{key} {name}")
    elif isinstance(value, list):
        for member in value:
            yield from _labelled_strings(member, key)
