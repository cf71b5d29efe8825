"""Score runs on their test sets, with intervals, paired tests and verdicts.

example:
  mmtcheck evaluate --test test/flickr8k --run transformer 1 text_only/ --run gated 1 gated/ \\
                    --baseline transformer -o evaluation.json
"""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path

from mmtcheck.conditions import DETAILS_FILE, RIGHT, HeldOutSet
from mmtcheck.errors import InputError, suggest
from mmtcheck.evaluation.comparison import Comparison, Output
from mmtcheck.evaluation.examples import changed_examples
from mmtcheck.evaluation.metrics import Scorer
from mmtcheck.files import read_json, read_parallel
from mmtcheck.gender import gender_lexicon
from mmtcheck.leaks import Audit
from mmtcheck.progress import log
from mmtcheck.results import CorpusResult, Score
from mmtcheck.steps.options import add_output, add_settings, settings_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--test", type=Path, nargs="+", required=True, metavar="DIR", help="from `mmtcheck test-set`")
    parser.add_argument(
        "--run", dest="runs", nargs=3, action="append", default=[], metavar=("SYSTEM", "SEED", "DIR"),
        help="DIR holds SET/CONDITION.txt",
    )  # fmt: skip
    parser.add_argument("--baseline", metavar="SYSTEM", help="the text-only system, which the others are compared with")
    parser.add_argument("--lang", default="en", help="the references' language (default: en)")
    parser.add_argument("--audit", type=Path, metavar="AUDIT.json", help="to score the sentences that do not leak")
    add_output(parser, "EVALUATION.json", "what `mmtcheck tables` reads")
    add_settings(parser)


def run(args: Namespace) -> None:
    if not args.runs:
        raise InputError("There is no --run to score. In a study, the target `test_sets` writes what to translate.")
    settings, results = settings_of(args), {}
    audit = Audit.load(args.audit) if args.audit else None
    for folder in args.test:
        test, systems = HeldOutSet.load(folder), defaultdict(list)
        for system, seed, translations in args.runs:
            if not seed.isdigit():
                raise InputError(f"--run {system}: the seed is '{seed}', not a number.")
            if (own := Path(translations, test.name)).is_dir():
                systems[system].append(_read_output(own, int(seed), folder, test))
        for system, outputs in systems.items():
            if len({tuple(output.translations) for output in outputs}) > 1:
                raise InputError(f"The seeds of {system} do not all have the same files for {test.name}.")
        leaks = list(map(audit.leaks, test.sources)) if audit else None
        scorer = Scorer(test.references, args.lang, gender_lexicon(settings, args.lang), leaks)
        result = Comparison(scorer, test.images.get(RIGHT), settings.evaluation).of(systems, args.baseline)
        for system, found in result.systems.items():
            found.examples.extend(changed_examples(test, systems[system][0].translations, scorer))
        results[test.name] = result
    CorpusResult(sets=results).save(args.output)


def _read_output(folder: Path, seed: int, test_folder: Path, test: HeldOutSet) -> Output:
    conditions = [
        RIGHT,
        *(name for name in test.images if name != RIGHT and (folder / f"{name}.txt").exists()),
    ]
    for stray in sorted({path.stem for path in folder.glob("*.txt")} - set(conditions)):
        log.warning(
            f"{folder / stray}.txt is not scored: no image list has that name. {suggest(stray, test.images or [RIGHT])}"
        )
    _, *texts = read_parallel([test_folder / "reference.txt", *(folder / f"{name}.txt" for name in conditions)])
    details = read_json(folder / DETAILS_FILE) if (folder / DETAILS_FILE).exists() else {}
    measured = [
        Score(seed=seed, condition=condition, metric=metric, value=value)
        for condition, values in details.items()
        for metric, value in values.items()
    ]
    return Output(seed, dict(zip(conditions, texts, strict=True)), measured)
