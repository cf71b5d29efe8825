"""A planned study, as its tables and its report are told of it."""

import json
from pathlib import Path
from typing import Any

from mmtcheck.report.manifest import CorpusManifest, ReportManifest, StudyManifest
from mmtcheck.settings.secrets import shown_url
from mmtcheck.wording import guided
from mmtcheck.workflow.corpus_files import CorpusFiles
from mmtcheck.workflow.params import PACE
from mmtcheck.workflow.plan import Plan

UNREPORTED = ["ambiguity", "compute", "cluster", "fairseq", "public_files", "bitexts", "bitext_definitions", "eflomal"]


def manifest_of(plan: Plan) -> StudyManifest:
    settings = plan.settings
    labels = {
        name: guided(system.definition.label or plan.defined_as(name), system.guidance)
        for name, system in plan.systems.items()
    }
    corpora = {name: _corpus_manifest(corpus) for name, corpus in plan.corpora.items()}
    return StudyManifest(study=settings.study, labels=labels, rules=settings.evaluation, corpora=corpora)


def _corpus_manifest(corpus: CorpusFiles) -> CorpusManifest:
    return CorpusManifest(
        description=corpus.description,
        evaluation=Path(corpus.folder, "evaluation.json"),
        tables=list(map(Path, corpus.first_tables)),
        languages=corpus.languages,
        filter_counts=Path(corpus.data("filter.json")) if corpus.is_filtered else None,
        audit=Path(corpus.audit) if corpus.audit else None,
        hidden=Path(corpus.data(f"{corpus.parts[0]}.hidden.json")) if corpus.definition.hide else None,
        removals=Path(corpus.removals) if corpus.removals else None,
        link_loss=Path(corpus.data("link_loss.tsv")) if corpus.downloads else None,
        is_synthetic=corpus.origin == "synthetic",
        discovery=Path(corpus.discovery) if corpus.discovery else None,
        natural=corpus.natural,
    )


def report_inputs(plan: Plan) -> ReportManifest:
    histories: dict[str, dict[str, list[Path]]] = {name: {} for name in plan.corpora}
    photos, tests, data_files = {}, {}, []
    for name, corpus in plan.corpora.items():
        data_files += [Path(corpus.pairs_table(part)) for part in corpus.tabled_parts]
        for run in plan.runs(name):
            history = Path(plan.model_folder(name, run.system, run.seed), "history.tsv")
            if plan.is_trained(run.system) and not any(history in paths for paths in histories[name].values()):
                histories[name].setdefault(run.system, []).append(history)
        for test_set, part in corpus.test_sets.items():
            tests[test_set] = Path(plan.test_folder(name, test_set))
            if corpus.photos_exist(part):
                photos[test_set] = list(map(Path, corpus.photos(part)))
    settings = _reported_settings(plan)
    return ReportManifest(settings=settings, data_files=data_files, histories=histories, photos=photos, tests=tests)


def reported_photos(plan: Plan) -> list[list[str]]:
    """Downloaded ones are left out, so that a deleted cache is not filled again for the gallery alone."""
    corpora = [corpus for corpus in plan.corpora.values() if not corpus.downloads]
    return [
        corpus.photo_inputs(part)
        for corpus in corpora
        for part in corpus.test_sets.values()
        if corpus.photos_exist(part)
    ]


def settings_behind_runs(plan: Plan) -> str:
    """For the provenance in evaluation.json. A change in any of them changes the runs, and so remakes that file."""
    reported = _reported_settings(plan)
    for definition in reported["system_definitions"].values():
        definition.pop("label", None)
    return json.dumps({name: reported[name] for name in ("probes", "wrong_images", "system_definitions")})


def _reported_settings(plan: Plan) -> dict[str, Any]:
    left_out: dict[str, Any] = dict.fromkeys(UNREPORTED, True) | {name: keys or True for name, keys in PACE.items()}
    reported = plan.settings.model_dump(mode="json", exclude=left_out)
    if url := plan.settings.backtranslation.url:
        reported["backtranslation"]["url"] = shown_url(url)
    reported["system_definitions"] = {  # Each run says where it asked.
        plan.defined_as(name): system.definition.without_secrets().model_dump(exclude_defaults=True, exclude={"url"})
        for name, system in plan.systems.items()
    }
    return reported
