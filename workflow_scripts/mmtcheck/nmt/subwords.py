"""Sentences to subword numbers and back: Moses tokens, then joint BPE."""

import heapq
import html
import io
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import accumulate, chain, pairwise

from subword_nmt.apply_bpe import BPE

from mmtcheck.corpora.rows import TRAIN, Row
from mmtcheck.errors import InputError
from mmtcheck.nmt.vocabulary import CodecSpec, Vocabulary
from mmtcheck.runtime.progress import progress
from mmtcheck.settings.sections import Text
from mmtcheck.text.tokens import Moses, spaced

SymbolPair = tuple[str, str]
END_OF_WORD = "</w>"
FEWEST_USES = 2
CODES_HEADER = "#version: 0.2"
MAX_WORD_CHARACTERS = 200


def learn_merges(words: Mapping[str, int], count: int) -> list[str]:
    """Byte-pair merges (Sennrich et al. 2016) from word frequencies: those of subword-nmt, but faster, from a heap.

    Of equally frequent pairs, the last in the alphabet goes first.
    """
    spellings, frequencies = [[*word[:-1], word[-1] + END_OF_WORD] for word in words], list(words.values())
    uses, found_in = Counter[SymbolPair](), defaultdict[SymbolPair, set[int]](set)
    for number, symbols in enumerate(spellings):
        for pair in pairwise(symbols):
            uses[pair] += frequencies[number]
            found_in[pair].add(number)

    @cache
    def reverse_order(symbol: str) -> tuple[int, ...]:
        return (*(-ord(character) for character in symbol), 1)

    def entry(pair: SymbolPair) -> tuple[int, tuple[int, ...], tuple[int, ...], SymbolPair]:
        return -uses[pair], reverse_order(pair[0]), reverse_order(pair[1]), pair

    heap, merges = sorted(entry(pair) for pair in uses if uses[pair] >= FEWEST_USES), list[str]()
    while heap and len(merges) < count:
        negated_uses, *_, best = heapq.heappop(heap)
        if -negated_uses != uses[best]:  # The entry is outdated. A newer one has the pair's current count.
            continue
        merges.append(" ".join(best))
        changes = defaultdict[SymbolPair, int](int)
        for number in found_in.pop(best):
            for pair in pairwise(spellings[number]):
                changes[pair] -= frequencies[number]
            spellings[number] = _joined(spellings[number], best)
            for pair in pairwise(spellings[number]):
                changes[pair] += frequencies[number]
                found_in[pair].add(number)
        for pair, change in changes.items():
            uses[pair] += change
            if change and uses[pair] >= FEWEST_USES:
                heapq.heappush(heap, entry(pair))
    return merges


def _joined(symbols: list[str], pair: SymbolPair) -> list[str]:
    joined: list[str] = []
    for symbol in symbols:
        if symbol == pair[1] and joined and joined[-1] == pair[0]:
            joined[-1] += symbol
        else:
            joined.append(symbol)
    return joined


def _tokenise(moses: Moses, sentence: str, max_tokens: int) -> list[str]:
    tokens = moses.tokenise(sentence)
    if len(tokens) > max_tokens:
        raise InputError(f"'{sentence[:60]}...' has {len(tokens):,} tokens; `text: max_tokens` is {max_tokens}.")
    if any(len(token) > MAX_WORD_CHARACTERS for token in tokens):
        raise InputError(f"'{sentence[:60]}...' has a word of over {MAX_WORD_CHARACTERS} characters.")
    return tokens


def _segmenter(merges: Sequence[str]) -> Callable[[list[str]], list[str]]:
    # subword-nmt needs at least one merge. The placeholder never applies, because Moses escapes < and >.
    bpe = BPE(io.StringIO("\n".join([CODES_HEADER, *(merges or ["< >"])])))
    pieces = cache(lambda word: bpe.segment_tokens([word]))
    return lambda words: [piece for word in words for piece in pieces(word)]


def prepare(rows: Sequence[Row], languages: tuple[str, str], settings: Text) -> tuple[list[Row], CodecSpec]:
    """The rows in subwords. BPE and the vocabulary come from the training split alone."""
    source_moses, target_moses = (Moses(language, settings.cased) for language in languages)
    pairs = []
    for row in progress(rows, "sentences tokenised", len(rows)):
        text = spaced(row.source) if settings.source_characters else row.source
        source = _tokenise(source_moses, text, settings.max_tokens)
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
        """The offset in `sentence` at which each subword of `encode_target` ends. EOS ends one past the sentence."""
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

    def tokens(self, ids: Iterable[int]) -> list[str]:
        """With the subwords of each joined."""
        pieces = " ".join(self.vocabulary.decode(ids)) + " "
        return pieces.replace("@@ ", "").split()

    def decode(self, ids: Iterable[int]) -> str:
        return self._target.detokenise(self.tokens(ids))
