"""A test set, and the folder that holds it: its sentences, and a list of photos for each draw of each condition."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from mmtcheck.evaluation.conditions import RIGHT, Lines, image_lists
from mmtcheck.settings.languages import language_code
from mmtcheck.settings.sections import Settings
from mmtcheck.storage.files import read_parallel, write_bytes, write_lines
from mmtcheck.text.gender import Entry, Gender, gender_of, words_of
from mmtcheck.text.rivals import rival_of
from mmtcheck.text.tokens import tokens_of
from mmtcheck.text.word_lists import gender_lexicon
from mmtcheck.vision.decoding import BLANK_PHOTO, blank_photo
from mmtcheck.vision.photos import photo_name

NOUNS_FILE = "gender_words.txt"


def write_image_lists(folder: Path, images: Mapping[str, Sequence[str]]) -> None:
    for draw, names in images.items():
        write_lines(folder / f"images.{draw}.txt", names)
    if images:
        write_bytes(folder / BLANK_PHOTO, blank_photo())


@dataclass(frozen=True)
class TestSet:
    """`images` is by draw. A rival is the translation that would be wrong. What a set or a line lacks is empty.

    `words` has the word of each reference that the photo decides. With `counts_nouns`, the set tells genders apart by
    nouns, so gender accuracy counts those too, unless the settings say otherwise. A sample has in `sampled_from` the
    number of lines in the whole set.
    """

    __test__ = False  # for pytest

    folder: Path
    sources: list[str]
    references: list[str]
    images: dict[str, list[str]]
    further_references: Sequence[Sequence[str]] = ()
    rivals: Sequence[str] = ()
    words: Sequence[str] = ()
    counts_nouns: bool = False
    sampled_from: int | None = None

    @cached_property
    def photos(self) -> list[str]:
        """Without a list, each sentence is taken to have its own."""
        return list(map(photo_name, self.images.get(RIGHT.name) or map(str, range(len(self.references)))))

    @cached_property
    def partners(self) -> dict[int, int]:
        """Lines that share a source but not a photo, two by two, where the set is mostly made of such pairs."""
        waiting, partners = defaultdict[str, list[int]](list), {}
        for line, source in enumerate(self.sources):
            if waiting[source] and self.photos[waiting[source][-1]] != self.photos[line]:
                partners[line] = other = waiting[source].pop()
                partners[other] = line
            else:
                waiting[source].append(line)
        differing = sum(self.references[line] != self.references[other] for line, other in partners.items())
        return partners if differing > 0.75 * len(self.sources) else {}

    @cached_property
    def has_one_language(self) -> bool:
        """Whether the sources have most of the references' words."""
        pairs = [(tokens_of(a), tokens_of(b)) for a, b in zip(self.sources[:1000], self.references, strict=False)]
        return 2 * sum(len(source & wanted) for source, wanted in pairs) > sum(len(wanted) for _, wanted in pairs)

    def lexicon(self, settings: Settings, language: str) -> dict[str, Entry]:
        """The words that tell the gender of its sentences."""
        return gender_lexicon(settings, language, self.counts_nouns)

    def genders(self, lexicon: Mapping[str, Entry]) -> list[Gender | None]:
        """The one that each reference states."""
        return [gender_of(words_of(text), lexicon) for text in self.references]

    def with_draws(self, language: str, settings: Settings) -> Self:
        """With each condition's photos, and where it has no rivals, those that a change of gender gives."""
        lexicon = self.lexicon(settings, language)
        rivals = self.rivals
        if not any(rivals) and language_code(language) == "en":
            rivals = [rival_of(reference, lexicon) for reference in self.references]
        lines = Lines(self.photos, self.genders(lexicon), self.partners)
        images = image_lists(lines, settings.wrong_images) if self.images else {}
        return replace(self, images=images, rivals=rivals if any(rivals) else ())

    def take(self, lines: Sequence[int], draws: Collection[str] | None = None) -> Self:
        """These lines in this order, with the photos that they have in those draws, or else in all."""

        def taken(column: Sequence[str]) -> list[str]:
            return [column[line] for line in lines] if column else []

        return replace(
            self,
            sources=taken(self.sources),
            references=taken(self.references),
            images={draw: taken(names) for draw, names in self.images.items() if draws is None or draw in draws},
            further_references=[taken(column) for column in self.further_references],
            rivals=taken(self.rivals),
            words=taken(self.words),
        )

    def save(self) -> None:
        texts = {"source": self.sources, "reference": self.references, "rival": self.rivals, "word": self.words}
        for name, lines in (texts | {f"reference{n}": own for n, own in enumerate(self.further_references, 2)}).items():
            if lines:
                write_lines(self.folder / f"{name}.txt", lines)
        if self.counts_nouns:
            write_lines(self.folder / NOUNS_FILE, ["pronouns_and_nouns"])
        write_image_lists(self.folder, self.images)

    @classmethod
    def load(cls, folder: Path) -> Self:
        patterns = ("images.*", "reference[2-9]", "rival", "word")
        optional = [path for name in patterns for path in sorted(folder.glob(f"{name}.txt"))]
        sources, references, *rest = read_parallel([folder / "source.txt", folder / "reference.txt", *optional])
        texts = {path.stem: lines for path, lines in zip(optional, rest, strict=True)}
        images = {name.removeprefix("images."): lines for name, lines in texts.items() if name.startswith("images.")}
        images = dict(sorted(images.items(), key=lambda draw: draw[0] != RIGHT.name))
        further = [lines for name, lines in texts.items() if name.startswith("reference")]
        counts_nouns = (folder / NOUNS_FILE).exists()
        return cls(
            folder, sources, references, images, further, texts.get("rival", ()), texts.get("word", ()), counts_nouns
        )
