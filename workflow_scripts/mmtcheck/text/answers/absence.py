"""Tells an answer that has no translation from a poor translation. A bad fit alone never does."""

from mmtcheck.text.answers.likeness import grams_of, size_of, words_in
from mmtcheck.text.answers.parts import Span
from mmtcheck.text.answers.remarks import REFUSING, TELLING
from mmtcheck.text.answers.sentence import Sentence
from mmtcheck.text.tokens import TOKEN

# The resemblance to the sentence below which a sign counts: the clearer the sign, the higher.
FAINT_SIGN, CLEAR_SIGN, PLAIN_REFUSAL = 0.25, 0.55, 0.8
LOOP_TOKENS, LOOP_SIZE, LOOP_VARIETY = 24, 3, 0.25


def is_no_translation(text: str, answer: str, sentence: Sentence) -> bool:
    """`text` is the likeliest part of `answer`."""
    if text in sentence.translations:
        return False
    return (
        not TOKEN.search(text)
        or sentence.is_preface(text)
        or _is_an_echo(text, answer, sentence)
        or _is_a_loop(text, sentence)
        or _is_a_remark(text, answer, sentence)
    )


def speaks_of_the_source(span: Span, sentence: Sentence) -> bool:
    """Whether the span is of a sentence that quotes the source, as refusals do in any language."""
    if "echo" in span.cuts:
        return sentence.resemblance(span.grams) < CLEAR_SIGN
    if span.around and sentence.is_copied_in(span.words, span.grams):
        return span.around.after == "doubtful" or span.around.words[-len(span.words) :] != span.words
    return False


def describes_the_photo(text: str, sentence: Sentence) -> bool:
    """A description names the photo at once, where a caption may speak of one anywhere."""
    return "photo" in sentence.remarks_in(" ".join(text.split(maxsplit=3)[:3]))


def _is_an_echo(text: str, answer: str, sentence: Sentence) -> bool:
    """Where a copy is a translation, it is none if a refusal or a loop comes with it."""
    spaced = text.lower().split()
    if 2 * len(set(spaced).difference(sentence.line.source.lower().split())) > len(spaced) + 2:
        return False  # A quick look, which spares most answers the rest.
    words = words_in(text)
    if not sentence.is_copied_in(words, grams_of(words)):
        return False
    return not sentence.may_be_copied or _is_a_loop(answer, sentence) or bool(REFUSING & sentence.remarks_in(answer))


def _is_a_loop(text: str, sentence: Sentence) -> bool:
    if len(text) < max(LOOP_TOKENS, 2 * min(map(len, sentence.translations), default=0)):
        return False
    tokens = TOKEN.findall(text)
    is_repetitive = len(tokens) >= LOOP_TOKENS and len(set(tokens)) < LOOP_VARIETY * len(tokens)
    return is_repetitive and size_of(words_in(text)) > LOOP_SIZE * max(sentence.sizes)


def _is_a_remark(text: str, answer: str, sentence: Sentence) -> bool:
    if not (in_answer := sentence.remarks_in(answer)):
        return False
    own = sentence.remarks_in(text)
    topics = own | (in_answer & REFUSING)
    if not sentence.translations:
        return bool(own and topics & REFUSING) and len(topics) > 1
    if len(own) > 1 and own & REFUSING:
        enough = PLAIN_REFUSAL
    elif len(own) > 1 or describes_the_photo(text, sentence):
        enough = CLEAR_SIGN
    elif len(topics) > 1 or topics & TELLING:
        enough = FAINT_SIGN
    else:
        return False
    grams = grams_of(words_in(text))
    return sentence.resemblance(grams) < enough and sentence.share_known(grams) < 1
