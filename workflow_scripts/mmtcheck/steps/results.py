"""Steps that turn a study's translations into scores, tables and a report."""

import json
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from mmtcheck.alignment.leaks import Audit
from mmtcheck.commands import options
from mmtcheck.commands.options import argument, command, output, repeatable, settings_of
from mmtcheck.errors import InputError
from mmtcheck.evaluation.comparison import AblationPair
from mmtcheck.evaluation.evaluate import evaluate
from mmtcheck.evaluation.results import AblationKind, CorpusResult
from mmtcheck.evaluation.sweep import SAMPLE_FILE, Sample, Sweep
from mmtcheck.outputs.files import read_saved_run
from mmtcheck.outputs.pairings import check_pairings
from mmtcheck.outputs.run import Run
from mmtcheck.report.gallery import data_uri
from mmtcheck.report.manifest import ReportManifest, StudyManifest
from mmtcheck.report.study import TABLE1_HEADER, study_sections, table1_rows
from mmtcheck.report.tables import CONTROLS_HEADER, controls_rows
from mmtcheck.report.writing import REPORT, write_tables
from mmtcheck.settings.provenance import SCORING, Provenance
from mmtcheck.settings.studies import expanded
from mmtcheck.storage.files import copy_files, write_bytes, write_tsv
from mmtcheck.testsets.saved import has_lines, load_test
from mmtcheck.testsets.test_set import TestFiles, TestSet
from mmtcheck.text.word_lists import load_pronouns

STUDY_MANIFEST = argument("--manifest", type=StudyManifest.model_validate_json, required=True, metavar="JSON")


@command(
    argument("translations", type=Path, help="from `mmtcheck decode`"),
    argument("--test", nargs="+", required=True, metavar="SET", help="the names of the corpus's test sets"),
    output("DIR", "gets SET/CONDITION.txt"),
)
def collect_command(args: Namespace) -> None:
    """Copy one corpus's translations out of those that a single job made for several corpora.

    example:
      mmtcheck collect translations/ --test flickr8k dejavu -o flickr8k/translations/
    """
    for name in args.test:
        copy_files(args.translations / name, args.output / name)


@command(
    options.TEST_FOLDERS,
    repeatable("--run", dest="runs", nargs=3, metavar=("SYSTEM", "SEED", "DIR"), help="DIR holds SET/CONDITION.txt"),
    argument("--baseline", metavar="SYSTEM", help="the text-only system, which the others are compared with"),
    repeatable("--word-dropout", nargs=2, metavar=("SYSTEM", "TWIN"), help="TWIN lacks word dropout"),
    repeatable("--noise", nargs=2, metavar=("SYSTEM", "TWIN"), help="TWIN was trained on noise"),
    options.REFERENCE_LANGUAGE,
    argument("--audit", type=Path, metavar="AUDIT.json", help="to score the sentences that do not leak"),
    argument("--pairings", nargs="+", metavar=("JSON", "DIR"), help="a study's record, and runs that must fit it"),
    argument("--record", type=json.loads, default={}, metavar="JSON", help="the runs' settings, for the provenance"),
    output("EVALUATION.json", "what `mmtcheck tables` reads"),
    options.SETTINGS,
)
def evaluate_command(args: Namespace) -> None:
    """Score runs on their test sets, with intervals, paired tests and verdicts.

    example:
      mmtcheck evaluate --test test/flickr8k --run transformer 1 text_only/ --run gated 1 gated/ \\
                        --baseline transformer -o evaluation.json
    """
    if not args.runs:
        raise InputError("There is no --run to score. In a study, the target `test_sets` writes what to translate.")
    settings, results = settings_of(args), {}
    audit = Audit.load(args.audit) if args.audit else None
    ablations = [AblationPair(kind, *pair) for kind in get_args(AblationKind) for pair in getattr(args, kind)]
    for folder in filter(has_lines, args.test):
        test = load_test(folder, args.lang)
        if args.pairings:
            check_pairings(Path(args.pairings[0]), map(Path, args.pairings[1:]), test)
        leaks = list(map(audit.leaks, test.sources)) if audit else None
        systems = _read_runs(args.runs, test)
        results[folder.name] = evaluate(
            test, systems, settings, baseline=args.baseline, leaks=leaks, ablations=ablations
        )
    libraries = [system.libraries for result in results.values() for system in result.systems.values()]
    provenance = Provenance.of(args.command_line, settings, SCORING, **args.record).with_libraries(libraries)
    CorpusResult(sets=results, provenance=provenance).save(args.output)


