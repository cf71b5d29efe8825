"""The jobs of rules/report.smk."""

from pathlib import Path

import yaml

from mmtcheck.report.outline import CorpusOutline, Outline, Provenance
from mmtcheck.workflow.job import Job, files, given, settings_flag
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.sources import MAIN

# How the work is done, which is no part of what comes out.
UNREPORTED = {
    **dict.fromkeys(
        ["compute", "cluster", "fairseq", "public_files", "bitexts", "bitext_definitions", "eflomal"], True
    ),
    "download": {"timeout", "threads", "per_host", "retries", "retry_failed"},
    "backtranslation": {"threads", "requests_per_second", "timeout", "retries"},
}


def _outline(plan: Plan) -> tuple[list[str], Outline]:
    corpora, inputs = {}, []
    for name, corpus in plan.corpora.items():
        # As in the paper's Table 1, a second test set is not counted.
        counted = [corpus.pairs_table(part) for part in corpus.parts[:2]]
        evaluation = f"{corpus.folder}/evaluation.json"
        counts = corpus.data("filter.json") if corpus.is_filtered else None
        loss = corpus.data("link_loss.tsv") if corpus.downloads else None
        inputs += given(*counted, evaluation, corpus.audit, counts, loss, loss and f"{corpus.folder}/manifest.tsv")
        corpora[name] = CorpusOutline(
            description=corpus.description,
            evaluation=Path(evaluation),
            tables=list(map(Path, counted)),
            languages=corpus.languages,
            filter_counts=Path(counts) if counts else None,
            audit=Path(corpus.audit) if corpus.audit else None,
            link_loss=Path(loss) if loss else None,
        )
    labels = {name: plan.settings.system_definitions[name].label or name for name in plan.settings.systems}
    return inputs, Outline(study=plan.settings.study, labels=labels, rules=plan.settings.evaluation, corpora=corpora)


def tables(plan: Plan) -> Job:
    inputs, outline = _outline(plan)
    pronouns = plan.settings.words.pronouns
    arguments = ["--outline", outline.model_dump_json(), *settings_flag(plan, words={"pronouns": pronouns})]
    return Job(inputs + given(pronouns), arguments)


def report(plan: Plan) -> Job:
    inputs, outline = _outline(plan)
    histories: dict[str, dict[str, list[Path]]] = {name: {} for name in plan.corpora}
    photos, data_files = {}, list[str]()
    for name, corpus in plan.corpora.items():
        data_files += map(corpus.pairs_table, corpus.parts)
        ours = [run for run in plan.runs(name) if not run.external]
        for run in ours:
            inputs.append(f"{run.folder}/model/history.tsv")
            histories[name].setdefault(run.system, []).append(Path(inputs[-1]))
        for system in filter(plan.reads_images, histories[name]):
            data_files += map(corpus.feature_index, [MAIN, *plan.test_sets(name, system).values()])
        for test_set, part in corpus.test_sets.items():
            if corpus.photos_exist(part):
                photos[test_set] = list(map(Path, files(corpus.photos(part))))
    data_files = list(dict.fromkeys(data_files))
    provenance = Provenance(
        settings=yaml.safe_dump(plan.settings.model_dump(mode="json", exclude=UNREPORTED), sort_keys=False),  # type: ignore[arg-type]
        data_files=list(map(Path, data_files)),
        histories=histories,
        photos=photos,
    )
    arguments = ["--outline", outline.model_dump_json(), "--provenance", provenance.model_dump_json()]
    return Job(list(dict.fromkeys(inputs + data_files)), arguments)
