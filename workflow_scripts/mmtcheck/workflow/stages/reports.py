"""From scores to what people read."""

from pathlib import Path

import yaml

from mmtcheck.report.outline import CorpusOutline, Outline, Provenance
from mmtcheck.systems.interface import Needs
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.stage import STUDY, Job, Stage, given, settings_flag

PLOTS = ["awareness", "learning_curves"]
# How the work is done, which is no part of what comes out.
UNREPORTED = {
    **dict.fromkeys(
        [
            "ambiguity",
            "compute",
            "asking",
            "cluster",
            "fairseq",
            "public_files",
            "bitexts",
            "bitext_definitions",
            "eflomal",
        ],
        True,
    ),
    "download": {"timeout", "threads", "per_host", "retries", "retry_failed"},
    "backtranslation": {"threads", "requests_per_second", "timeout", "retries"},
}


def _definitions(plan: Plan) -> dict[str, dict[str, object]]:
    """Without a URL, which may hold a key. Each run says where it asked."""
    return {
        name: own.definition.model_dump(exclude_defaults=True, exclude={"url"}) for name, own in plan.systems.items()
    }


def _outline(plan: Plan) -> tuple[list[str], Outline]:
    corpora, inputs = {}, []
    for name, corpus in plan.corpora.items():
        # As in the paper's Table 1, a second test set is not counted.
        counted = [corpus.pairs_table(part) for part in corpus.tabled_parts[:2]]
        evaluation = f"{corpus.folder}/evaluation.json"
        counts = corpus.data("filter.json") if corpus.is_filtered else None
        loss = corpus.data("link_loss.tsv") if corpus.downloads else None
        hidden = corpus.data(f"{corpus.parts[0]}.hidden.json") if corpus.definition.hide else None
        inputs += given(
            *counted, hidden, evaluation, corpus.audit, counts, loss, loss and f"{corpus.folder}/manifest.tsv"
        )
        corpora[name] = CorpusOutline(
            description=corpus.description,
            evaluation=Path(evaluation),
            tables=list(map(Path, counted)),
            languages=corpus.languages,
            filter_counts=Path(counts) if counts else None,
            audit=Path(corpus.audit) if corpus.audit else None,
            hidden=Path(hidden) if hidden else None,
            link_loss=Path(loss) if loss else None,
        )
    labels = {name: plan.settings.system_definitions[name].label or name for name in plan.settings.systems}
    return inputs, Outline(study=plan.settings.study, labels=labels, rules=plan.settings.evaluation, corpora=corpora)


@Stage(
    STUDY,
    ["table1.tsv", "table2.tsv", "table2.md", "table2.tex", "scores.tsv", "controls.tsv"],
    category="Tables",
    version=2,
)
def tables(plan: Plan) -> Job:
    """Write the paper's Tables 1 and 2, and every score behind them."""
    inputs, outline = _outline(plan)
    pronouns = plan.settings.words.pronouns
    arguments = ["--outline", outline.model_dump_json(), *settings_flag(plan, words={"pronouns": pronouns})]
    return Job(inputs + given(pronouns), arguments)


@Stage(
    STUDY,
    ["report.html", *(f"plots/{name}.{kind}" for name in PLOTS for kind in ("svg", "pdf"))],
    category="Report",
    version=4,
)
def report(plan: Plan) -> Job:
    """Write the report, with the verdicts and their evidence."""
    inputs, outline = _outline(plan)
    histories: dict[str, dict[str, list[Path]]] = {name: {} for name in plan.corpora}
    photos, data_files = {}, list[str]()
    for name, corpus in plan.corpora.items():
        data_files += map(corpus.pairs_table, corpus.tabled_parts)
        for run in (run for run in plan.runs(name) if run.system in plan.needing(Needs.TRAINING)):
            inputs.append(f"{plan.run_folder(name, run.system, run.seed)}/model/history.tsv")
            histories[name].setdefault(run.system, []).append(Path(inputs[-1]))
        for test_set, part in corpus.test_sets.items():
            if corpus.photos_exist(part):
                photos[test_set] = list(map(Path, corpus.photos(part)))
                inputs += [] if corpus.downloads else corpus.photo_inputs(part)
    data_files = list(dict.fromkeys(data_files))
    reported = plan.settings.model_dump(mode="json", exclude=UNREPORTED)  # type: ignore[arg-type]
    provenance = Provenance(
        settings=yaml.safe_dump(reported | {"system_definitions": _definitions(plan)}, sort_keys=False),
        data_files=list(map(Path, data_files)),
        histories=histories,
        photos=photos,
    )
    arguments = ["--outline", outline.model_dump_json(), "--provenance", provenance.model_dump_json()]
    return Job(list(dict.fromkeys(inputs + data_files)), arguments)