def _read_runs(runs: Iterable[Sequence[str]], test: TestSet) -> dict[str, dict[int, Run]]:
    """Of each system, seed and folder, what it holds for this test set."""
    systems: dict[str, dict[int, Run]] = defaultdict(dict)
    for name, seed, folder in runs:
        if not seed.isdigit() or int(seed) in systems.get(name, ()):
            raise InputError(f"--run {name}: the seed is '{seed}', not a number of its own.")
        if Path(folder, test.path.name).is_dir():
            systems[name][int(seed)] = read_saved_run(Path(folder), test)
            if len({tuple(run.translations) for run in systems[name].values()}) > 1:
                raise InputError(f"The seeds of {name} do not all have the same files for {test.path.name}.")
    return systems


@command(
    STUDY_MANIFEST,
    output("DIR", "gets the tables"),
    options.SETTINGS,
)
def tables_command(args: Namespace) -> None:
    """Write a study's table1.tsv, scores.tsv, controls.tsv, lines.tsv, by.tsv, and table2.tsv, .md and .tex.

    The workflow supplies the manifest. To see the whole command, for example:
      snakemake --dry-run --printshellcmds --forcerun tables
    """
    pronouns = load_pronouns(settings_of(args).words.pronouns)
    write_tsv(args.output / "table1.tsv", TABLE1_HEADER, list(table1_rows(args.manifest, pronouns)))
    results = args.manifest.results()
    write_tables(results, args.output)
    write_tsv(args.output / "controls.tsv", CONTROLS_HEADER, controls_rows(results))


@command(
    STUDY_MANIFEST,
    argument("--inputs", type=ReportManifest.model_validate_json, required=True, metavar="JSON"),
    output("DIR", f"gets {REPORT} and plots/"),
)
def report_command(args: Namespace) -> None:
    """Write a study's report.html, and its plots as PDF and SVG.

    The workflow supplies the manifest. To see the whole command, for example:
      snakemake --dry-run --printshellcmds --forcerun report
    """
    from mmtcheck.report import plots
    from mmtcheck.report.page import write_page

    results, inputs, tests = args.manifest.results(), args.inputs, {}
    for name, folder in inputs.tests.items():
        if not has_lines(folder):
            continue
        found = TestFiles([folder / "source.txt", folder / "reference.txt"], expanded(inputs.photos.get(name, ())))
        tests[name] = replace(load_test(folder), files=found)
    provenance = results.provenance.model_copy(update={"command": args.command_line, "settings": inputs.settings})
    results = replace(results, tests=tests, provenance=provenance)

    files = plots.of_drops(results)
    curves = plots.as_files("learning_curves", plots.learning_curves(results, inputs.histories))
    for name, content in (files | curves).items():
        if not name.startswith(("curve.", "guidance.")):  # Few studies have these, so only the page holds them.
            write_bytes(args.output / "plots" / name, content)
    sections = study_sections(args.manifest)
    if any(inputs.histories.values()):
        files |= curves
        for_phones = plots.render(plots.learning_curves(results, inputs.histories, plots.NARROW), "svg")
        sections["narrow_curves"] = data_uri(for_phones, "image/svg+xml")
    write_page(args.output / REPORT, results, inputs.data_files, files, of_study=sections)


@command(
    argument("--test", type=Path, required=True, metavar="DIR", help="from `mmtcheck test-set`"),
    argument(
        "--run",
        dest="runs",
        type=Path,
        nargs=2,
        action="append",
        required=True,
        metavar=("SAMPLE", "TRANSLATIONS"),
        help="from `mmtcheck sample` and `mmtcheck decode`",
    ),
    options.REFERENCE_LANGUAGE,
    output("DIR", "gets ambiguity.tsv, ambiguity.txt and plots/"),
    options.SETTINGS,
)
def sweep_command(args: Namespace) -> None:
    """Say whether the count or the share of ambiguous examples taught the models to look.

    example:
      mmtcheck sweep --test test/flickr8k --run sample1/ translations1/ --run sample2/ translations2/ -o sweep/
    """
    from mmtcheck.report.sweep import write_sweep

    test = load_test(args.test, args.lang)
    runs = {Sample.load(drawn / SAMPLE_FILE): read_saved_run(folder, test) for drawn, folder in args.runs}
    write_sweep(args.output, Sweep.of(test, runs, settings_of(args)), args.test.name)


@command(argument("tables", type=Path, nargs="+"), output("TABLE.tsv", "all their rows"))
def gather_command(args: Namespace) -> None:
    """Join tables under the first one's header.

    example:
      mmtcheck gather fr-en/ebmt.tsv de-en/ebmt.tsv -o ebmt.tsv
    """
    first, *others = (path.read_bytes() for path in args.tables)
    write_bytes(args.output, first + b"".join(table.partition(b"\n")[2] for table in others))
