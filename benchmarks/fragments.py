"""Fragments a second on one core, for SPA and for the methods beside it, from words to answers.

python benchmarks/fragments.py data
"""

import sys
import time
from pathlib import Path

from measure import machine
from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.methods import METHODS, Parameters
from mmtcheck.alignment.pair import pairs_of
from mmtcheck.alignment.training import train_dictionary

folder = Path(sys.argv[1], "alignment/fr-en")
test = Bitext.read(folder / "test.fr", folder / "test.en")
dictionary = train_dictionary(Bitext.read(folder / "train20k.fr.xz", folder / "train20k.en.xz") + test)
parameters, rates = Parameters(), {}
print(machine())
for name in ("word", "heuristic", "spa", "spa-links"):
    for _round in ("compiling", "timed"):
        start = time.perf_counter()
        pairs = [(pair, pair.fragments()) for pair in pairs_of(test, dictionary)]
        count = sum(len(METHODS[name](pair, fragments, parameters)) for pair, fragments in pairs if len(fragments))
        rates[name] = count / (time.perf_counter() - start)
    print(f"{name:<10} {rates[name]:>9,.0f} fragments/s, {rates[name] / rates['word']:.2f} of the HMM word aligner's")
