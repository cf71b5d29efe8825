"""Which jobs a study has, and where their files lie."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mmtcheck.config import Corpus, ParallelSplit, Settings
from mmtcheck.errors import InputError
from mmtcheck.rows import TEST, TRAIN, VALID
from mmtcheck.studies import matches

CACHE = "results/cache"
MAIN = "main"
NEUTRAL_ENGLISH = "en"


@dataclass(frozen=True)
class Run:
    corpus: str
    system: str
    seed: int


class Plan:
    """A corpus is made in parts. `main` is what training reads. Each test set of a parallel corpus is a
    part of its own, so that adding one trains nothing again."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = f"results/{settings.study}"
        self.features_folder = f"{CACHE}/features"
        names = settings.corpora or list(settings.corpus_definitions)
        self.corpora: dict[str, Corpus] = {name: settings.corpus_definitions[name] for name in names}
        if not self.corpora:
            raise InputError(
                f"The study '{settings.study}' has no `corpus_definitions`. See docs/own-data.md."
            )
        if settings.study == "cache":
            raise InputError(f"A study cannot be called 'cache', as {CACHE} is taken. Rename its file.")
        self._test_sets = {name: self._find_test_sets(name) for name in self.corpora}
        everything = [test_set for sets in self._test_sets.values() for test_set in sets]
        if twice := [name for name in everything if everything.count(name) > 1]:
            raise InputError(f"Two corpora have a test set called '{twice[0]}'. Rename one.")

    def _find_test_sets(self, corpus: str) -> dict[str, str]:
        if (splits := self.corpora[corpus].parallel) is None:
            return {corpus: MAIN}
        return {
            corpus if name == TEST else name: name
            for name, split in splits.items()
            if name not in (TRAIN, VALID) and (not split.optional or Path(split.target).exists())
        }

    def test_sets(self, corpus: str, system: str | None = None) -> dict[str, str]:
        """Each test set's name, with the part that holds it. For a system, those that it can translate."""
        needs_photos = system is not None and self.reads_images(system)
        sets = self._test_sets[corpus].items()
        return {name: part for name, part in sets if not needs_photos or self.has_photos(corpus, part)}

    def parts(self, corpus: str) -> list[str]:
        return list(dict.fromkeys([MAIN, *self.test_sets(corpus).values()]))

    def splits(self, corpus: str, part: str) -> dict[str, ParallelSplit]:
        given = self.corpora[corpus].parallel or {}
        return {name: given[name] for name in ([TRAIN, VALID] if part == MAIN else [part]) if name in given}

    def reads_images(self, system: str) -> bool:
        return self.settings.system_definitions[system].fusion != "none"

    def photos(self, corpus: str, part: str) -> list[str]:
        """Patterns for the folders and archives that hold a part's photos."""
        definition = self.corpora[corpus]
        if definition.synthetic:
            return [self.data(corpus, "pictures.tar")]
        given = [split.photos or definition.photos for split in self.splits(corpus, part).values()]
        return [pattern for pattern in dict.fromkeys(given or [definition.photos]) if pattern]

    def photos_are_optional(self, corpus: str, part: str) -> bool:
        optional_split = any(split.optional for split in self.splits(corpus, part).values())
        return self.corpora[corpus].photos_optional or optional_split

    def has_photos(self, corpus: str, part: str) -> bool:
        """False only where photos may be absent, and are."""
        patterns = self.photos(corpus, part)
        return not self.photos_are_optional(corpus, part) or (bool(patterns) and all(map(matches, patterns)))

    def systems(self, corpus: str) -> list[str]:
        return [
            system
            for system in self.settings.systems
            if self.test_sets(corpus, system)
            and (not self.reads_images(system) or self.has_photos(corpus, MAIN))
        ]

    def runs(self, corpus: str) -> Iterator[Run]:
        return (Run(corpus, system, seed) for system in self.systems(corpus) for seed in self.settings.seeds)

    def translator(self, corpus: str) -> str | None:
        """None if the corpus brings its own source side."""
        definition = self.corpora[corpus]
        if definition.brings_source:
            return None
        return definition.translator or self.settings.backtranslation.translator

    def languages(self, corpus: str) -> tuple[str, str]:
        definition = self.corpora[corpus]
        neutralised = self.translator(corpus) == "neutralise"
        source = NEUTRAL_ENGLISH if neutralised else self.settings.backtranslation.language
        return (source if neutralised else definition.source_language or source), definition.target_language

    def describe(self, corpus: str) -> str:
        """What a reader of the corpus's numbers has to know about it."""
        definition, (source, target) = self.corpora[corpus], self.languages(corpus)
        translator = self.translator(corpus)
        if translator == "neutralise":
            task = "Neutralised English to English"
        else:
            task = f"From {source} to {target}" + (
                f", back-translated with {translator}" if translator else ""
            )
        remarks = [task]
        if definition.synthetic:
            remarks.append(f"Synthetic data, in which only the {definition.synthetic.cue} tells the gender")
        return ". ".join(remarks)

    def data(self, corpus: str, name: str) -> str:
        return f"{self.folder}/{corpus}/data/{name}"

    def captions_table(self, corpus: str, part: str) -> str:
        return self.data(corpus, f"{part}.captions.tsv")

    def pairs_table(self, corpus: str, part: str) -> str:
        return (
            self.data(corpus, f"{part}.pairs.tsv")
            if self.translator(corpus)
            else self.captions_table(corpus, part)
        )

    def test_folder(self, corpus: str, test_set: str) -> str:
        return f"{self.folder}/{corpus}/test/{test_set}"

    def feature_index(self, corpus: str, part: str) -> str:
        # In the cache, so that it goes when the features that it points to are deleted.
        return f"{self.features_folder}/{self.settings.study}.{corpus}.{part}.json"

    def run_folder(self, corpus: str, system: str, seed: int | str) -> str:
        return f"{self.folder}/{corpus}/{system}/seed{seed}"

    def log(self, job: str) -> str:
        return f"{self.folder}/logs/{job}.log"

    def usage(self, job: str) -> str:
        """Snakemake's record of a job's time and memory."""
        return f"{self.folder}/logs/{job}.usage.tsv"
