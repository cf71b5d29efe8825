"""Commands that score outputs which were made elsewhere."""

import json
from argparse import Namespace
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mmtcheck.commands import options
from mmtcheck.commands.options import argument, command, one_of, output, overrides_of, repeatable, settings_of
from mmtcheck.errors import InputError
from mmtcheck.evaluation.table import BASELINE, SYSTEM, Results
from mmtcheck.metrics.user import checked_name
from mmtcheck.outputs.files import RunFiles, lines_for, read_likelihoods, read_numbers, read_with_references
from mmtcheck.outputs.run import Run
from mmtcheck.report.printed import evidence
from mmtcheck.report.single import as_record, as_text, comparison_records
from mmtcheck.report.terminal import closing, findings
from mmtcheck.report.writing import RECORDS, REPORT, TRANSLATIONS
from mmtcheck.runner.comparing import compare_checks, named, write_comparison
from mmtcheck.runner.gate import Gate
from mmtcheck.runner.scoring import read_test_to_score, score_runs, with_baselines_cautions
from mmtcheck.settings.sections import Settings
from mmtcheck.storage.files import read_lines
from mmtcheck.testsets.conditions import FIRST_WRONG, RIGHT, by_draw
from mmtcheck.testsets.pictures import with_copies_as_one
from mmtcheck.testsets.probes import PROBES
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.test_set import TestFiles, TestSet

REPORT_FILE = argument("--report", type=Path, metavar="FILE.html", help="also write the report")
TEST_OR_REFERENCES = (
    argument("--test", type=Path, help="any that `mmtcheck check` takes, in place of --ref, --source and --images"),
    argument("--ref", type=Path, nargs=1, action="extend", help="references, one a line; may be repeated"),
)
TEST_FILES = (
    argument("--images", type=Path, metavar="LIST", help="each line's photo, if some lines share one"),
    argument("--source", "--src", type=Path, help="for the gallery, and to show what copying it scores"),
    argument("--wrong-images", type=Path, metavar="LIST", help="for the gallery: the first wrong draw's"),
    options.photos("for the gallery: where they lie"),
    options.COLUMNS,
    options.BY,
    *options.LANGUAGE,
    options.METRICS,
    options.JSON,
    options.SETTINGS,
)


def _read_runs(
    args: Namespace, outputs: Mapping[str, RunFiles], settings: Settings
) -> tuple[str, TestSet, dict[str, Run]]:
    """The test set's name, the test set, and each system's run on it."""
    if args.test:
        if args.source or args.images:
            raise InputError("--test has its own sources and photos, so leave out --source and --images.")
        test = read_test_to_score(args.test, settings, args.lang, args.columns, args.photos, args.by)
        if args.wrong_images:
            [wrong] = lines_for(test, {args.wrong_images: read_lines(args.wrong_images)}).values()
            test = replace(test, draws={FIRST_WRONG: test.showing(wrong)})
        runs = {name: files.with_their_folder().read(test) for name, files in outputs.items()}
        return args.test.resolve().stem, test, runs

    if args.columns or args.by:
        raise InputError(f"{'--columns' if args.columns else '--by'} goes with --test.")
    if (args.wrong_images or args.photos) and not args.images:
        raise InputError("--photos and --wrong-images go with --images, which names each line's own photo.")
    lists = {draw: path for draw, path in [(RIGHT.name, args.images), (FIRST_WRONG, args.wrong_images)] if path}
    test, runs = read_with_references(args.ref, args.source, lists, outputs)
    test = replace(test, language=args.lang or "en", files=TestFiles(args.ref, args.photos))
    return test.path.stem, with_copies_as_one(test), runs


def _show_result(args: Namespace, results: Results, gate: Gate, inputs: Iterable[Path]) -> None:
    """Prints one system's, and writes its report if that was asked for."""
    if args.report:
        from mmtcheck.report.page import write_page

        write_page(args.report, results, inputs)
    print(json.dumps(as_record(results), indent=1) if args.json else as_text(results, args.report))
    gate.enforce(results, baseline=BASELINE)


@command(
    one_of(*TEST_OR_REFERENCES),
    *TEST_FILES,
    argument("--hyp", type=Path, required=True, help="translations made with the right images"),
    argument(
        "--incongruent",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="HYP",
        help="translations made with wrong images (see `mmtcheck wrong-images`)",
    ),
    *(
        argument(
            f"--{probe.name.replace('_', '-')}", dest=probe.name, type=Path, metavar="HYP", help=f"with {probe.meaning}"
        )
        for probe in PROBES
    ),
    argument("--baseline", type=Path, metavar="HYP", help="without a photo, or by a text-only system"),
    repeatable(
        "--scores",
        nargs="+",
        metavar=("NAME RIGHT", "WRONG"),
        help="files of per-sentence scores, such as COMET's, where higher is better",
    ),
    repeatable(
        "--losses", nargs="+", metavar=("NAME RIGHT", "WRONG"), help="the same, where lower is better; they are negated"
    ),
    REPORT_FILE,
    *options.GATE,
)
def score_command(args: Namespace) -> None:
    """Score any system's output and, given its output with wrong images, say whether it uses the image.

    example:
      mmtcheck score --ref test.en --hyp right.txt --incongruent wrong1.txt wrong2.txt --images test.images.txt
    """
    gate = Gate.of(args.require, args.min_drop)
    settings = settings_of(args, evaluation={"gender_words": args.gender_words})
    files = by_draw(args.hyp, args.incongruent) | {p.name: path for p in PROBES if (path := getattr(args, p.name))}
    outputs = {SYSTEM: RunFiles(files)} | ({BASELINE: RunFiles({RIGHT.name: args.baseline})} if args.baseline else {})
    name, test, runs = _read_runs(args, outputs, settings)
    runs[SYSTEM] = replace(runs[SYSTEM], scores=_sentence_scores(args, len(test)))
    labels = {SYSTEM: str(args.hyp), BASELINE: f"baseline: {args.baseline}"}
    results = score_runs(
        {name: (test, runs)}, settings, args.command_line, labels=labels, baseline=BASELINE, metrics=args.metric
    )
    _show_result(args, with_baselines_cautions(results), gate, [*files.values(), *filter(None, [args.baseline])])


