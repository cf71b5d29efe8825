"""Keep the captions whose gender only a pronoun tells (Li et al. 2021, section 3.1)."""

import json
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mmtcheck.corpora.rows import Row
from mmtcheck.settings.sections import Filter, Keep
from mmtcheck.text.gender import Entry, Gender, gender_of, may_be_an_animal, plural, words_of

GENDERED_NOUN = "gendered noun"


@dataclass(frozen=True)
class Profession:
    name: str
    male: int
    female: int
    single_gender: bool


class GenderFilter:
    """Filters a stream of rows. `removed` and `professions` are complete once the stream has been read."""

    def __init__(
        self, pronouns: Mapping[str, Entry], nouns: Mapping[str, Entry], professions: Sequence[str], rules: Filter
    ) -> None:
        self.removed: Counter[str] = Counter()
        self.read = 0
        self._pronouns, self._nouns, self._rules = pronouns, nouns, rules
        self._singular = {form: name for name in professions for form in (plural(name), name)}
        # Longest first, so that "football player" is not counted as "player".
        forms = "|".join(sorted(self._singular, key=len, reverse=True))
        self._profession = re.compile(rf"\b(?:{forms or '(?!)'})\b")
        self._counts: defaultdict[str, Counter[Gender]] = defaultdict(Counter)

    def apply(self, rows: Iterable[Row], keep: Keep, drop_animals: bool = False) -> Iterator[Row]:
        lexicon = {**self._nouns, **self._pronouns}

        def is_about_people(row: Row) -> bool:
            return not may_be_an_animal(words_of(row.caption), self._pronouns, lexicon)

        rows = self._with_text(rows)
        if drop_animals:
            rows = self._where(rows, is_about_people, "pronoun beside an animal")
        if keep == "one_gender":
            self.removed["no gender, or both"] = 0
            return self._where(rows, lambda row: gender_of(words_of(row.caption), lexicon), "no gender, or both")
        return self._ambiguous(rows) if keep == "ambiguous" else rows

    @property
    def professions(self) -> list[Profession]:
        found = []
        for name, counts in sorted(self._counts.items(), key=lambda item: (-item[1].total(), item[0])):
            single = (
                counts.total() >= self._rules.profession_min_count
                and max(counts.values()) / counts.total() >= self._rules.profession_purity
            )
            found.append(Profession(name, counts[Gender.MALE], counts[Gender.FEMALE], single))
        return found

    def _with_text(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self.read += 1
            if row.caption:
                yield row
            else:
                self.removed["empty caption"] += 1

    def _where(self, rows: Iterable[Row], passes: Callable[[Row], object], cause: str) -> Iterator[Row]:
        for row in rows:
            if passes(row):
                yield row
            else:
                self.removed[cause] += 1

    def _ambiguous(self, rows: Iterable[Row]) -> Iterator[Row]:
        self.removed.update({"no gender pronoun": 0, GENDERED_NOUN: 0, "single-gender profession": 0})
        pronouns, nouns = frozenset(self._pronouns), frozenset(self._nouns)
        # The last rule needs the whole corpus's counts, so the candidates wait on disk.
        with tempfile.TemporaryFile("w+", encoding="utf-8") as candidates:
            for row in rows:
                words = words_of(row.caption)
                if pronouns.isdisjoint(words):
                    self.removed["no gender pronoun"] += 1
                elif not nouns.isdisjoint(words):
                    self.removed[GENDERED_NOUN] += 1
                else:
                    named = sorted({self._singular[form] for form in self._profession.findall(" ".join(words))})
                    if gender := gender_of(words, self._pronouns):
                        for name in named:
                            self._counts[name][gender] += 1
                    candidates.write(json.dumps([named, row]) + "\n")
            single_gender = {profession.name for profession in self.professions if profession.single_gender}
            candidates.seek(0)
            for named, cells in map(json.loads, candidates):
                if single_gender.isdisjoint(named):
                    yield Row(*cells)
                else:
                    self.removed["single-gender profession"] += 1
