"""The two kinds of line in a test set, such as those about men and those about women, in any language.

A wrong photo can mislead only if the set has both kinds.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from mmtcheck.testsets.test_set import References
from mmtcheck.text.gender import Gender
from mmtcheck.text.tokens import TOKEN, tokens_of

FEWEST_RECURRING = 10  # lines

# A piece of a word, and whether it stands in the reference or in the rival.
Mark = tuple[str, bool]


class Kinds(NamedTuple):
    """`of_line` has 0 or 1, or None for neither. `names` say what each kind of line has, as in "female reference"."""

    of_line: Sequence[int | None]
    names: Sequence[str]


def by_gender(genders: Sequence[Gender | None]) -> Kinds:
    kinds = [list(Gender).index(gender) if gender else None for gender in genders]
    return Kinds(kinds, [f"{gender} reference" for gender in Gender])


def by_word(words: Sequence[str]) -> Kinds | None:
    """If one word decides most lines: those, and the others."""
    counts = Counter(filter(None, map(str.casefold, words)))
    commonest = max(counts, key=counts.__getitem__, default="")
    if 2 * counts[commonest] <= counts.total():
        return None
    kinds = [int(word.casefold() != commonest) if word else None for word in words]
    return Kinds(kinds, [f"reference with '{commonest}'", f"reference without '{commonest}'"])


def by_rival(references: Sequence[str], rivals: Sequence[str]) -> Kinds | None:
    """If most rivals differ from their references in recurring ways: the lines that do so the usual way round, as
    with "er" for the rival's "sie", and the others.
    """
    marks = list(map(_marks, references, rivals))
    counts = Counter(mark for of_line in marks for mark in of_line)
    uses = Counter(piece for piece, _ in counts.elements())

    def kind(of_line: list[Mark]) -> int | None:
        # Two lines that swap the same words must go by the same piece.
        piece, side = max(of_line, key=lambda mark: (uses[mark[0]], mark), default=("", False))
        same, reverse = counts[piece, side], counts[piece, not side]
        return int((same, side) < (reverse, not side)) if same + reverse >= FEWEST_RECURRING else None

    kinds = list(map(kind, marks))
    if 2 * (len(kinds) - kinds.count(None)) <= sum(map(bool, rivals)):
        return None
    return Kinds(kinds, ["reference in the usual wording", "reference that is worded like the rivals"])


def contradiction(references: References) -> Callable[[int, str], bool]:
    """Whether a photo contradicts a line: it is described like the rival, with another word, or as the other gender."""
    test, genders, tokens = references.test, references.genders, cache(tokens_of)
    described = defaultdict[str, list[int]](list)
    for line, photo in enumerate(test.photos):
        described[photo].append(line)

    def contradicts(line: int, photo: str) -> bool:
        others = described[photo]
        if test.rivals and not references.rivals_swap_gender:
            ours, theirs = tokens(test.references[line]), tokens(test.rivals[line])
            said = set().union(*(tokens(test.references[other]) for other in others))
            return not said.isdisjoint(theirs - ours) and said.isdisjoint(ours - theirs)
        if test.words and not references.gender(test.words[line]):
            words = set().union(*map(test.words_at, others))
            return bool(words and test.words[line]) and words.isdisjoint(test.words_at(line))
        return bool(genders[line]) and {genders[other] for other in others} - {None} == set(Gender) - {genders[line]}

    return contradicts


def _marks(reference: str, rival: str) -> list[Mark]:
    """Where two words begin alike, only their endings count, so that "Lehrerin" and "Malerin" have one mark."""
    ours, theirs = (Counter(TOKEN.findall(text.casefold())) for text in (reference, rival or reference))
    marks = []
    for pair in zip(ours - theirs, theirs - ours, strict=False):
        stem = sum(takewhile(bool, map(str.__eq__, *pair)))
        marks += [(word[stem:], side) for word, side in zip(pair, (True, False), strict=True) if word[stem:]]
    return list(dict.fromkeys(marks))
