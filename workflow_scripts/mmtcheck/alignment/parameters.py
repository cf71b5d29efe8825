"""The numbers that the aligners leave open. The defaults come from the French and Chinese development pairs."""

from typing import Self

from mmtcheck.storage.records import Stored

RESTRICTIONS = ("untranslated", "anchor", "length", "distance")


class Parameters(Stored):
    format: int = 1
    # spa: the weight of each restriction
    untranslated: float = 0.0
    anchor: float = 2.0
    length: float = 1.0
    distance: float = 4.0
    # word: a link needs this chance. comb: SPA's answer needs this score.
    link_threshold: float = 0.3
    comb_threshold: float = 2.0
    # heuristic: two words correspond above this strength
    correspondence: float = 0.05
    # spa-links
    spa_weight: float = 1.0
    link_weight: float = 1.0
    span_share: float = 0.2
    word_threshold: float = 0.3

    def but(self, **changes: float) -> Self:
        return self.model_copy(update=changes)
