"""A study of one model on one test set, without Snakemake."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mmtcheck.corpora.test_files import read_test
from mmtcheck.errors import InputError
from mmtcheck.evaluation.comparison import SYSTEM, of_one_system
from mmtcheck.evaluation.conditions import RIGHT, WRONG
from mmtcheck.evaluation.results import SetResult
from mmtcheck.evaluation.runs import NOTES_FILE, Run
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.report.findings import Findings
from mmtcheck.report.page import write_page
from mmtcheck.report.printed import write_tables
from mmtcheck.report.single import as_record
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import Settings
from mmtcheck.storage.files import write_json
from mmtcheck.systems.interface import Supplies, System
from mmtcheck.text.gender import gender_of, load_nouns, words_of


@dataclass(frozen=True)
class Check:
    """`photos` and `language` are needed only where the test set does not tell."""

    test: Path
    folder: Path
    photos: Sequence[Path] = ()
    language: str | None = None
    limit: int | None = None
    cache: Path | None = None
    device: str = "auto"
    threads: int | None = None
    has_gender_words: bool = False  # Else the test set's rivals choose them.

    def of(self, system: System) -> SetResult:
        test, language, photos = read_test(self.test, self.language)
        if not test.images:
            raise InputError(f"{self.test} names no photos. A table needs the column 'image'.")
        if not (photos := list(self.photos) or photos):
            raise InputError(f"Cannot find the photos of {self.test}. Say where they lie with --photos.")
        if not language:
            raise InputError(f"The references of {self.test} do not look English. Give their language with --lang.")
        own_folders = [self.folder / "test", self.folder / "translations"]
        if any(folder.exists() for folder in own_folders) and not (own_folders[1] / NOTES_FILE).exists():
            raise InputError(f"{self.folder} has a test/ or translations/ that is not ours. Choose another folder.")

        settings = system.settings if self.has_gender_words else _with_nouns_if_rivals_differ(test, system.settings)
        test = test.head(self.limit) if self.limit else test
        test = test if any(map(WRONG.covers, test.images)) else test.with_draws(language, settings)
        if not system.definition.rank_only:  # A tokeniser that is missing should fail now, and not after the work.
            of_one_system(test.head(1), Run({RIGHT.name: test.head(1).references}), language, settings)
        supplies = Supplies(None, photos, self.device, self.threads, language, self.cache or self.folder / "cache")
        run = system.answer(test, supplies)

        for folder in own_folders:
            shutil.rmtree(folder, ignore_errors=True)
        run.save(own_folders[1])
        replace(test, folder=own_folders[0]).save()
        result, name = of_one_system(test, run, language, settings), self.test.absolute().stem
        findings = Findings.of_one_set(name, result, {SYSTEM: str(system.definition.model)}, settings)
        write_json(self.folder / "result.json", as_record(result))
        write_tables(self.folder, findings)
        write_page(self.folder / "report.html", findings, {name: photos})
        log.info(f"The report is {self.folder / 'report.html'}.")
        return result


def _with_nouns_if_rivals_differ(test: TestSet, settings: Settings) -> Settings:
    nouns = load_nouns(settings.words.nouns)
    genders = [
        {gender_of(words_of(text), nouns) for text in pair} for pair in zip(test.references, test.rivals, strict=False)
    ]
    if 2 * sum(len(both - {None}) == 2 for both in genders) <= len(genders):
        return settings
    rules = settings.evaluation.model_copy(update={"gender_words": "pronouns_and_nouns"})
    return settings.model_copy(update={"evaluation": rules})
