"""Where a corpus's text and photos come from, given what the user has at hand."""

from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from mmtcheck.corpora.parallel import listed_photos
from mmtcheck.corpora.rows import TEST, TRAIN, VALID
from mmtcheck.errors import InputError, some_of
from mmtcheck.migrations.records import refuse_unnamed_google
from mmtcheck.settings.sections import DOWNLOAD, PUBLISHED_FILES, ParallelSplit, Settings
from mmtcheck.settings.studies import expanded, matches
from mmtcheck.storage.files import plain_suffix, read_tsv
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.text.word_lists import word_file
from mmtcheck.workflow.receipts import CACHE, Receipts

MAIN, NATURAL = "main", "natural"
# The suffix of a file beside a table of splits. It is optional, so no rule declares it as an output.
REMOVED = ".removed.json"
DOWNLOADED = CACHE + "/downloads/photos/.{study}.{corpus}"
CorpusOrigin = Literal["synthetic", "parallel", "release", "manifest", "captions", "test_set"]


class CorpusFiles:
    """A corpus is made in parts. `main` is what training reads. Each test set of a parallel corpus is a
    part of its own, so that adding one trains nothing again."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.definition, self._settings = name, settings.corpus_definitions[name], settings
        self.folder = f"results/{settings.study}/{name}"

    def data(self, name: str) -> str:
        return f"{self.folder}/data/{name}"

    @cached_property
    def origin(self) -> CorpusOrigin:
        definition = self.definition
        if definition.test_set:
            return "test_set"
        if definition.synthetic or (definition.parallel and not definition.captions):
            return "synthetic" if definition.synthetic else "parallel"
        if definition.release and (matches(definition.release) or not (definition.manifest or definition.captions)):
            return "release"
        if definition.manifest and (matches(definition.manifest) or not definition.captions):
            return "manifest"
        return "captions"

    @property
    def trains(self) -> bool:
        return self.definition.trains

    @cached_property
    def given_test(self) -> TestSet | None:
        """A ready test set, if it is at hand."""
        definition = self.definition
        if not definition.test_set or not (path := Path(definition.test_set)).exists():
            return None
        stated = definition.target_language if "target_language" in definition.model_fields_set else None
        return read_test(
            path, self._settings, stated, definition.columns, by=definition.by, needs_photos=False, finds_copies=False
        )

    @property
    def is_filtered(self) -> bool:
        return self.origin in ("synthetic", "captions")

    @cached_property
    def in_shards(self) -> bool:
        return self.origin == "captions" and plain_suffix(Path(self.definition.captions or "")) == ".tar"

    @property
    def downloads(self) -> bool:
        from_urls = self.origin == "captions" and self.definition.photos == DOWNLOAD and not self.in_shards
        return from_urls or self.origin == "manifest"

    def public_file(self, path: str) -> str | None:
        """Where a file is fetched to, if it is absent and has a public address."""
        for name, public in self._settings.public_files.items():
            for file in public.sha256:
                if Path(path) == Path(public.folder, file) and not Path(path).exists():
                    return f"{CACHE}/public/{name}/{file}"
        return None

    @cached_property
    def _splits(self) -> dict[str, ParallelSplit]:
        given, found = self.definition.parallel or {}, {}
        # Someone who brought the training text may have no network, so nothing optional is fetched for them.
        fetching = bool(given and self.public_file(given.get(TRAIN, next(iter(given.values()))).target))
        for name, split in given.items():
            if not split.optional or Path(split.target).exists() or (fetching and self.public_file(split.target)):
                files = {role: path for role in ("source", "target", "images") if (path := getattr(split, role))}
                found[name] = split.model_copy(update={k: self.public_file(v) or v for k, v in files.items()})
        return found

    def splits(self, part: str) -> dict[str, ParallelSplit]:
        """A part's parallel files, under the name that the split has in the part's table."""
        if part != MAIN:
            return {TEST: self._splits[part]}
        return {name: split for name, split in self._splits.items() if name in (TRAIN, VALID)}

    @property
    def test_lists(self) -> list[str]:
        """The lists of photos of the line-aligned test sets that take the place of the captions' test split."""
        return [split.images for split in self._splits.values() if split.images]

    def held_out_lists(self, part: str) -> list[str]:
        """The held-out splits' lists of photos that overlap with the training split's.

        None with published features, which are matched by line number, so that no line may be removed.
        """
        train = self.splits(part).get(TRAIN)
        if not train or self.published(part):
            return []
        source = train.photos or self.definition.photos
        return [
            split.images
            for name, split in self._splits.items()
            if name != TRAIN and split.images and (split.photos or self.definition.photos) == source
            if not _photos_in(split.images).isdisjoint(_photos_in(train.images))
        ]

    @property
    def removals(self) -> str | None:
        """The file that counts the captions that were removed while the splits were made."""
        return self.captions_table(MAIN) + REMOVED if self.trains and self.origin != "release" else None

    @cached_property
    def test_sets(self) -> dict[str, str]:
        """Each test set's name, with the part that holds it. What `discover` finds is drawn from the first."""
        given = {self.name if name == TEST else name: name for name in self._splits if name not in (TRAIN, VALID)}
        given = given if self.definition.parallel else {self.name: MAIN}
        if self.natural in given:
            raise InputError(f"{self.name} has a test set '{self.natural}', as `discover` calls its own. Rename it.")
        return given | dict.fromkeys([self.natural] if self.natural else [], next(iter(given.values()), MAIN))

    @property
    def natural(self) -> str | None:
        """The name of the test set that `discover` makes."""
        if not self.definition.discover:
            return None
        definitions = self._settings.corpus_definitions.values()
        return NATURAL if sum(bool(other.discover) for other in definitions) == 1 else f"{NATURAL}_{self.name}"

    @property
    def discovery(self) -> str | None:
        return f"{self.folder}/discovery" if self.natural else None

    @property
    def kept_choices(self) -> str | None:
        return self.definition.discover if isinstance(self.definition.discover, str) else None

    @property
    def parts(self) -> list[str]:
        return list(dict.fromkeys([MAIN, *self.test_sets.values()] if self.trains else self.test_sets.values()))

    def photos(self, part: str) -> list[str]:
        """Patterns for the folders and archives that hold a part's photos."""
        if self.photos_are_made:
            return [f"{CACHE}/downloads" if self.downloads else self.data("photos.tar")]
        if self.in_shards and part == MAIN:
            return [str(self.definition.captions)]
        if self.given_test and not self.definition.photos:
            return list(map(str, self.given_test.files.photos))
        given = [split.photos or self.definition.photos for split in self.splits(part).values()]
        return [pattern for pattern in dict.fromkeys(given or [self.definition.photos]) if pattern]

    def photo_inputs(self, part: str) -> list[str]:
        """What a rule depends on. Downloads are named by their content, so a marker file stands in for them."""
        marks = [DOWNLOADED.format(study=self._settings.study, corpus=self.name)]
        return marks if self.downloads else [str(path) for path in expanded(self.photos(part))]

    @property
    def photos_are_made(self) -> bool:
        return self.downloads or self.origin in ("synthetic", "release")

    def photos_exist(self, part: str) -> bool:
        return self.photos_are_made or (bool(self.photos(part)) and all(map(matches, self.photos(part))))

    def published(self, part: str) -> dict[str, str]:
        """Each split's prefix of published feature files, if they stand in for absent photos."""
        prefixes = {name: split.features or "" for name, split in self.splits(part).items()}
        present = all(prefix and published_files(prefix) for prefix in prefixes.values())
        return prefixes if present and not self.photos_exist(part) else {}

    def photos_are_optional(self, part: str) -> bool:
        return self.definition.photos_optional or any(split.optional for split in self.splits(part).values())

    @cached_property
    def translator(self) -> str | None:
        """None if the corpus brings its own source side."""
        if self.origin == "release" or self.definition.brings_source:
            return None
        default = self._settings.backtranslation
        if not self.definition.translator and not default.is_named:
            tables = [self.data(f"{part}.pairs.tsv") for part in self.parts]
            receipts = Receipts(f"results/{self._settings.study}", reread_files=False)
            refuse_unnamed_google(self.name, tables, receipts, Path(CACHE, "translations", default.name))
        return self.definition.translator or default.translator

    @cached_property
    def manifest_has_sources(self) -> bool:
        """The manifest of a finished corpus includes the translations."""
        path = Path(self.definition.manifest or "")
        return self.origin == "manifest" and path.is_file() and any(cells.get("source") for cells in read_tsv(path))

    @property
    def languages(self) -> tuple[str, str]:
        source = self.definition.source_language or self._settings.backtranslation.language
        target = self.given_test.language if self.given_test else None
        return "en" if self.translator == "neutralise" else source, target or self.definition.target_language

    @property
    def tabled_parts(self) -> list[str]:
        """The parts that become tables of sentence pairs. A ready test set is read as it is."""
        return [] if self.origin == "test_set" else self.parts

    @property
    def first_tables(self) -> list[str]:
        """Those with the training and validation splits and the first test set, as the paper's Table 1 counts them."""
        return [self.pairs_table(part) for part in self.tabled_parts[:2]]

    @property
    def caption_files(self) -> list[Path]:
        return expanded([self.definition.captions or self.data("generated.tsv")])

    @property
    def links_table(self) -> str:
        return str(self.definition.manifest) if self.origin == "manifest" else self.data("kept.tsv")

    @property
    def hidden_word_file(self) -> str | None:
        return word_file(self.definition.hide)

    def test_source(self, test_set: str) -> str:
        if test_set == self.natural:
            return str(self.discovery)
        return self.definition.test_set or self.pairs_table(self.test_sets[test_set])

    def captions_table(self, part: str) -> str:
        return self.data(f"{part}.captions.tsv")

    def translated_table(self, part: str) -> str:
        return self.data(f"{part}.pairs.tsv") if self.translator else self.captions_table(part)

    def hidden_table(self, part: str) -> str:
        return self.data(f"{part}.hidden.tsv") if self.definition.hide else self.translated_table(part)

    @property
    def audit(self) -> str | None:
        """The audit's file. Only a corpus with an English target has one, as the gendered words are English."""
        return f"{self.folder}/audit.json" if self.trains and self.definition.target_language == "en" else None

    def pairs_table(self, part: str) -> str:
        """What the models are trained and tested on."""
        drops = self.audit and self._settings.audit.drop_leaking
        return self.data(f"{part}.without_leaks.tsv") if drops else self.hidden_table(part)

    @property
    def description(self) -> str:
        """What a reader of the corpus's numbers has to know about it."""
        source, target = self.languages
        if self.origin == "test_set":
            remarks = [f"The test set {self.definition.test_set}, into {target}"]
        elif self.translator == "neutralise":
            remarks = ["Neutralised English to English"]
        else:
            how = f", back-translated with {self.translator}" if self.translator and self.origin != "manifest" else ""
            remarks = [f"From {source} to {target}{how}"]
        if hide := self.definition.hide:
            remarks.append(f"Hidden from the source: {hide if isinstance(hide, str) else some_of(hide)}")
        if self.definition.synthetic:
            remarks.append(f"The data is synthetic: only the {self.definition.synthetic.cue} tells the gender")
        if self.origin == "release":
            remarks.append("The authors' release")
        elif self.definition.release:
            remarks.append("A rebuilt corpus: its test set is not the paper's")
        return ". ".join(remarks)


@cache
def _photos_in(listing: str | None) -> set[str]:
    return listed_photos(Path(listing)) if listing and Path(listing).exists() else set()


def published_files(prefix: str) -> list[str]:
    return [prefix + ending for ending in PUBLISHED_FILES.values() if Path(prefix + ending).exists()]
