"""A test set: its sentences and photos, what each line is shown in each draw, and what translations are judged by."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from PIL import Image

from mmtcheck.settings.languages import language_code
from mmtcheck.settings.sections import Settings
from mmtcheck.text.gender import Entry, Gender, gender_of, is_hedge, words_of
from mmtcheck.text.rivals import rival_of
from mmtcheck.text.tokens import has_part, has_word, tokens_of, unescaped
from mmtcheck.text.word_lists import gender_lexicon, hidden_words
from mmtcheck.vision.photos import photo_name
from mmtcheck.vision.regions import whole_photo

Item = TypeVar("Item")
ALTERNATIVES = "|"


@dataclass(frozen=True)
class Transform:
    """Makes a picture from a photo. One that needs no photo, such as the blank picture's, is given None."""

    name: str
    apply: Callable[..., Image.Image] = field(compare=False)


class Shown(NamedTuple):
    """What one line gets under a condition."""

    source: str
    photo: str | None
    transform: Transform | None = None

    @property
    def picture(self) -> str:
        """The name of the picture that the model sees. It is empty if there is none."""
        if not self.transform:
            return self.photo or ""
        return f"mmtcheck-{self.transform.name}" + (f"/{self.photo}" if self.photo else ".bmp")


@dataclass(frozen=True)
class TestFiles:
    """The files that a test set was `read` from, the places that hold its `photos`, and an index of their features.

    `checksums` are those that its photos had when it was read.
    """

    __test__ = False  # for pytest

    read: Sequence[Path] = ()
    photos: Sequence[Path] = ()
    features: Path | None = None
    checksums: Mapping[str, str] = field(default_factory=dict)


class SyntheticTask(NamedTuple):
    """What a reader must know of a made-up test set, and the prompt that tells a model its task."""

    description: str
    prompt: str


