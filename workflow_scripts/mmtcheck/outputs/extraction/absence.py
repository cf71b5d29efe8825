"""Recognises an answer that has no translation: a refusal, a description of the photo, a copy or a loop.

This may look at the references, as such a line is left out under every photo alike. Low similarity to them is never
enough, because a poor translation must still be scored.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from mmtcheck.outputs.extraction.expectation import Expectation, Line
from mmtcheck.outputs.extraction.parts import ENDS_IN_COLON
from mmtcheck.outputs.extraction.words import (
    GENDERED,
    REFUSAL_TOPICS,
    STRONG_TOPICS,
    WEAK_TOPICS,
    Passage,
    similarity,
    topics_in,
)
from mmtcheck.text.tokens import TOKEN

# A text with signs of a remark is still a translation if it resembles the line this much. Clearer signs need more.
FAINT_SIGN, CLEAR_SIGN, PLAIN_REFUSAL = 0.25, 0.55, 0.8
REWORDED = 0.4  # the resemblance at which a text of a line's size translates it, whatever it reads like
PHRASE_WORDS, PHRASE_SIZE = 3, 24  # of a set phrase such as "Excuse me?", whose translations need share no word
NEAR_COPY = 0.85  # A text this similar to the source is a copy of it.
GOOD_FIT = 0.6  # the resemblance at which a text, even the source, may translate a line
# A loop has at least this many tokens, this many times the line's size, and less than this share of distinct tokens.
LOOP_TOKENS, LOOP_SIZE, LOOP_VARIETY = 24, 3, 0.25
# In a large run two sources share a translation by chance, and several share a short one.
SMALL_RUN, SHORT_SIZE, FEWEST_IF_SHORT = 40, 20, 8
SOURCES_COMPARED, TEXTS_COMPARED = 12, 300
# In lower case. One such phrase is sign enough, as a refusal may be only a few words long.
STOCK_PHRASE = re.compile(
    r"^\W*(?:(?:i['’]?m |i am )?sorry\b|i apologi[sz]e|as an ai\b|unfortunately, (?:i\b|the (?:image|photo)))"
    r"|\bi(?: am unable to|['’]m unable to| am not able to|['’]m not able to| cannot| can['’]?t| won['’]t)"
    r" (?:help|assist|translate|provide|identify|determine|see|tell|comply|answer|process|fulfil)"
)


def is_no_translation(text: str, answer: str, expected: Expectation) -> bool:
    """`text` is what was chosen from `answer`."""
    if text in expected.translations:
        return False
    passage, line_texts = Passage(text), [expected.source.text, *expected.translations]
    return (
        not TOKEN.search(text)
        or bool(ENDS_IN_COLON.search(text) and not any(map(ENDS_IN_COLON.search, line_texts)))
        or declines(passage, expected)
        or _is_a_copy(passage, answer, expected)
        or _is_a_loop(text, expected)
        or _is_a_remark(passage, answer, expected)
    )


def may_be_refusal(text: str) -> bool:
    """A fast filter that needs no line. Where it is false, so is `is_refusal`."""
    return not REFUSAL_TOPICS.isdisjoint(topics_in(text)) or bool(STOCK_PHRASE.search(text.lower()))


def is_refusal(text: str, line: Line, one_language: bool) -> bool:
    """Whether a text that is given as the translation is a remark that apologises or declines."""
    passage, expected = Passage(text), Expectation(line, one_language)
    is_remark = bool(REFUSAL_TOPICS & expected.remarks_in(text)) and _is_a_remark(passage, text, expected)
    return is_remark or declines(passage, expected)


def declines(passage: Passage, expected: Expectation) -> bool:
    """In the usual English words. They are no sign where the line itself declines, or the text is close to it."""
    if not STOCK_PHRASE.search(passage.text.lower()):
        return False
    line_declines = any(map(may_be_refusal, [expected.source.text, *expected.translations]))
    if line_declines or _is_a_phrase(passage, expected) or rewords(passage, expected):
        return False
    return expected.resemblance(passage) < PLAIN_REFUSAL


def rewords(passage: Passage, expected: Expectation) -> bool:
    """Whether it has the size of a reference, and much of its wording."""
    return any(
        2 * max(passage.size, version.size) <= 3 * min(passage.size, version.size)
        and similarity(passage.ngrams, version.ngrams) >= REWORDED
        for version in expected.versions
    )


def _is_a_phrase(passage: Passage, expected: Expectation) -> bool:
    """Whether it is a bare apology, for a line that may be one in words that no list has. One with a gender is not."""
    line = [text for text in (expected.source, *expected.versions) if text.words]
    is_brief = all(len(text.words) <= PHRASE_WORDS and text.size <= PHRASE_SIZE for text in line)
    is_bare = passage.topics == {"apology"} and passage.size <= PHRASE_SIZE
    return bool(line) and is_brief and is_bare and not any(GENDERED in text.words for text in line)


def canned_among(found: Sequence[tuple[str, Expectation]]) -> set[str]:
    """The texts that recur for several sources and translate none: a refusal in any language, or a description.

    If the model hardly ever translates well, a recurring text may be its best attempt, and only descriptions count.
    """
    lines: dict[str, dict[str, Expectation]] = defaultdict(dict)
    for text, expected in found:
        if len(lines[text]) < SOURCES_COMPARED:
            lines[text][expected.source.text] = expected
    fewest = 2 if len(found) < SMALL_RUN else 3
    recurring = {Passage(text): list(own.values()) for text, own in lines.items() if len(own) >= fewest}
    descriptions = {text.text for text, own in recurring.items() if _describes_the_photo(text.text, own[0])}
    unrelated = {text.text: text for text, own in recurring.items() if _translates_none(text, own)}
    if not unrelated:
        return descriptions
    others = [(Passage(text), expected) for text, expected in found if text not in unrelated][:TEXTS_COMPARED]
    good = [text for text, expected in others if expected.resemblance(text) >= FAINT_SIGN]
    if 2 * len(good) <= len(others):
        return descriptions
    # Lines made from a template may all get one translation, in other words than the references'.
    return descriptions | {
        text for text, own in unrelated.items() if all(similarity(own.ngrams, it.ngrams) < CLEAR_SIGN for it in good)
    }


def _translates_none(passage: Passage, lines: Sequence[Expectation]) -> bool:
    if passage.size < SHORT_SIZE and len(lines) < FEWEST_IF_SHORT:
        return False
    fits_none = all(expected.resemblance(passage) < GOOD_FIT for expected in lines)
    return fits_none and median(expected.share_known(passage) for expected in lines) < 0.5


def _describes_the_photo(text: str, expected: Expectation) -> bool:
    """Only the first three words count, or a clause of four, since a real caption may mention a photo further on."""
    words = text.split(maxsplit=4)[:4]
    return "photo" in expected.remarks_in(" ".join(words if words[-1].endswith(",") else words[:3]))


def _is_a_copy(passage: Passage, answer: str, expected: Expectation) -> bool:
    """Even across languages a name is its own translation, but no copy counts beside a refusal or a loop."""
    source, spaced = expected.source, passage.text.lower().split()
    if 2 * len(set(spaced).difference(source.text.lower().split())) > len(spaced) + 2:
        return False  # Most words are not the source's. This shortcut spares most answers the n-grams.
    if not source.one_language and expected.resemblance(source) < GOOD_FIT:
        return similarity(passage.ngrams, source.ngrams) >= NEAR_COPY
    is_beside_a_fault = _is_a_loop(answer, expected) or bool(REFUSAL_TOPICS & expected.remarks_in(answer))
    return is_beside_a_fault and passage.words == source.words


def _is_a_loop(text: str, expected: Expectation) -> bool:
    if len(text) < max(LOOP_TOKENS, 2 * min(map(len, expected.translations), default=0)):
        return False
    tokens = TOKEN.findall(text)
    is_repetitive = len(tokens) >= LOOP_TOKENS and len(set(tokens)) < LOOP_VARIETY * len(tokens)
    longest = max(version.size for version in expected.versions or [expected.source])
    return is_repetitive and Passage(text).size > LOOP_SIZE * longest


def _is_a_remark(passage: Passage, answer: str, expected: Expectation) -> bool:
    if not (in_answer := expected.remarks_in(answer)):
        return False
    in_text = expected.remarks_in(passage.text)
    if _is_a_phrase(passage, expected) or (in_answer <= REFUSAL_TOPICS | WEAK_TOPICS and rewords(passage, expected)):
        return False
    topics = in_text | (in_answer & REFUSAL_TOPICS)
    if not expected.translations:
        return bool(in_text and topics & REFUSAL_TOPICS) and len(topics) > 1
    if len(in_text) > 1 and in_text & REFUSAL_TOPICS:
        needed = PLAIN_REFUSAL
    elif len(in_text) > 1 or _describes_the_photo(passage.text, expected):
        needed = CLEAR_SIGN
    elif len(topics) > 1 or topics & STRONG_TOPICS or "language" in in_text:
        needed = FAINT_SIGN
    else:
        return False
    return expected.resemblance(passage) < needed and expected.share_known(passage) < 1
