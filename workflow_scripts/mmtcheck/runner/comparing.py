"""The folders of earlier checks, side by side. Each is read as it is, and no model is asked again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product, starmap
from pathlib import Path
from typing import Any, NamedTuple, Self

from mmtcheck.errors import InputError, some_of
from mmtcheck.evaluation.table import Results
from mmtcheck.metrics.user import GivenMetric
from mmtcheck.migrations import folders
from mmtcheck.outputs.files import RunFiles
from mmtcheck.outputs.run import METADATA_FILE, Run
from mmtcheck.report.writing import PHOTO_CHECKSUMS, RECORDS, RESULT_FILES, TESTS, TRANSLATIONS, write_results
from mmtcheck.runner.scoring import read_test_to_score, score_runs
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import Settings
from mmtcheck.settings.studies import load_settings, merge
from mmtcheck.storage.files import read_json, read_lines, read_tsv
from mmtcheck.storage.folders import output_folder
from mmtcheck.testsets.clear_sources import has_clear_sources
from mmtcheck.testsets.conditions import WRONG
from mmtcheck.testsets.saved import Facts
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.verdict.reasons import NOT_FOR_A_PAPER
from mmtcheck.vision.photos import checksums_in
from mmtcheck.wording import distinct

SCORED_WITH = ("evaluation", "words")
# They change only how exactly the same thing is estimated.
MAY_DIFFER = ("resamples", "permutations")


@dataclass(frozen=True)
class CheckFolder:
    """`records` are those of its result.json."""

    name: str
    path: Path
    records: list[dict[str, Any]]

    @classmethod
    def at(cls, name: str, path: Path) -> Self:
        if not all((path / part).exists() for part in (RECORDS, TRANSLATIONS, TESTS)):
            problem = "is not the output folder of a check" if path.exists() else "does not exist"
            raise InputError(f"{path} {problem}. For outputs of your own, give their test set with --test or --ref.")
        found = read_json(path / RECORDS)
        return cls(name, path, found if isinstance(found, list) else [found])

    def settings(self, *sections: str) -> dict[str, Any]:
        stored = self.records[0].get("provenance", {}).get("settings", {})
        return {name: stored[name] for name in sections if name in stored}

    def cells(self, settings: Settings, language: str | None, photos: Sequence[Path]) -> Iterator["CheckedRun"]:
        """A check of one cell has its run in translations/, and a table has each in translations/ROW/TEST/."""
        runs, tests = self.path / TRANSLATIONS, self.path / TESTS
        places = [path.parent.relative_to(runs) for path in sorted(runs.glob(f"*/*/{METADATA_FILE}"))] or [Path()]
        has_rows = len({place.parent for place in places}) > 1
        for place in places:
            name = place.name or self._name_of_its_test()
            facts = Facts(**folders.facts_of_test(self.records, name))
            saved = tests / (place if (tests / place).is_dir() else name)  # Only a quick check has one for each cell.
            test = read_test_to_score(saved, settings, facts.language or language, None, photos)
            if facts.sampled_from or facts.synthetic:
                test = replace(test, sampled_from=facts.sampled_from, synthetic=facts.synthetic)
            if (listing := runs / place / PHOTO_CHECKSUMS).exists():
                test = replace(test, files=replace(test.files, checksums=checksums_in(read_lines(listing))))
            run = RunFiles.at(runs / place).read(test)
            if NOT_FOR_A_PAPER in run.metadata.cautions:
                raise InputError(f"{self.path} is a quick check, which chose its lines. Run it again without --quick.")
            yield CheckedRun(self.path, f"{self.name}/{place.parent}" if has_rows else self.name, name, test, run)

    def _name_of_its_test(self) -> str:
        scores = self.path / "scores.tsv"
        return next(read_tsv(scores, ["test_set"]))["test_set"] if scores.exists() else TESTS


class CheckedRun(NamedTuple):
    """One cell of a check in that `folder`."""

    folder: Path
    system: str
    test_name: str
    test: TestSet
    run: Run


def named(paths: Iterable[Path]) -> dict[str, Path]:
    """By their own names, or where several have one name, by their paths."""
    whole = {path: path.resolve() if path.name in ("", "..") else path for path in paths}
    names = Counter(path.name for path in whole.values())
    return {found.name if names[found.name] == 1 else str(path): path for path, found in whole.items()}


def compare_checks(
    checks: Mapping[str, Path],
    overrides: Mapping[str, Any],
    command: str,
    *,
    photos: Sequence[Path] = (),
    language: str | None = None,
    baseline: str | None = None,
    metrics: Sequence[GivenMetric] = (),
) -> Results:
    """`overrides` go before the settings with which the checks were scored."""
    if not checks:
        raise InputError("Give the folders of the checks to compare.")
    found = list(starmap(CheckFolder.at, checks.items()))
    settings = _shared_settings(found, overrides)
    own = dict.fromkeys(name for check in found for name in check.settings("metrics").get("metrics", ()))
    if own and not metrics and not settings.metrics:
        log.warning(f"The checks had scores of your own, which count here only with --metric: {some_of(list(own))}.")
    cells = [cell for check in found for cell in check.cells(settings, language, photos)]
    return score_runs(_shared_sets(cells, list(checks.values())), settings, command, baseline=baseline, metrics=metrics)


def write_comparison(results: Results, folder: Path, inputs: Iterable[Path] = ()) -> None:
    with output_folder(folder, RESULT_FILES, folders.results) as new:
        write_results(results, new, inputs)


def _shared_settings(checks: Sequence[CheckFolder], overrides: Mapping[str, Any]) -> Settings:
    """Those that shape a score. The user's metrics are not among them, so code that a folder names is never run."""
    settings, *others = (load_settings(merge(check.settings(*SCORED_WITH), overrides)) for check in checks)
    for (check, other), section in product(zip(checks[1:], others, strict=True), SCORED_WITH):
        for name, value in getattr(settings, section):
            if name not in MAY_DIFFER and value != getattr(getattr(other, section), name):
                raise InputError(
                    f"{checks[0].path} and {check.path} were scored with different values of {section}.{name}. "
                    f"Choose one with --settings '{section}: {{{name}: VALUE}}'."
                )
    return settings


