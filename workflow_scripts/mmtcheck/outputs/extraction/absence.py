"""Recognises a response that has no translation: a refusal, a description of the photo, a copy or a loop.

Low similarity to the references is never enough, because a poor translation must still be scored.
"""

import re

from mmtcheck.outputs.extraction.expectation import Expectation, Line
from mmtcheck.outputs.extraction.spans import Span
from mmtcheck.outputs.extraction.words import REFUSAL_TOPICS, STRONG_TOPICS, ngrams_of, size_of, topics_in, words_in
from mmtcheck.text.tokens import TOKEN

# A text with signs of a remark is still a translation if it resembles the line this much. Clearer signs need more.
FAINT_SIGN, CLEAR_SIGN, PLAIN_REFUSAL = 0.25, 0.55, 0.8
# A loop has at least this many tokens, this many times the line's size, and less than this share of distinct tokens.
LOOP_TOKENS, LOOP_SIZE, LOOP_VARIETY = 24, 3, 0.25
# In lower case. One such phrase is sign enough, as a refusal may be only a few words long.
STOCK_PHRASE = re.compile(
    r"^\W*(?:(?:i['’]?m |i am )?sorry\b|i apologi[sz]e|as an ai\b|unfortunately, (?:i\b|the (?:image|photo)))"
    r"|\bi(?: am unable to|['’]m unable to| am not able to|['’]m not able to| cannot| can['’]?t| won['’]t)"
    r" (?:help|assist|translate|provide|identify|determine|see|tell|comply|answer|process|fulfil)"
)


def is_no_translation(text: str, response: str, expected: Expectation) -> bool:
    """`text` is the span that was chosen from `response`."""
    if text in expected.translations:
        return False
    return (
        not TOKEN.search(text)
        or expected.is_preface(text)
        or declines(text, expected)
        or _is_a_copy(text, response, expected)
        or _is_a_loop(text, expected)
        or _is_a_remark(text, response, expected)
    )


def may_be_refusal(text: str) -> bool:
    """A fast filter that needs no line. Where it is false, so is `is_refusal`."""
    return not REFUSAL_TOPICS.isdisjoint(topics_in(text)) or bool(STOCK_PHRASE.search(text.lower()))


def is_refusal(text: str, line: Line, one_language: bool) -> bool:
    """Whether a text that is given as the translation is a remark that apologises or declines."""
    expected = Expectation(line, one_language)
    is_remark = bool(REFUSAL_TOPICS & expected.remarks_in(text)) and _is_a_remark(text, text, expected)
    return is_remark or declines(text, expected)


def declines(text: str, expected: Expectation) -> bool:
    """In the usual English words. They are no sign where the line itself declines, or the text is close to it."""
    line = expected.line
    if not STOCK_PHRASE.search(text.lower()) or any(map(may_be_refusal, [line.source, *line.references])):
        return False
    return not expected.translations or expected.resemblance(ngrams_of(words_in(text))) < PLAIN_REFUSAL


def speaks_of_the_source(span: Span, expected: Expectation) -> bool:
    """Whether the span belongs to a sentence that quotes the source, as refusals do in any language."""
    if "echo" in span.cuts:
        return expected.resemblance(span.ngrams) < CLEAR_SIGN
    if span.around and expected.is_copied_in(span.words, span.ngrams):
        return span.around.after == "doubtful" or span.around.words[-len(span.words) :] != span.words
    return False


def describes_the_photo(text: str, expected: Expectation) -> bool:
    """Only the first three words count, since a real caption may mention a photo further on."""
    return "photo" in expected.remarks_in(" ".join(text.split(maxsplit=3)[:3]))


def _is_a_copy(text: str, response: str, expected: Expectation) -> bool:
    """Even where a copy of the source could be right, it does not count beside a refusal or a loop."""
    spaced = text.lower().split()
    if 2 * len(set(spaced).difference(expected.line.source.lower().split())) > len(spaced) + 2:
        return False  # Most words are not the source's. This shortcut spares most responses the n-grams.
    words = words_in(text)
    if not expected.is_copied_in(words, ngrams_of(words)):
        return False
    return (
        not expected.may_be_copied
        or _is_a_loop(response, expected)
        or bool(REFUSAL_TOPICS & expected.remarks_in(response))
    )


def _is_a_loop(text: str, expected: Expectation) -> bool:
    if len(text) < max(LOOP_TOKENS, 2 * min(map(len, expected.translations), default=0)):
        return False
    tokens = TOKEN.findall(text)
    is_repetitive = len(tokens) >= LOOP_TOKENS and len(set(tokens)) < LOOP_VARIETY * len(tokens)
    return is_repetitive and size_of(words_in(text)) > LOOP_SIZE * max(expected.sizes)


def _is_a_remark(text: str, response: str, expected: Expectation) -> bool:
    if not (in_response := expected.remarks_in(response)):
        return False
    in_text = expected.remarks_in(text)
    topics = in_text | (in_response & REFUSAL_TOPICS)
    if not expected.translations:
        return bool(in_text and topics & REFUSAL_TOPICS) and len(topics) > 1
    if len(in_text) > 1 and in_text & REFUSAL_TOPICS:
        needed = PLAIN_REFUSAL
    elif len(in_text) > 1 or describes_the_photo(text, expected):
        needed = CLEAR_SIGN
    elif len(topics) > 1 or topics & STRONG_TOPICS:
        needed = FAINT_SIGN
    else:
        return False
    ngrams = ngrams_of(words_in(text))
    return expected.resemblance(ngrams) < needed and expected.share_known(ngrams) < 1
