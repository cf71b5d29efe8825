"""Cuts an answer where its punctuation allows, and lists the stretches that could be the translation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import regex

from mmtcheck.text.answers.likeness import Grams, grams_of, size_of, words_in

ECHO = "\ufffc"  # stands where a sentence of the answer quoted the source
ITEM = "\u2029"  # stands for the bullet or number of a list's item
QUOTATION_MARKS = "\"“”„«»「」『』‘’'`*"
_CLOSERS = rf"[{QUOTATION_MARKS}_)）\]]*"
_STOP = r"[.!?…।॥؟۔։።。！？။។]"
_STOP_WITHOUT_SPACE = r"[。！？][”」』）]*|\p{Ll}{2}[.!?]"
_ABBREVIATION = r"\b(?:\p{Lu}\p{Ll}?|\p{Ll}|\d+|Mrs|Prof)\."
_BRACKETED = r"[(（\[【][^()（）\[\]【】\n]*[)）\]】]"
# The first that matches names the cut. A doubtful one may well lie within a sentence, as after "Dr.".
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


@dataclass(frozen=True, eq=False)
class Part:
    """The text between two cuts. `before` and `after` name them, and are empty at the edge of a block."""

    text: str
    start: int
    end: int
    before: str
    after: str

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words_in(self.text)

    @cached_property
    def grams(self) -> Grams:
        return grams_of(self.words)

    @cached_property
    def frame(self) -> str:
        """Without what it quotes."""
        return ENCLOSED.sub("", self.text)


@dataclass(frozen=True)
class Span:
    """Parts in a row. `around` is the part within which they are quoted or bracketed, if they are."""

    text: str
    parts: tuple[Part, ...]
    around: Part | None = None

    @cached_property
    def words(self) -> tuple[str, ...]:
        return sum((part.words for part in self.parts), ())

    @cached_property
    def grams(self) -> Grams:
        return frozenset().union(*(part.grams for part in self.parts))

    @cached_property
    def size(self) -> int:
        return size_of(self.words)

    @property
    def cuts(self) -> list[str]:
        """Those that set it apart from the rest of the answer."""
        edges = [self.parts[0].before, self.parts[-1].after, "enclosed" if self.around else ""]
        return [kind for kind in edges if kind]

    @property
    def joints(self) -> list[str]:
        """The cuts that it runs across."""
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
    """In the order in which they start."""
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
