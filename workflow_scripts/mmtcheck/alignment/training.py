"""Learning a dictionary by EM: Model 1, then the HMM.

Both directions learn together, and count a link only as far as they agree on it (Liang, Taskar and Klein 2006).
That keeps a rare word from claiming all the words around it. The strict rounds multiply the two posteriors. Model 1,
which is too uncertain for that, and the last round, whose weak entries SPA needs, take their geometric mean.
"""

from itertools import starmap
from typing import NamedTuple

import numpy as np

from mmtcheck.alignment.bitext import Bitext, EncodedText, pair_key
from mmtcheck.alignment.dictionary import Dictionary, Direction, PairTable, slots_of
from mmtcheck.alignment.hmm import first_jumps, hmm, model1
from mmtcheck.errors import InputError
from mmtcheck.runtime.compiled import compiled
from mmtcheck.runtime.progress import log

MODEL1_ROUNDS, HMM_ROUNDS = 2, 3
EARLY_PAIRS = 100_000  # All rounds but the last two see only so many. That is enough to settle the common words.
MAX_TRAINING_WORDS = 100  # The HMM's cost is cubic, and longer pairs are seldom true translations.
SMOOTHING = 1e-7
PRIOR = 1.0


class Sentences(NamedTuple):
    ids: np.ndarray
    starts: np.ndarray


class ExpectedCounts(NamedTuple):
    """Of one direction in one round: how often each word had no link, and each jump was taken."""

    unlinked: np.ndarray
    jumps: np.ndarray


def train_dictionary(bitext: Bitext) -> Dictionary:
    usable = np.flatnonzero(bitext.within(MAX_TRAINING_WORDS))
    if not len(usable):
        raise InputError(f"No sentence pair has 1 to {MAX_TRAINING_WORDS} words on both sides to learn from.")
    log.info(f"Learning a dictionary from {len(usable):,} of {len(bitext):,} pairs.")
    source, target = (Sentences(text.ids, text.starts) for text in (bitext.source, bitext.target))
    table = PairTable.with_room(_count_partners(bitext, usable))
    forward, backward = (_uniform(table, text) for text in (bitext.target, bitext.source))
    for done in range(MODEL1_ROUNDS + HMM_ROUNDS):
        links = np.zeros(len(table.targets))
        counts = [ExpectedCounts(np.zeros(len(way.unlinked)), np.zeros(len(way.jumps))) for way in (forward, backward)]
        by_hmm, left = done >= MODEL1_ROUNDS, MODEL1_ROUNDS + HMM_ROUNDS - done
        pairs = usable if left <= 2 else usable[:: -(-len(usable) // EARLY_PAIRS)]
        _expect(source, target, pairs, table, forward, backward, by_hmm, by_hmm and left > 1, links, *counts)
        forward = _maximise(forward, links, table.sources(), counts[0])
        backward = _maximise(backward, links, table.targets, counts[1])
        log.info(f"Dictionary: round {done + 1} of {MODEL1_ROUNDS + HMM_ROUNDS}.")
    seen = np.unique(np.fromiter(starmap(pair_key, bitext), np.uint64))
    return Dictionary(bitext.source.words, bitext.target.words, table, forward, backward, seen).pruned()


def _uniform(table: PairTable, text: EncodedText) -> Direction:
    chance = 1 / len(text.words)
    return Direction(
        np.full(len(table.targets), chance, np.float32), np.full(len(text.words) + 1, chance, np.float32), first_jumps()
    )


def _count_partners(bitext: Bitext, usable: np.ndarray) -> np.ndarray:
    """How many different target words each source word occurs with."""
    source, target = bitext.source, bitext.target
    pair_of = np.repeat(np.arange(len(bitext), dtype=np.int32), np.diff(source.starts))
    used = np.isin(pair_of, usable)
    order = np.argsort(source.ids[used], kind="stable")
    partners, last_met = np.zeros(len(source.words), np.int64), np.full(len(target.words), -1)
    _meet(source.ids[used][order], pair_of[used][order], Sentences(target.ids, target.starts), partners, last_met)
    return partners


@compiled()
def _meet(words: np.ndarray, pairs: np.ndarray, target: Sentences, partners: np.ndarray, last_met: np.ndarray) -> None:
    for n in range(len(words)):
        for partner in target.ids[target.starts[pairs[n]] : target.starts[pairs[n] + 1]]:
            partners[words[n]] += last_met[partner] != words[n]
            last_met[partner] = words[n]


@compiled()
def posteriors(
    slots: np.ndarray, words: np.ndarray, direction: Direction, by_hmm: bool, jumps: np.ndarray
) -> np.ndarray:
    """[word, origin]: the probability of each link, in one direction."""
    emissions, unlinked = np.empty(slots.shape, np.float32), np.empty(len(words), np.float32)
    for j in range(slots.shape[0]):
        unlinked[j] = direction.unlinked[words[j]] + SMOOTHING
        for i in range(slots.shape[1]):
            emissions[j, i] = direction.translation[slots[j, i]] + SMOOTHING
    return hmm(emissions, unlinked, direction.jumps, jumps) if by_hmm else model1(emissions, unlinked)


@compiled()
def _expect(
    sources: Sentences,
    targets: Sentences,
    pairs: np.ndarray,
    table: PairTable,
    forward: Direction,
    backward: Direction,
    by_hmm: bool,
    strict: bool,
    links: np.ndarray,
    forward_counts: ExpectedCounts,
    backward_counts: ExpectedCounts,
) -> None:
    for pair in pairs:
        source = sources.ids[sources.starts[pair] : sources.starts[pair + 1]]
        target = targets.ids[targets.starts[pair] : targets.starts[pair + 1]]
        slots = slots_of(table, source, target, True)
        there = posteriors(slots.T.copy(), target, forward, by_hmm, forward_counts.jumps)
        back = posteriors(slots, source, backward, by_hmm, backward_counts.jumps)
        for i in range(len(source)):
            backward_counts.unlinked[source[i]] += max(1 - back[i].sum(), 0)
            for j in range(len(target)):
                both = np.float64(there[j, i]) * back[i, j]
                links[slots[i, j]] += both if strict else np.sqrt(both)
        for j in range(len(target)):
            forward_counts.unlinked[target[j]] += max(1 - there[j].sum(), 0)


def _maximise(direction: Direction, links: np.ndarray, origins: np.ndarray, counts: ExpectedCounts) -> Direction:
    totals = np.bincount(origins + 1, links) + PRIOR
    np.divide(links, totals[origins + 1], out=direction.translation, casting="same_kind")
    unlinked = (counts.unlinked / (counts.unlinked.sum() + PRIOR)).astype(np.float32)
    return Direction(direction.translation, unlinked, counts.jumps + 1 if counts.jumps.any() else direction.jumps)
