"""What `import mmtcheck` offers. See docs/python.md."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from mmtcheck.errors import InputError
from mmtcheck.evaluation.table import BASELINE, SYSTEM
from mmtcheck.metrics.user import GivenMetric, checked_name
from mmtcheck.outputs.files import require_text
from mmtcheck.outputs.run import Run
from mmtcheck.report.single import as_record, comparison_records
from mmtcheck.runner.comparing import compare_checks, named, write_comparison
from mmtcheck.runner.gate import Gate
from mmtcheck.runner.scoring import read_test_to_score, score_runs, with_baselines_cautions
from mmtcheck.runtime.extensions import forget_edited_code, function_name
from mmtcheck.runtime.progress import logging_to_terminal
from mmtcheck.settings.studies import load_settings, merge
from mmtcheck.testsets.conditions import RIGHT, by_draw
from mmtcheck.testsets.probes import GivenProbe, conditions_with
from mmtcheck.testsets.test_set import TestSet

if TYPE_CHECKING:
    from mmtcheck.runner.rows import GivenModel


def score(
    references: Sequence[str] | None = None,
    translations: Sequence[str] = (),
    incongruent: Sequence[Sequence[str]] = (),
    *,
    test: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    images: Sequence[str] | None = None,
    lang: str | None = None,
    settings: dict[str, Any] | None = None,
    further_references: Sequence[Sequence[str]] = (),
    sources: Sequence[str] | None = None,
    baseline: Sequence[str] | None = None,
    probes: Mapping[str, Sequence[str]] | None = None,
    scores: Mapping[str, Sequence[Sequence[float]]] | None = None,
    metric: GivenMetric | Sequence[GivenMetric] = (),
    by: str | Sequence[str] = (),
    require: str | None = None,
    min_drop: float | None = None,
) -> dict[str, Any]:
    """What `mmtcheck score --json` prints. `incongruent` holds the translations under each draw of wrong images.

    A `test` set takes the place of the references, sources and images. `probes` has translations by a probe's name.
    """
    forget_edited_code()
    chosen, gate = load_settings(settings), Gate.of(require, min_drop)
    if by and test is None:
        raise InputError("`by` names columns of a `test`.")
    if test is not None and references is None and images is None and sources is None and not len(further_references):
        test_set = read_test_to_score(Path(test), chosen, lang, columns, (), _listed(by))
    elif test is None and references is not None:
        test_set = _test_set_of(references, further_references, sources, images, lang or "en")
    else:
        raise InputError("Give either `test`, or `references` with perhaps their sources and images.")

    def run_of(texts: Mapping[str, Sequence[str]], origins: Mapping[str, str]) -> Run:
        return Run({draw: _as_text(texts[draw], len(test_set), origins[draw]) for draw in texts}, origins=origins)

    probed = {conditions_with([name])[-1].name: lines for name, lines in (probes or {}).items()}
    origins = by_draw("`translations`", (f"`incongruent[{number}]`" for number in range(len(incongruent))))
    run = run_of(
        by_draw(translations, incongruent) | probed, origins | {name: f"`probes['{name}']`" for name in probed}
    )
    numbers = {checked_name(name): _as_numbers(name, lists, len(test_set)) for name, lists in (scores or {}).items()}
    runs = {SYSTEM: replace(run, scores=numbers)}
    if baseline is not None:
        runs[BASELINE] = run_of({RIGHT.name: baseline}, {RIGHT.name: "`baseline`"})
    command = _call_in_words("score", test=test, columns=columns, lang=lang, metric=metric)
    results = score_runs(
        {"test": (test_set, runs)},
        chosen,
        command,
        baseline=BASELINE if BASELINE in runs else None,
        metrics=_listed(metric),
    )
    record = as_record(with_baselines_cautions(results))
    gate.enforce(results, record, BASELINE)
    return record


def check(
    test: str | Path | Sequence[str | Path],
    model: "GivenModel | Sequence[GivenModel]",
    output: str | Path | None = None,
    *,
    photos: str | Path | Sequence[str | Path] = (),
    lang: str | None = None,
    columns: Mapping[str, str] | None = None,
    limit: int | None = None,
    quick: bool = False,
    dry_run: bool = False,
    prompt: str | Sequence[str] | None = None,
    guidance: float | Sequence[float] | None = None,
    probes: GivenProbe | Sequence[GivenProbe] | None = None,
    metric: GivenMetric | Sequence[GivenMetric] = (),
    by: str | Sequence[str] = (),
    require: str | None = None,
    min_drop: float | None = None,
    cache: str | Path | None = None,
    device: str = "auto",
    threads: int | None = None,
    gender_words: str | None = None,
    settings: dict[str, Any] | None = None,
    **of_the_model: Any,
) -> Any:
    """What `mmtcheck check --json` prints. `of_the_model` are its further flags, such as `url` and `max_tokens`.

    A model, a probe or a metric may be the function itself. Without an `output` folder, nothing is kept.
    """
    from mmtcheck.models.system import Context
    from mmtcheck.runner.check import Check

    forget_edited_code()
    if limit is not None and limit < 2:
        raise InputError(f"The limit is {limit}, but it takes two lines to have a wrong photo.")
    gate = Gate.of(require, min_drop, quick)
    guidance = np.array(guidance).tolist()  # An array is welcome too.
    given = {"photos": photos, "lang": lang, "columns": columns, "limit": limit, "quick": quick, "prompt": prompt}
    command = _call_in_words(
        "check", test=test, model=model, **given, guidance=guidance, probes=probes, metric=metric, by=by, **of_the_model
    )
    if guidance is not None:
        settings = merge(settings or {}, {"search": {"guidance": guidance}})
    if gender_words:
        settings = merge(settings or {}, {"evaluation": {"gender_words": gender_words}})
    with TemporaryDirectory() as scratch, logging_to_terminal():
        folder = Path(output or scratch)
        planned = Check.of(
            list(map(Path, _listed(test))),
            _listed(model),
            load_settings(settings),
            Context(device, threads, Path(cache or folder / "cache")),
            command,
            prompts=_listed(prompt),
            model_options=of_the_model,
            probes=None if probes is None else _listed(probes),
            metrics=_listed(metric),
            quick=quick,
            limit=limit,
            language=lang,
            columns=columns,
            photos=list(map(Path, _listed(photos))),
            by=_listed(by),
        )
        if dry_run:
            return planned.call_records()
        results, records = planned.run(folder if output else None)
    gate.enforce(results, records)
    return records


def compare(
    checks: Sequence[str | Path] | Mapping[str, str | Path],
    output: str | Path | None = None,
    *,
    photos: str | Path | Sequence[str | Path] = (),
    baseline: str | None = None,
    metric: GivenMetric | Sequence[GivenMetric] = (),
    settings: dict[str, Any] | None = None,
) -> Any:
    """What `mmtcheck compare --json` prints for the output folders of checks, which may be given by name."""
    forget_edited_code()
    if isinstance(checks, Mapping):
        paths = {str(name): Path(folder) for name, folder in checks.items()}
    else:
        paths = named(map(Path, _listed(checks)))
    command = _call_in_words("compare", checks=list(paths.values()), baseline=baseline, metric=metric)
    with logging_to_terminal():
        places = list(map(Path, _listed(photos)))
        results = compare_checks(
            paths, settings or {}, command, photos=places, baseline=baseline, metrics=_listed(metric)
        )
        if output:
            write_comparison(results, Path(output))
    return comparison_records(results)


def _call_in_words(name: str, **arguments: Any) -> str:
    """For a result's provenance, without the arguments that were left out."""

    def shown(value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(shown, value))}]"
        return function_name(value) if callable(value) else repr(str(value) if isinstance(value, Path) else value)

    given = [
        f"{key}={shown(value)}" for key, value in arguments.items() if value is not False and value not in (None, ())
    ]
    return f"mmtcheck.{name}({', '.join(given)})"


