"""What was found in a corpus, as discovery.json has it, and the lines that show and test it."""

from collections.abc import Iterable
from typing import NamedTuple

from pydantic import Field

from mmtcheck.settings.provenance import Provenance
from mmtcheck.storage.files import fingerprint
from mmtcheck.storage.records import Record, Stored

SUMMARY_FILE, CHOICES_FILE, TEST_FOLDER = "discovery.json", "choices.tsv", "test"
STRONG_BITS = 0.05
FEWEST_SENTENCES, FEWEST_PHOTOS = 500, 100
DRAWN, HELD_OUT_PERCENT = "drawn", 15  # the split that is made for a corpus without one


class Found(Record):
    """`count` is of its uses in the lines that it was found in, and `counts` are each translation's."""

    source: str
    translations: list[str]
    bits: float
    count: int
    p_value: float
    counts: list[int]
    open_bits: float
    test_lines: int = 0

    @property
    def is_strong(self) -> bool:
        return self.bits >= STRONG_BITS


def list_id(finds: Iterable[Found]) -> str:
    """It begins with a letter, so that no spreadsheet takes it for a number."""
    return "L" + fingerprint(sorted(found.source for found in finds))[:6]


class Summary(Stored):
    """`choices` are those that the photo decides, and `left_open` the largest where it does not help.

    `list_id` stands for all that were found, before any was `struck`.
    """

    format: int = 1
    sentences: int
    sentences_decided: int = 0
    choices: list[Found] = Field(default_factory=list)
    sentences_choosing: int
    photos: int
    too_small: bool = False
    too_long: int = 0
    choices_tested: int = 0
    struck: list[str] = Field(default_factory=list)
    left_open: list[Found] = Field(default_factory=list)
    list_id: str = ""
    test_split: str
    test_lines: int = 0
    features: str | None = None
    provenance: Provenance = Provenance()


class Example(NamedTuple):
    """One use of a choice. The slices say where the choice stands in each sentence."""

    source: str
    reference: str
    photo: str
    in_source: slice
    in_reference: slice


class NaturalLine(NamedTuple):
    """`word` has each form of the right translation, and `choice` is the source's word or phrase.

    `frequency` says whether that translation is the choice's "commonest", or a "rarer" one.
    """

    source: str
    reference: str
    image: str
    word: str
    rival: str
    choice: str
    frequency: str


class Discovery(NamedTuple):
    """`examples` are by choice and translation."""

    summary: Summary
    examples: list[list[list[Example]]]
    test: list[NaturalLine]