def _shared_sets(cells: Sequence[CheckedRun], checks: Sequence[Path]) -> dict[str, tuple[TestSet, dict[str, Run]]]:
    """The test sets that all checks have, known by their lines and draws, whatever they were called."""
    groups: list[list[CheckedRun]] = []
    for cell in cells:
        if group := next((group for group in groups if not _difference(group[0].test, cell.test)), None):
            group.append(cell)
        else:
            groups.append([cell])
    shared = [group for group in groups if {cell.folder for cell in group} == set(checks)]
    if not shared:
        first = groups[0][0]
        lacking = [cell for cell in cells if cell.folder not in {found.folder for found in groups[0]}]
        other = min(lacking, key=lambda cell: (cell.test_name != first.test_name, len(cell.test) != len(first.test)))
        raise InputError(
            f"{first.folder} and {other.folder} cannot be compared: {_difference(first.test, other.test)}. Check both "
            "on one test set, with the same --limit and settings of `wrong_images`. Cached answers are reused."
        )
    if left_out := [f"{group[0].test_name} of {group[0].folder}" for group in groups if group not in shared]:
        log.warning(f"Left out, as not every check has the same lines and draws: {some_of(left_out)}.")
    names = distinct(group[0].test_name for group in shared)
    return {name: _side_by_side(group) for name, group in zip(names, shared, strict=True)}


def _side_by_side(cells: Sequence[CheckedRun]) -> tuple[TestSet, dict[str, Run]]:
    """The checks may differ in their probes, in the columns of --by, and in having clear sources."""
    test = next((cell.test for cell in cells if cell.test.clear_sources), cells[0].test)
    runs = {}
    for cell in cells:
        others = [draw for draw in cell.test.draws if has_clear_sources(draw)]
        is_alike = all(cell.test.draws[draw] == test.draws.get(draw) for draw in others)
        runs[cell.system] = cell.run if is_alike else cell.run.without(others)
    groups = {name: values for cell in reversed(cells) for name, values in cell.test.groups.items()}
    return replace(test, groups=groups), runs


def _difference(first: TestSet, second: TestSet) -> str:
    """The first one, in words."""
    if len(first) != len(second):
        return f"they have {len(first):,} and {len(second):,} lines"
    draws = [[draw for draw in test.draws if WRONG.covers(draw)] for test in (first, second)]
    if draws[0] != draws[1]:
        return f"they have {len(draws[0])} and {len(draws[1])} draws of wrong photos"
    ours, theirs = (_columns(test, draws[0]) for test in (first, second))
    for name in ours | theirs:
        if (one := ours.get(name)) is None or (other := theirs.get(name)) is None:
            return f"only one has a {name} for its lines"
        if one != other:
            return f"line {list(map(str.__eq__, one, other)).index(False) + 1} has another {name}"
    for photo, checksum in first.files.checksums.items():
        if second.files.checksums.get(photo, checksum) != checksum:
            return f"their photos called {photo} differ"
    return "" if first.language == second.language else f"they are in '{first.language}' and '{second.language}'"


def _columns(test: TestSet, draws: Sequence[str]) -> dict[str, list[str]]:
    columns = {"source": test.sources, "reference": test.references, "photo": test.photos}
    columns |= {"rival": test.rivals, "word": test.words}
    columns |= {f"reference{number}": texts for number, texts in enumerate(test.further_references, 2)}
    columns |= {f"photo in the draw {draw}": [shown.picture for shown in test.draws[draw]] for draw in draws}
    return {name: list(texts) for name, texts in columns.items() if texts}
