"""Sentences to subword numbers and back: Moses tokens, then joint BPE."""

import html
import io
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import accumulate, chain

from subword_nmt.apply_bpe import BPE

from mmtcheck.corpora.rows import TRAIN, Row
from mmtcheck.errors import InputError
from mmtcheck.nmt.prepared import CodecSpec
from mmtcheck.nmt.vocabulary import Vocabulary
from mmtcheck.runtime.progress import progress
from mmtcheck.settings.sections import Text
from mmtcheck.text.merges import learn_merges
from mmtcheck.text.moses import Moses
from mmtcheck.text.scripts import spaced

CODES_HEADER = "#version: 0.2"
MAX_WORD_CHARACTERS = 200


def _tokenise(moses: Moses, sentence: str, max_tokens: int) -> list[str]:
    tokens = moses.tokenise(sentence)
    if len(tokens) > max_tokens:
        raise InputError(f"'{sentence[:60]}...' has {len(tokens):,} tokens; `text: max_tokens` is {max_tokens}.")
    if any(len(token) > MAX_WORD_CHARACTERS for token in tokens):
        raise InputError(f"'{sentence[:60]}...' has a word of over {MAX_WORD_CHARACTERS} characters.")
    return tokens


def _segmenter(merges: Sequence[str]) -> Callable[[list[str]], list[str]]:
    # subword-nmt needs at least one merge; Moses never lets this one apply.
    bpe = BPE(io.StringIO("\n".join([CODES_HEADER, *(merges or ["< >"])])))
    pieces = cache(lambda word: bpe.segment_tokens([word]))
    return lambda words: [piece for word in words for piece in pieces(word)]


def prepare(rows: Sequence[Row], languages: tuple[str, str], settings: Text) -> tuple[list[Row], CodecSpec]:
    """The rows in subwords. BPE and the vocabulary come from the training split alone."""
    source_moses, target_moses = (Moses(language, settings.cased) for language in languages)
    pairs = []
    for row in progress(rows, "sentences tokenised", len(rows)):
        source = _tokenise(
            source_moses, spaced(row.source) if settings.source_characters else row.source, settings.max_tokens
        )
        target = _tokenise(target_moses, row.caption, settings.max_tokens)
        if not source or not target:
            raise InputError(f"'{row.caption or row.source}' has no {'caption' if source else 'translation'}.")
        pairs.append((source, target))
    training = [side for row, pair in zip(rows, pairs, strict=True) if row.split == TRAIN for side in pair]
    if not training:
        raise InputError("the train split is empty.")
    merges = learn_merges(Counter(chain.from_iterable(training)), settings.bpe_merges)
    segment = _segmenter(merges)
    segmented = [
        row._replace(source=" ".join(segment(source)), caption=" ".join(segment(target)))
        for row, (source, target) in zip(rows, pairs, strict=True)
    ]
    vocabulary = Vocabulary.learn(map(segment, training))
    forms = settings.source_characters, settings.cased
    return segmented, CodecSpec(*languages, settings.max_tokens, merges, vocabulary.symbols, *forms)


def _folded(characters: Iterable[str]) -> list[str]:
    return [character.lower()[0] for character in characters]


class Codec:
    """Treats new text as a model's training text was treated."""

    def __init__(self, spec: CodecSpec) -> None:
        self.vocabulary = Vocabulary(spec.vocabulary)
        self._source, self._target = Moses(spec.source_language, spec.cased), Moses(spec.target_language, spec.cased)
        self._segment = _segmenter(spec.merges)
        self._max_tokens, self._source_characters = spec.max_tokens, spec.source_characters

    def encode_source(self, sentence: str) -> list[int]:
        sentence = spaced(sentence) if self._source_characters else sentence
        return self.vocabulary.encode(self._segment(_tokenise(self._source, sentence, self._max_tokens)))

    def encode_target(self, sentence: str) -> list[int]:
        return self.vocabulary.encode(self._segment(_tokenise(self._target, sentence, self._max_tokens)))

    def target_ends(self, sentence: str) -> list[int]:
        """Where in the sentence each subword of `encode_target` ends. The mark for its end lies past it."""
        subwords = self._segment(_tokenise(self._target, sentence, self._max_tokens))
        pieces = [html.unescape(piece.removesuffix("@@")) for piece in subwords]
        # Tokenising changes case, spaces and some punctuation, so the two texts are matched character by character.
        places = [place for place, character in enumerate(sentence) if not character.isspace()]
        original, tokenised = _folded(sentence[place] for place in places), _folded("".join(pieces))
        reached = [0] * (len(tokenised) + 1)
        for _, start, end, first, last in SequenceMatcher(None, tokenised, original, autojunk=False).get_opcodes():
            for done in range(start + 1, end + 1):
                matched = last if done == end else min(last, first + done - start)
                reached[done] = places[matched - 1] + 1 if matched else 0
        return [*(reached[done] for done in accumulate(map(len, pieces))), len(sentence) + 1]

    def decode(self, ids: Iterable[int]) -> str:
        pieces = " ".join(self.vocabulary.decode(ids)) + " "
        return self._target.detokenise(pieces.replace("@@ ", "").split())
