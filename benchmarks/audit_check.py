"""The audit where the truth is known: Turkish keeps the gender of nouns only, and German of pronouns too.

python benchmarks/audit_check.py data
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from mmtcheck.alignment.audit import audit
from mmtcheck.alignment.leaks import Audit
from mmtcheck.settings.studies import load_settings
from mmtcheck.storage.files import read_lines, read_parallel
from mmtcheck.text.gender import words_of
from mmtcheck.text.word_lists import load_nouns, load_pronouns


def shares(found: Audit, english: Sequence[str], sources: Sequence[str]) -> dict[str, tuple[int, float]]:
    """For each kind of English sentence, how many there are and the percentage that leak."""
    nouns, pronouns = load_nouns().keys(), load_pronouns().keys()
    kinds = {
        "only he or she": lambda words: words & pronouns and not words & nouns,
        "man or woman": lambda words: words & {"man", "woman"},
        "any gendered word": lambda words: words & (nouns | pronouns),
    }
    sentences = [(set(words_of(line)), found.leaks(source)) for line, source in zip(english, sources, strict=True)]
    leaks = {name: [leaked for words, leaked in sentences if holds(words)] for name, holds in kinds.items()}
    return {name: (len(leaked), 100 * sum(leaked) / len(leaked)) for name, leaked in leaks.items()}


if __name__ == "__main__":
    data = Path(sys.argv[1])
    turkish = zip(*(line.split("\t")[:2] for line in read_lines(data / "tatoeba_en_tr/pairs.tsv.gz")), strict=True)
    german = read_parallel([data / f"multi30k/data/task1/raw/train.{side}.gz" for side in ("en", "de")])
    for name, (english, sources) in {"Tatoeba, Turkish": turkish, "Multi30k, German": german}.items():
        found = audit(english, sources, load_nouns() | load_pronouns(), load_settings().audit)
        print(f"\n{name}: {found.sentences:,} pairs, {len(found.words)} leaking words: {', '.join(found.words)}")
        rows = [[kind, *share] for kind, share in shares(found, english, sources).items()]
        print(tabulate(rows, ["English has", "sentences", "% that leak"], floatfmt=".1f"))
