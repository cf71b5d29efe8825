"""Steps that compare the aligners."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

from mmtcheck.alignment.accuracy import with_gold
from mmtcheck.alignment.comparison import HEADER, HMM, OVERVIEW_HEADER, compare, example, overview
from mmtcheck.alignment.dictionary import Dictionary
from mmtcheck.alignment.ebmt.translator import ExampleTranslator, Task, translations, tune
from mmtcheck.alignment.links import eflomal_links
from mmtcheck.alignment.methods import USE_WORD_ALIGNER
from mmtcheck.alignment.pair import pairs_of
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.commands.alignment import (
    ALIGNER_WEIGHTS,
    GOLD,
    LINK_FORMS,
    bitext_argument,
    dictionary_argument,
    dictionary_of,
    links_in,
    parameters_of,
    read_pairs,
    read_to_align,
)
from mmtcheck.commands.options import argument, command, output
from mmtcheck.report.templating import render
from mmtcheck.runtime.progress import log
from mmtcheck.storage.files import Cell, read_json, read_tsv, write_bytes, write_json, write_lines, write_tsv

PAIR_NAME = argument("--name", required=True, help="of the language pair")


@command(
    PAIR_NAME,
    dictionary_argument(required=True),
    ALIGNER_WEIGHTS,
    bitext_argument("--test", "test pairs"),
    GOLD,
    argument("--links", type=Path, help="your word aligner's, to compare as well"),
    bitext_argument("--eflomal", "train eflomal on these pairs, to compare it as well", required=False),
    argument("--unseen", type=Path, metavar="FILE", help="a dictionary learned without the test pairs"),
    *LINK_FORMS,
    output("DIR", "gets alignment.tsv, overview.tsv and example.json"),
)
def compare_aligners_command(args: Namespace) -> None:
    """Measure every aligner on one test set, with the ablation of SPA's restrictions and paired tests.

    example:
      mmtcheck compare-aligners --name fr-en --dictionary fr-en.safetensors --weights weights.json \\
                                --test test.fr test.en --gold test.links -o fr-en/
    """
    test, dictionary, tuned = read_to_align(args.test), dictionary_of(args), parameters_of(args)
    golds = [(links_in(path, test, args, True), links_in(path, test, args)) for path in args.gold]
    seen, train = {HMM: pairs_of(test, dictionary)}, args.eflomal and read_pairs(args.eflomal)
    unseen = {HMM: pairs_of(test, Dictionary.load(args.unseen))} if args.unseen else {}
    if train:
        seen["eflomal"] = pairs_of(test, dictionary, eflomal_links(train, test))
        unseen |= {"eflomal": pairs_of(test, dictionary, eflomal_links(train, test, unseen=True))} if unseen else {}
    if args.links:
        seen[f"file {args.links.name}"] = pairs_of(test, dictionary, links_in(args.links, test, args))
    gold_pairs = {name: with_gold(pairs, [links for _, links in golds]) for name, pairs in seen.items()}
    rows = compare(gold_pairs, tuned, [path.name for path in args.gold])
    write_tsv(args.output / "alignment.tsv", ["bitext", *HEADER], ([args.name, *row] for row in rows))
    rows = [*overview("seen", seen, golds, tuned), *overview("unseen", unseen, golds, tuned)]
    write_tsv(args.output / "overview.tsv", ["bitext", *OVERVIEW_HEADER], ([args.name, *row] for row in rows))
    write_json(args.output / "example.json", example(gold_pairs[HMM], tuned))


@command(
    PAIR_NAME,
    bitext_argument("--train", "the examples"),
    ALIGNER_WEIGHTS,
    argument("--dev", type=Path, nargs="+", required=True, metavar="FILE", help="a source, then references"),
    argument("--test", type=Path, nargs="+", required=True, metavar="FILE", help="a source, then references"),
    output("DIR", "gets ebmt.tsv, ablation.tsv, and each aligner's translations and decoder weights"),
)
def compare_ebmt_command(args: Namespace) -> None:
    """Tune the example-based translator with each aligner in the same way, and test it on ten sets.

    example:
      mmtcheck compare-ebmt --name fr-en --train train.fr train.en --dev dev.fr dev.en --test test.fr test.en -o ebmt/
    """
    from mmtcheck.alignment.ebmt import experiment

    development, test, examples = Task.read(args.dev), Task.read(args.test), read_pairs(args.train)
    experiment.equal_parts(test)
    translator = ExampleTranslator(examples, train_dictionary(examples), parameters_of(args))
    outputs, development_bleu = {}, {}
    variants: dict[str, dict[str, list[str]]] = {name: {} for name in experiment.ABLATIONS}
    for aligner in experiment.ALIGNERS:
        to_tune, to_test = (translator.lattices(task.sentences, aligner) for task in (development, test))
        for name in experiment.ABLATIONS if aligner in experiment.ABLATED_ALIGNERS else ():
            weights, _ = tune(
                translator.search_spaces(experiment.ablated(to_tune, name)), development, experiment.WIDER_CHOICES
            )
            variants[name][aligner] = translations(translator.search_spaces(experiment.ablated(to_test, name)), weights)
        weights, development_bleu[aligner] = tune(translator.search_spaces(to_tune), development)
        log.info(f"{aligner}: development BLEU {development_bleu[aligner]:.2f}")
        outputs[aligner] = translations(translator.search_spaces(to_test), weights)
        write_json(args.output / f"{aligner}.weights.json", weights)
        write_lines(args.output / f"{aligner}.txt", outputs[aligner])
    rows = [
        {
            "bitext": args.name,
            "aligner": aligner,
            "links": HMM if aligner in (*USE_WORD_ALIGNER, "spa-links") else None,
            "development_bleu": round(development_bleu[aligner], 2),
            **scores,
        }
        for aligner, scores in experiment.compare(test, outputs).items()
    ]
    decoders = {"whole": outputs} | variants
    gains = [
        {"bitext": args.name, "decoder": name, **experiment.gain_of_spa(test, lines)}
        for name, lines in decoders.items()
    ]
    _write_records(args.output / "ablation.tsv", gains)
    _write_records(args.output / "ebmt.tsv", rows)


@command(
    argument("folders", type=Path, nargs="+", metavar="DIR", help="from `mmtcheck compare-aligners`"),
    output("DIR", "gets alignment.tsv, alignment_overview.tsv and alignment.html"),
)
def alignment_report_command(args: Namespace) -> None:
    """Join the language pairs' results into alignment.tsv, and show them in alignment.html.

    example:
      mmtcheck alignment-report fr-en/ zh-en/ -o results/
    """
    results = [(list(read_tsv(f / "alignment.tsv", ["bitext"])), read_json(f / "example.json")) for f in args.folders]
    overviews = [path for folder in args.folders if (path := folder / "overview.tsv").exists()]
    main = [row for path in overviews for row in read_tsv(path, ["bitext"])]
    write_bytes(args.output / "alignment.html", render("alignment.html", results=results, overview=main).encode())
    write_tsv(
        args.output / "alignment_overview.tsv", ["bitext", *OVERVIEW_HEADER], (list(row.values()) for row in main)
    )
    _write_records(args.output / "alignment.tsv", [row for table, _ in results for row in table])


def _write_records(path: Path, records: Sequence[Mapping[str, Cell]]) -> None:
    write_tsv(path, list(records[0]), (list(record.values()) for record in records))
