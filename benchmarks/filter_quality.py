"""The gender filter's precision and recall on Conceptual Captions' validation set, by filter_labels.tsv.

Its lines are a random part of those past line 5,000 that have a pronoun. They are model-labelled, without sight of the
filter's decision, and no word list was tuned on them.

    python benchmarks/filter_quality.py data
"""

import sys
from collections import Counter
from pathlib import Path

from mmtcheck.corpora.captions import read_captions
from mmtcheck.corpora.gender_filter import GenderFilter
from mmtcheck.settings.studies import load_settings
from mmtcheck.storage.files import read_tsv
from mmtcheck.text.gender import words_of
from mmtcheck.text.word_lists import load_nouns, load_professions, load_pronouns

TUNED_ON = 5000

rows, pronouns = list(read_captions([Path(sys.argv[1], "cc3m/validation.tsv.gz")])), load_pronouns()
kept = set(GenderFilter(pronouns, load_nouns(), load_professions(), load_settings().filter).apply(rows, "ambiguous"))
population = Counter(row in kept for row in rows[TUNED_ON:] if pronouns.keys() & set(words_of(row.caption)))
labels: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
for cells in read_tsv(Path(__file__).with_name("filter_labels.tsv")):
    labels[rows[int(cells["line"]) - 1] in kept][cells["model_label"]] += 1
for is_kept, counts in labels.items():
    print(f"{'kept' if is_kept else 'dropped'}: {counts.total()} of {population[is_kept]}: {dict(counts)}")
for wanted in (["ambiguous"], ["ambiguous", "ambiguous_other_noun"]):
    share = {is_kept: sum(counts[label] for label in wanted) / counts.total() for is_kept, counts in labels.items()}
    recall = share[True] * population[True] / sum(share[is_kept] * count for is_kept, count in population.items())
    print(f"{' or '.join(wanted)}: precision {share[True]:.3f}, recall {recall:.3f}")
