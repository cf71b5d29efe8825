"""What hiding did to a corpus, and what its source side still gives away."""

from mmtcheck.storage.records import Record, Stored


class Hint(Record):
    """A source word that `count` sentences have. A `share` of them hide what it `tells`, against `usual` of all."""

    tells: str
    count: int
    share: float
    usual: float


class Hidden(Stored):
    """`masked` counts the texts that a mask replaced. Of the `sentences` with a hidden word, `missed` got no mask."""

    format: int = 1
    sentences: int
    missed: int
    masked: dict[str, int]
    hints: dict[str, Hint]
