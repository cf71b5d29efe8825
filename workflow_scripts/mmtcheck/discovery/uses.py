"""Each use of a source word or phrase in a corpus, with the target words that translate it there.

A phrase is a run of source words that are usually linked to the same target word, such as "ice cream" to "Eis", or
the characters of a Chinese word. A word's translation comes from the HMM's links, and a phrase's from SPA.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.dictionary import Dictionary, Direction, PairTable, slots_of
from mmtcheck.alignment.methods import Parameters
from mmtcheck.alignment.spa import Weights, best_spans, pair_evidence
from mmtcheck.alignment.training import Sentences, posteriors
from mmtcheck.runtime.compiled import compiled
from mmtcheck.runtime.progress import progress

FEWEST_USES = 20
LONGEST_PHRASE = 6
PHRASE_SHARE = 0.4  # of a run's occurrences, in which it must be linked as one
LINES_AT_ONCE = 5000
UNLINKED = -1


class Spans(NamedTuple):
    """Runs of words, by their places in the ids of a whole text. `ends` are exclusive."""

    starts: np.ndarray
    ends: np.ndarray

    def take(self, chosen: np.ndarray) -> "Spans":
        return Spans(self.starts[chosen], self.ends[chosen])

    def keys(self, ids: np.ndarray) -> np.ndarray:
        """A hash of each run's words."""
        keys, lengths = np.zeros(len(self.starts), np.uint64), self.ends - self.starts
        for offset in range(lengths.max(initial=0)):
            longer = lengths > offset
            words = ids[self.starts[longer] + offset].astype(np.uint64)
            keys[longer] = keys[longer] * np.uint64(0x9E3779B97F4A7C15) + words + np.uint64(1)
        return keys


class Uses(NamedTuple):
    """Of one word or phrase, in the corpus's order."""

    lines: np.ndarray
    source: Spans
    target: Spans

    def take(self, chosen: np.ndarray) -> "Uses":
        return Uses(self.lines[chosen], self.source.take(chosen), self.target.take(chosen))


class _Aligner(NamedTuple):
    table: PairTable
    forward: Direction
    backward: Direction
    sources: Sentences
    targets: Sentences


