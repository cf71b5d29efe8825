"""A training split with a chosen count and share of ambiguous sentences.

A sentence is ambiguous if its caption has a word that the source is taken to lack. The rest of the split is drawn
from all other sentences, and the ambiguous ones among those get the answer written at the end of their source.
"""

import random
import re
from collections.abc import Collection, Sequence
from fractions import Fraction

from mmtcheck.corpora.rows import TRAIN, VALID, Row
from mmtcheck.errors import InputError

SUBWORDS_OF_A_WORD = re.compile(r"(?:\S+@@ )*\S+")
VALIDATION_SENTENCES = 100  # They only draw the curve, and a small split has many epochs.


def answer_of(row: Row, hidden: Collection[str]) -> list[str]:
    """The hidden words of a caption in subwords."""
    return [word for word in SUBWORDS_OF_A_WORD.findall(row.caption) if word.replace("@@ ", "") in hidden]


def sample(
    rows: Sequence[Row], hidden: Collection[str], count: int | Fraction, share: int, least_share: int, seed: int
) -> tuple[list[Row], int]:
    """The rows, and the count. A fraction is of the most that the corpus has at the `least_share`, in percent.

    With one seed, the ambiguous sentences of a larger count include those of a smaller.
    """
    training = [row for row in rows if row.split == TRAIN]
    random.Random(seed).shuffle(training)
    ambiguous = [number for number, row in enumerate(training) if answer_of(row, hidden)]
    most = min(len(ambiguous), len(training) * least_share // 100)
    count = int(count * most) if isinstance(count, Fraction) else count
    if not 0 < count <= most:
        raise InputError(
            f"The training split has {len(training):,} sentences, {len(ambiguous):,} of them ambiguous. At a share of "
            f"{least_share}%, that allows a count of up to {most:,}, not {count:,}. See `ambiguity` in config.yaml."
        )
    chosen = set(ambiguous[:count])
    # From the far end, as the sentences that were passed over on the way to the chosen ones are all unambiguous.
    others = [row for number, row in enumerate(training) if number not in chosen][::-1]
    told = [
        row._replace(source=" ".join([row.source, *answer_of(row, hidden)]))
        for row in others[: count * 100 // share - count]
    ]
    validation = [row for row in rows if row.split == VALID][:VALIDATION_SENTENCES]
    return [training[number] for number in ambiguous[:count]] + told + validation, count