def _sentence_scores(args: Namespace, count: int) -> dict[str, dict[str, list[float]]]:
    scores = {}
    for sign, (name, *files) in [*((1, given) for given in args.scores), *((-1, given) for given in args.losses)]:
        if not files or checked_name(name) in scores:
            raise InputError(f"Give the scores '{name}' once: their name, the right photos' file, and the wrong ones'.")
        right, *wrong = ([sign * value for value in read_numbers(Path(file), count)] for file in files)
        scores[name] = by_draw(right, wrong)
    return scores


@command(
    argument("test", type=Path, metavar="TEST", help="any that `mmtcheck check` takes"),
    argument("--correct", type=Path, required=True, metavar="FILE", help="the references' likelihoods"),
    argument("--incorrect", type=Path, required=True, metavar="FILE", help="the rivals'"),
    repeatable(
        "--wrong",
        type=Path,
        nargs=2,
        metavar=("CORRECT", "INCORRECT"),
        help="the same with wrong photos; may be repeated",
    ),
    argument("--perplexity", action="store_true", help="lower numbers are likelier"),
    options.JSON,
    REPORT_FILE,
    *options.GATE,
    options.COLUMNS,
    options.BY,
    options.SETTINGS,
)
def rank_command(args: Namespace) -> None:
    """Say how often the reference is likelier than its rival, from likelihoods that you computed. It needs no photos.

    Each file has a number for each line of TEST: the mean log-probability of a token, or with --perplexity the
    perplexity or loss. Where lines come in pairs that swap translations, as in CoMMuTE, that is enough for a verdict.

    example:
      mmtcheck rank CoMMuTE/en-fr --correct correct.txt --incorrect incorrect.txt --perplexity
    """
    settings, gate = settings_of(args), Gate.of(args.require, args.min_drop)
    test = read_test(args.test, settings, columns=args.columns, by=args.by, needs_photos=False, needs_language=False)
    files = [(args.correct, args.incorrect), *args.wrong]
    runs, labels = {SYSTEM: read_likelihoods(test, files, args.perplexity)}, {SYSTEM: str(args.correct)}
    results = score_runs({args.test.stem: (test, runs)}, settings, args.command_line, labels=labels)
    _show_result(args, results, gate, [path for pair in files for path in pair])


@command(
    argument("systems", nargs="+", metavar="[NAME=]DIR"),
    one_of(*TEST_OR_REFERENCES, required=False),
    *TEST_FILES,
    argument("--baseline", metavar="NAME", help="the text-only system, to say whether the image helps"),
    output("DIR", "gets report.html, the tables and the plots", required=False),
)
def compare_command(args: Namespace) -> None:
    """Put several systems in one table, with their verdicts, and test which one loses more with wrong photos.

    Each DIR is the output folder of a check. Three or more with names such as step500 also give a curve of the drop.

    With --test or --ref, each holds your own right.txt, and for a verdict wrong1.txt and so on. A file then stands for
    a system without photos.

    example:
      mmtcheck compare base/ tuned/ -o comparison/
    """
    paths, flags = _systems(args.systems), {"evaluation": {"gender_words": args.gender_words}}
    further, inputs = {"baseline": args.baseline, "metrics": args.metric}, []
    if args.test or args.ref:
        settings = settings_of(args, **flags)
        outputs = {name: RunFiles.at(p / TRANSLATIONS if (p / RECORDS).exists() else p) for name, p in paths.items()}
        name, test, runs = _read_runs(args, outputs, settings)
        results = score_runs({name: (test, runs)}, settings, args.command_line, **further)
        inputs = [path for files in outputs.values() for path in files.translations.values()]
    elif any(getattr(args, flag) for flag in ("images", "source", "wrong_images", "columns", "by")):
        raise InputError(
            "A check's folder has its own test set. --images, --source, --columns and --by need --test or --ref."
        )
    else:
        overrides = overrides_of(args, **flags)
        results = compare_checks(paths, overrides, args.command_line, photos=args.photos, language=args.lang, **further)
    if args.output:
        write_comparison(results, args.output, inputs)
    if args.json:
        print(json.dumps(comparison_records(results), indent=1))
    else:
        parts = [evidence(results), findings(results), closing(results, args.output and args.output / REPORT)]
        print("\n\n".join(filter(None, parts)))


def _systems(words: Sequence[str]) -> dict[str, Path]:
    """By name. A folder's own name may have an equals sign, as epoch=3 does."""
    pairs = [("", "", word) if "=" not in word or Path(word).exists() else word.partition("=") for word in words]
    own_names = {path: name for name, path in named(Path(path) for name, _, path in pairs if not name).items()}
    systems: dict[str, Path] = {}
    for word, (name, _, path) in zip(words, pairs, strict=True):
        if not path or (name := name or own_names[Path(path)]) in systems:
            raise InputError(f"Give each system once, as DIR or NAME=DIR. That does not hold for '{word}'.")
        systems[name] = Path(path).expanduser()
    return systems