def find_uses(bitext: Bitext, dictionary: Dictionary, choosing: int) -> Iterator[Uses]:
    """Those of each word or phrase that is common in the first `choosing` lines, which the dictionary learned from."""
    sources, targets = (
        Sentences(np.where(text.ids < len(known), text.ids, -1).astype(np.int32), text.starts)
        for text, known in [(bitext.source, dictionary.source_words), (bitext.target, dictionary.target_words)]
    )
    aligner = _Aligner(dictionary.table, dictionary.forward, dictionary.backward, sources, targets)
    parameters = Parameters()
    linked = Spans(*np.full((2, len(sources.ids)), UNLINKED))
    batches = np.array_split(np.arange(len(bitext)), -(-len(bitext) // LINES_AT_ONCE))
    for lines in progress(batches, "batches aligned", len(batches)):
        _link(aligner, lines, parameters.link_threshold, linked)

    line_of = np.repeat(np.arange(len(bitext)), np.diff(sources.starts))
    source = _segments(_phrase_lengths(bitext.source.ids, line_of, linked, choosing))
    uses = Uses(line_of[source.starts], source, linked.take(source.starts))
    _align_phrases(aligner, uses, linked, parameters.restrictions)
    uses = uses.take(uses.target.starts != UNLINKED)

    keys = uses.source.keys(bitext.source.ids)
    order = np.argsort(keys, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        if len(group) >= FEWEST_USES and uses.lines[group[FEWEST_USES - 1]] < choosing:
            yield uses.take(group)


@compiled()
def _words_of(text: Sentences, line: int) -> np.ndarray:
    return text.ids[text.starts[line] : text.starts[line + 1]]


@compiled()
def _translations(direction: Direction, slots: np.ndarray) -> np.ndarray:
    return direction.translation[slots.ravel()].reshape(slots.shape)


@compiled()
def _link(aligner: _Aligner, lines: np.ndarray, threshold: float, linked: Spans) -> None:
    """Gives each source word its likeliest target word, and the linked words next to that."""
    jumps = np.zeros(len(aligner.forward.jumps))
    for line in lines:
        source, target = _words_of(aligner.sources, line), _words_of(aligner.targets, line)
        if not len(source) or not len(target):
            continue
        slots = slots_of(aligner.table, source, target, False)
        there = posteriors(slots.T.copy(), target, aligner.forward, True, jumps)
        back = posteriors(slots, source, aligner.backward, True, jumps)
        for i in range(len(source)):
            best = 0
            for j in range(len(target)):
                back[i, j] = (there[j, i] + back[i, j]) / 2
                best = j if back[i, j] > back[i, best] else best
            if back[i, best] > threshold:
                first, end = best, best + 1
                while first > 0 and back[i, first - 1] > threshold:
                    first -= 1
                while end < len(target) and back[i, end] > threshold:
                    end += 1
                place, offset = aligner.sources.starts[line] + i, aligner.targets.starts[line]
                linked.starts[place], linked.ends[place] = offset + first, offset + end


def _phrase_lengths(ids: np.ndarray, line_of: np.ndarray, linked: Spans, choosing: int) -> np.ndarray:
    """For each source word, the length of the longest phrase that begins with it, or 1."""
    shares_a_link = np.minimum(linked.ends[:-1], linked.ends[1:]) > np.maximum(linked.starts[:-1], linked.starts[1:])
    edges = np.flatnonzero(np.r_[True, ~shares_a_link, True])
    runs = Spans(edges[:-1], edges[1:]).take(line_of[edges[:-1]] < choosing)
    lengths = np.ones(len(ids), np.int64)
    for length in range(2, LONGEST_PHRASE + 1):
        keys, as_one = np.unique(runs.take(runs.ends - runs.starts == length).keys(ids), return_counts=True)
        keys, as_one = keys[as_one >= FEWEST_USES], as_one[as_one >= FEWEST_USES]
        if not len(keys):
            continue
        starts = np.flatnonzero(line_of[: 1 - length] == line_of[length - 1 :])
        everywhere = Spans(starts, starts + length).keys(ids)
        number = keys.searchsorted(everywhere).clip(max=len(keys) - 1)
        starts, number = starts[keys[number] == everywhere], number[keys[number] == everywhere]
        is_phrase = as_one >= PHRASE_SHARE * np.bincount(number[line_of[starts] < choosing], minlength=len(keys))
        lengths[starts[is_phrase[number]]] = length
    return lengths


def _segments(lengths: np.ndarray) -> Spans:
    """Cuts the text into phrases and other words. Of two phrases that overlap, the first is taken."""
    begins, free = np.ones(len(lengths), bool), 0
    for start in np.flatnonzero(lengths > 1).tolist():
        if start >= free:
            free = start + int(lengths[start])
            begins[start + 1 : free] = False
    starts = np.flatnonzero(begins)
    return Spans(starts, starts + lengths[starts])


@compiled()
def _align_phrases(aligner: _Aligner, uses: Uses, linked: Spans, weights: Weights) -> None:
    """Gives each phrase SPA's span, without the words at its edges that no word of the phrase is linked to."""
    for n in range(len(uses.lines)):
        line, start, end = uses.lines[n], uses.source.starts[n], uses.source.ends[n]
        source, target = _words_of(aligner.sources, line), _words_of(aligner.targets, line)
        if end - start == 1 or not len(target):
            continue
        slots = slots_of(aligner.table, source, target, False)
        evidence = pair_evidence(_translations(aligner.forward, slots), _translations(aligner.backward, slots))
        fragment = np.empty((1, 2), np.int64)
        fragment[0, 0], fragment[0, 1] = start - aligner.sources.starts[line], end - 1 - aligner.sources.starts[line]
        span = best_spans(evidence, fragment, weights, 1)[0][0, 0]
        first, last = UNLINKED, UNLINKED
        for place in range(aligner.targets.starts[line] + span[0], aligner.targets.starts[line] + span[1] + 1):
            for word in range(start, end):
                if linked.starts[word] <= place < linked.ends[word]:
                    first, last = place if first == UNLINKED else first, place
        uses.target.starts[n], uses.target.ends[n] = first, last + 1