@dataclass(frozen=True)
class TestSet:
    """Each column has an item for every line, or none at all. The item may be empty.

    A rival is the translation that would be wrong, and a word is the one in the reference that the photo decides,
    or several with `|` between. A clear source states what the photo would otherwise decide. `groups` are the user's
    own columns, by name. With `counts_nouns`, gender accuracy counts nouns too. A sample has in `sampled_from` the
    number of lines in the whole set. `draws` are by their names, such as `right` or `wrong2`.
    """

    __test__ = False  # for pytest

    path: Path
    sources: Sequence[str]
    references: Sequence[str]
    images: Sequence[str] = ()
    further_references: Sequence[Sequence[str]] = ()
    rivals: Sequence[str] = ()
    words: Sequence[str] = ()
    clear_sources: Sequence[str] = ()
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    language: str = "en"
    counts_nouns: bool = False
    sampled_from: int | None = None
    synthetic: SyntheticTask | None = None
    files: TestFiles = field(default_factory=TestFiles)
    draws: Mapping[str, Sequence[Shown]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.references)

    @cached_property
    def photos(self) -> list[str]:
        """Each line's own, or its region of one. Where they are not named, each line is taken to have another."""
        return list(map(photo_name, self.images or map(str, range(len(self)))))

    @cached_property
    def whole_photos(self) -> list[str]:
        """Lines about regions of one photo are not independent, so statistics go by these."""
        return list(map(whole_photo, self.photos))

    @cached_property
    def partners(self) -> dict[int, int]:
        """Lines that share a source but not a photo, two by two, where the set is mostly made of such pairs."""
        waiting, partners = defaultdict[str, list[int]](list), {}
        for line, source in enumerate(self.sources):
            if waiting[source] and self.whole_photos[waiting[source][-1]] != self.whole_photos[line]:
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

    def lexicon(self, settings: Settings) -> dict[str, Entry]:
        """The words that tell the gender of its sentences."""
        return gender_lexicon(settings, self.language, self.counts_nouns)

    def genders(self, lexicon: Mapping[str, Entry]) -> list[Gender | None]:
        """The one that each reference states."""
        return [gender_of(words_of(text), lexicon) for text in self.references]

    def words_at(self, line: int) -> set[str]:
        """Any of them is right."""
        return {word.strip() for word in self.words[line].split(ALTERNATIVES)} - {""}

    def has_its_word(self, line: int, text: str) -> bool:
        """Where the reference itself joins the word to another, as Korean does its particles, a text may too."""
        words, reference = self.words_at(line), self.references[line]
        is_joined = not any(has_word(reference, word) for word in words)
        return any(
            has_part(text, word) if is_joined and has_part(reference, word) else has_word(text, word) for word in words
        )

    def showing(self, photos: Sequence[str | None]) -> list[Shown]:
        """Each line's own source, with these photos."""
        return list(map(Shown, self.sources or [""] * len(self), photos))

    def with_rivals(self, settings: Settings) -> Self:
        """An English set that has no rivals gets those that a change of gender gives."""
        rivals = self.rivals
        if not any(rivals) and language_code(self.language) == "en":
            lexicon = self.lexicon(settings)
            rivals = [rival_of(reference, lexicon) for reference in self.references]
        return replace(self, rivals=rivals if any(rivals) else ())

    def with_draws(self, names: Collection[str]) -> Self:
        """With only those of its draws."""
        return replace(self, draws={name: shown for name, shown in self.draws.items() if name in names})

    def take(self, lines: Sequence[int]) -> Self:
        """These lines, in this order."""

        def taken(column: Sequence[Item]) -> list[Item]:
            return [column[line] for line in lines] if column else []

        draws = {name: taken(shown) for name, shown in self.draws.items()}
        groups = {name: taken(values) for name, values in self.groups.items()}
        return replace(self._with_texts(taken), images=taken(self.images), groups=groups, draws=draws)

    def without_escapes(self) -> Self:
        return self._with_texts(lambda column: list(map(unescaped, column)))

    def _with_texts(self, changed: Callable[[Sequence[str]], list[str]]) -> Self:
        return replace(
            self,
            sources=changed(self.sources),
            references=changed(self.references),
            further_references=list(map(changed, self.further_references)),
            rivals=changed(self.rivals),
            words=changed(self.words),
            clear_sources=changed(self.clear_sources),
        )


@dataclass(frozen=True, eq=False)
class References:
    """`leaks` says of each sentence whether its source tells the gender."""

    test: TestSet
    lexicon: Mapping[str, Entry]
    hidden: Collection[str] = ()
    leaks: Sequence[bool] | None = None

    @classmethod
    def of(cls, test: TestSet, settings: Settings, leaks: Sequence[bool] | None = None) -> Self:
        return cls(test, test.lexicon(settings), hidden_words(settings.evaluation.hidden_words, settings.words), leaks)

    @cached_property
    def language(self) -> str:
        return language_code(self.test.language)

    @cached_property
    def files(self) -> list[Sequence[str]]:
        return [self.test.references, *self.test.further_references]

    def at(self, line: int) -> list[str]:
        return [texts[line] for texts in self.files]

    def gender(self, sentence: str) -> Gender | None:
        return gender_of(words_of(sentence), self.lexicon)

    @cached_property
    def genders(self) -> list[Gender | None]:
        return self.test.genders(self.lexicon)

    @cached_property
    def gender_counts(self) -> list[int]:
        return [self.genders.count(gender) for gender in Gender]

    @cached_property
    def rivals_swap_gender(self) -> bool:
        """Whether most rivals state the other gender than their reference."""
        pairs = zip(self.genders, self.test.rivals, strict=False)
        stated = [{gender, self.gender(rival)} for gender, rival in pairs if rival]
        return 2 * stated.count(set(Gender)) > len(stated)

    @property
    def has_own_rivals(self) -> bool:
        """Rivals that differ in something other than gender."""
        return any(self.test.rivals) and not self.rivals_swap_gender

    def is_hedge(self, sentence: str) -> bool:
        return is_hedge(sentence, self.lexicon)
