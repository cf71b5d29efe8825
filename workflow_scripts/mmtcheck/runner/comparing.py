"""The folders of earlier checks, side by side. Each is read as it is, and no model is asked again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mmtcheck.errors import InputError, some_of
from mmtcheck.evaluation.table import Results
from mmtcheck.metrics.user import GivenMetric
from mmtcheck.migrations import folders
from mmtcheck.outputs.files import RunFiles
from mmtcheck.outputs.run import METADATA_FILE, Run
from mmtcheck.report.writing import RECORDS, RESULT_FILES, TESTS, TRANSLATIONS, write_results
from mmtcheck.runner.rows import distinct
from mmtcheck.runner.scoring import read_test_to_score, score_runs
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import Settings
from mmtcheck.settings.studies import load_settings, merge
from mmtcheck.storage.files import read_json, read_tsv
from mmtcheck.storage.folders import output_folder
from mmtcheck.testsets.clear_sources import has_clear_sources
from mmtcheck.testsets.conditions import WRONG
from mmtcheck.testsets.saved import Facts
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.verdict.reasons import NOT_FOR_A_PAPER

# They change only how exactly the same thing is estimated.
MAY_DIFFER = ("resamples", "permutations")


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
    records = {folder: _records_in(folder) for folder in checks.values()}
    settings = _shared_settings(records, overrides)
    if not metrics and not settings.metrics and (own := _users_metrics(records)):
        log.warning(f"The checks had scores of your own, which count here only with --metric: {some_of(own)}.")
    cells = [
        cell for name, path in checks.items() for cell in _cells(name, path, records[path], settings, photos, language)
    ]
    return score_runs(_shared_sets(cells, list(checks.values())), settings, command, baseline=baseline, metrics=metrics)


def write_comparison(results: Results, folder: Path, inputs: Iterable[Path] = ()) -> None:
    if (folder / RECORDS).exists() and (folder / TRANSLATIONS).is_dir():
        raise InputError(f"{folder} holds a check, whose report the comparison would replace. Choose another folder.")
    with output_folder(folder, RESULT_FILES, folders.results) as new:
        write_results(results, new, inputs)


def _records_in(folder: Path) -> list[dict[str, Any]]:
    if not all((folder / name).exists() for name in (RECORDS, TRANSLATIONS, TESTS)):
        problem = "is not the output folder of a check" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. For outputs of your own, give their test set with --test or --ref.")
    found = read_json(folder / RECORDS)
    return found if isinstance(found, list) else [found]


def _stored_settings(records: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return dict(records[0].get("provenance", {}).get("settings", {}))


def _users_metrics(records: Mapping[Path, Sequence[Mapping[str, Any]]]) -> list[str]:
    return list(
        dict.fromkeys(name for found in records.values() for name in _stored_settings(found).get("metrics", ()))
    )


def _shared_settings(records: Mapping[Path, Sequence[Mapping[str, Any]]], overrides: Mapping[str, Any]) -> Settings:
    """Those that shape a score. Code that a folder names is never run."""
    by_folder = {}
    for folder, found in records.items():
        stored = {name: section for name, section in _stored_settings(found).items() if name in ("evaluation", "words")}
        by_folder[folder] = load_settings(merge(stored, overrides))
    (first, settings), *others = by_folder.items()
    for folder, other in others:
        for section in ("evaluation", "words"):
            for name, value in getattr(settings, section):
                if name not in MAY_DIFFER and value != getattr(getattr(other, section), name):
                    raise InputError(
                        f"{first} and {folder} were scored with different values of {section}.{name}. "
                        f"Choose one with --settings '{section}: {{{name}: VALUE}}'."
                    )
    return settings


def _cells(
    name: str,
    folder: Path,
    records: Sequence[Mapping[str, Any]],
    settings: Settings,
    photos: Sequence[Path],
    language: str | None,
) -> Iterator[CheckedRun]:
    """A check of one cell has its run in translations/, and a table has each in translations/ROW/TEST/."""
    places = [path.parent.relative_to(folder / TRANSLATIONS) for path in (folder / TRANSLATIONS).rglob(METADATA_FILE)]
    scored = list(dict.fromkeys((row["system"], row["test_set"]) for row in read_tsv(folder / "scores.tsv")))
    rows = {system for system, _ in scored}
    for system, test_name in scored:
        place = Path(system, test_name) if Path(system, test_name) in places else Path()
        saved = folder / TESTS / (place if (folder / TESTS / place).is_dir() else test_name)
        facts = Facts(**folders.facts_of_test(records, test_name))
        test = read_test_to_score(saved, settings, facts.language or language, None, photos)
        test = replace(
            test, sampled_from=test.sampled_from or facts.sampled_from, synthetic=test.synthetic or facts.synthetic
        )
        run = RunFiles.at(folder / TRANSLATIONS / place).read(test)
        if NOT_FOR_A_PAPER in run.metadata.cautions:
            raise InputError(f"{folder} is a quick check, which chose its own lines. Run it again without --quick.")
        yield CheckedRun(folder, f"{name}/{system}" if len(rows) > 1 else name, test_name, test, run)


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
    groups = {name: values for cell in cells for name, values in cell.test.groups.items()}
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
    return "" if first.language == second.language else f"they are in '{first.language}' and '{second.language}'"


def _columns(test: TestSet, draws: Sequence[str]) -> dict[str, list[str]]:
    columns = {"source": test.sources, "reference": test.references, "photo": test.photos}
    columns |= {"rival": test.rivals, "word": test.words}
    columns |= {f"reference{number}": texts for number, texts in enumerate(test.further_references, 2)}
    columns |= {f"photo in the draw {draw}": [shown.picture for shown in test.draws[draw]] for draw in draws}
    return {name: list(texts) for name, texts in columns.items() if texts}