def _test_set_of(
    references: Sequence[str],
    further: Sequence[Sequence[str]],
    sources: Sequence[str] | None,
    images: Sequence[str] | None,
    language: str,
) -> TestSet:
    count = len(references)
    first, *others = (_as_text(lines, count, "`references`") for lines in [references, *further])
    given_sources = [] if sources is None else _as_text(sources, count, "`sources`")
    photos = [] if images is None else _as_lines(images, count)
    return TestSet(Path(), given_sources, first, photos, others, language=language)


def _as_text(given: Sequence[str], count: int, origin: str) -> list[str]:
    return require_text(_as_lines(given, count), origin)


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | Path) or callable(given) else list(() if given is None else given)


def _as_numbers(name: str, lists: Sequence[Sequence[float]], count: int) -> dict[str, list[float]]:
    with suppress(ValueError, TypeError):
        numbers = np.array(lists, float)
        if numbers.shape[1:] == (count,) and np.isfinite(numbers).all():
            return by_draw(numbers[0].tolist(), numbers[1:].tolist())
    raise InputError(
        f"The scores '{name}' are lists of {count:,} numbers: the right photos', and then each wrong draw's."
    )


def _as_lines(given: Sequence[str], count: int) -> list[str]:
    """Arrays and columns of data frames are welcome too."""
    if isinstance(given, str) or len(given) != count or not count:
        raise InputError(
            "Give lists of equal length, with an item for each sentence; `incongruent` is a list of those."
        )
    if absent := [item for item in given if item is None or isinstance(item, float | list | tuple)]:
        raise InputError(f"The lists hold text, and {absent[0]!r} is none.")
    return list(map(str, given))
