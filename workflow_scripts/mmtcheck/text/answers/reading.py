"""Reads one answer into the spans that could be its translation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from mmtcheck.text.answers.likeness import Grams, grams_of, words_in
from mmtcheck.text.answers.markup import blocks_of
from mmtcheck.text.answers.parts import ECHO, QUOTATION_MARKS, Part, Span, spans_of
from mmtcheck.text.answers.sentence import Sentence

# One sentence of words, commas and hyphens: most answers, which need no reading.
PLAIN = regex.compile(r"[\p{L}\p{N}](?:[\p{L}\p{M}\p{N},;，、]++|[ '’-](?=[\p{L}\p{N},]))*+ ?[.!?。！？।]?")
MORE_PARTS = 3  # than the sentence has
_OPENING = regex.compile(rf"(?r)(?:[{QUOTATION_MARKS}(（] ?)*$")
_CLOSING = regex.compile(rf" ?[.!?。！？]*(?: ?[{QUOTATION_MARKS})）])*")


@dataclass(frozen=True)
class Reading:
    """`text` is the answer without markup and echoes. A plain answer has no spans, as it is taken whole."""

    text: str
    spans: Sequence[Span] = ()

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words_in(self.text)

    @cached_property
    def grams(self) -> Grams:
        return grams_of(self.words)

    @cached_property
    def _parts(self) -> list[Part]:
        return [span.parts[0] for span in self.spans if len(span.parts) == 1 and not span.around]

    @property
    def layout(self) -> tuple[str, ...]:
        return tuple(part.after for part in self._parts) if self.spans else ()

    def place_of(self, span: Span) -> int:
        return self._parts.index(span.around or span.parts[0])

    def texts(self) -> list[str]:
        """All that might recur in other answers."""
        if not self.spans:
            return [self.text]
        on_one_line = [span.text for span in self.spans if "\n" not in span.text]
        return on_one_line + [part.frame for part in self._parts]


def read(answer: str, sentence: Sentence) -> Reading:
    answer = answer.strip()
    if answer in sentence.translations or (PLAIN.fullmatch(answer) and not _has_source(answer, sentence)):
        return Reading(answer)
    blocks = [_without_echoes(block, sentence) for block in blocks_of(answer, sentence.all_text)]
    most_parts = MORE_PARTS + sentence.marks.total() + 1
    spans = [span for block in blocks for span in spans_of(block, most_parts)]
    return Reading("\n".join(blocks), spans) if spans else Reading("")


def _bare_source(sentence: Sentence) -> str:
    return sentence.line.source.strip(f" .!?。！？{QUOTATION_MARKS}")


def _has_source(text: str, sentence: Sentence) -> bool:
    """A source of one short word may well be a word of its translation."""
    source = _bare_source(sentence)
    is_telling = " " in source or not source.isascii()
    return is_telling and len(source) > 3 and source.lower() in text.lower() and not sentence.may_be_copied


def _without_echoes(block: str, sentence: Sentence) -> str:
    prompt = sentence.line.prompt.strip()
    if len(prompt) > len(sentence.line.source) + 2:
        block = block.replace(prompt, "\n\n")
    if not _has_source(block, sentence):
        return block
    kept, *others = re.split(re.escape(_bare_source(sentence)), block, flags=re.IGNORECASE)
    for following in others:
        before = _OPENING.sub("", kept)
        closing = _CLOSING.match(following)
        after = following[closing.end() :]
        is_quoted = before != kept
        is_in_a_sentence = before.rstrip(" ,，")[-1:].isalnum() or (is_quoted and after.lstrip(" ,，")[:1].isalnum())
        kept = before + (ECHO if is_in_a_sentence else "\n\n") + after
    return kept
