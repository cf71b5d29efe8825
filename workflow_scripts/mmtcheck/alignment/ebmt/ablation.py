"""What the decoder adds to every aligner's pieces, switched off, so that the aligner alone chooses."""

from collections.abc import Callable, Iterable

from mmtcheck.alignment.ebmt.pieces import Piece
from mmtcheck.alignment.ebmt.translator import CHOICES, Lattice

Starting = list[Piece]


def _without_dictionary(pieces: Starting) -> Starting:
    """No fragment is weighed by the dictionary's probabilities."""
    return [
        own._replace(features=own.features._replace(forward=0, backward=0)) if own.examples else own for own in pieces
    ]


def _one_example(pieces: Starting) -> Starting:
    """Nor by the examples' agreement: each fragment has the translation of the first example that gave one."""
    first: dict[int, Piece] = {}
    for own in sorted((own for own in _without_dictionary(pieces) if own.examples), key=lambda own: own.examples[0]):
        first.setdefault(len(own.source), own._replace(features=own.features._replace(agreement=0)))
    return [own for own in pieces if not own.examples] + list(first.values())


ABLATIONS: dict[str, Callable[[Starting], Starting]] = {
    "without dictionary": _without_dictionary,
    "one example": _one_example,
}
# A fragment that costs nothing by the dictionary may need a price in its place.
WIDER_CHOICES = CHOICES | {"from_examples": (-4, -3, -2, -1, 0, 1, 2), "words": (1, 1.5, *CHOICES["words"])}


def ablated(lattices: Iterable[Lattice], ablation: str) -> list[Lattice]:
    return [list(map(ABLATIONS[ablation], lattice)) for lattice in lattices]
