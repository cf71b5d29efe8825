"""Learn byte-pair merges (Sennrich et al. 2016): the same as subword-nmt's, in the same order, but from a heap."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache
from itertools import pairwise

Pair = tuple[str, str]
END_OF_WORD = "</w>"
FEWEST_USES = 2


def learn_merges(words: Mapping[str, int], count: int) -> list[str]:
    """From each word's frequency. Of equally frequent pairs, the last in the alphabet goes first."""
    spellings, frequencies = [[*word[:-1], word[-1] + END_OF_WORD] for word in words], list(words.values())
    uses, found_in = Counter[Pair](), defaultdict[Pair, set[int]](set)
    for number, symbols in enumerate(spellings):
        for pair in pairwise(symbols):
            uses[pair] += frequencies[number]
            found_in[pair].add(number)

    @cache
    def backwards(symbol: str) -> tuple[int, ...]:
        return (*(-ord(character) for character in symbol), 1)

    def entry(pair: Pair) -> tuple[int, tuple[int, ...], tuple[int, ...], Pair]:
        return -uses[pair], backwards(pair[0]), backwards(pair[1]), pair

    heap, merges = sorted(entry(pair) for pair in uses if uses[pair] >= FEWEST_USES), list[str]()
    while heap and len(merges) < count:
        noted, *_, best = heapq.heappop(heap)
        if -noted != uses[best]:  # A later entry has its present count.
            continue
        merges.append(" ".join(best))
        changes = defaultdict[Pair, int](int)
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


def _joined(symbols: list[str], pair: Pair) -> list[str]:
    joined: list[str] = []
    for symbol in symbols:
        if symbol == pair[1] and joined and joined[-1] == pair[0]:
            joined[-1] += symbol
        else:
            joined.append(symbol)
    return joined
