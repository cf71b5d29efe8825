"""The report: one HTML file that works offline."""

import platform
from collections import Counter
from collections.abc import Mapping
from importlib.metadata import version

from mmtcheck import __version__
from mmtcheck.alignment.leaks import Audit
from mmtcheck.corpora.rows import read_rows
from mmtcheck.evaluation.conditions import PROBES, RIGHT, WRONG, Condition
from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.evaluation.results import SetResult
from mmtcheck.report import wording
from mmtcheck.report.gallery import cards, data_uri
from mmtcheck.report.outline import CorpusOutline, Provenance, Study
from mmtcheck.report.table2 import corrected_p_values
from mmtcheck.report.templating import render
from mmtcheck.storage.files import file_sha256, read_json
from mmtcheck.storage.tsv import read_tsv

LIBRARIES = ("torch", "timm", "sacrebleu", "sacremoses", "subword-nmt", "numpy", "pillow")


def funnel(corpus: CorpusOutline) -> list[tuple[str, int]]:
    """How many captions are left after each stage, and where they end up."""
    splits = Counter(row.split for table in corpus.tables for row in read_rows(table))
    stages = []
    if corpus.filter_counts:
        counts = read_json(corpus.filter_counts)
        stages.append(("captions read", left := counts["read"]))
        for rule, removed in counts["removed"].items():
            stages.append((f"left after removing {removed:,}: {rule}", left := left - removed))
        if left != splits.total():
            causes = "no photo, an ignored split, or a leak"
            stages.append((f"left after removing {left - splits.total():,}: {causes}", splits.total()))
    return stages + [(f"{name} split", count) for name, count in splits.most_common()]


def _details_of(result: SetResult) -> list[tuple[str, Metric, Condition]]:
    """What the mean hides: a heading, a metric and its condition for each column."""

    def exists(metric: Metric, condition: Condition) -> bool:
        return any(found.mean(metric.name, condition) is not None for found in result.systems.values())

    columns = [(m.label, m, RIGHT if exists(m, RIGHT) else WRONG) for m in METRICS.values() if m.place == "details"]
    columns += [
        (f"{m.label}, {probe.label}", m, probe) for m in METRICS.values() if m.place != "details" for probe in PROBES
    ]
    return [column for column in columns if exists(*column[1:])]


def render_page(study: Study, provenance: Provenance, plots: Mapping[str, bytes]) -> str:
    versions = {"mmtcheck": __version__, "Python": platform.python_version()}
    return render(
        "report.html",
        study=study,
        wording=wording,
        paper=study.paper,
        terms=[*(metric for metric in METRICS.values() if metric.meaning), *PROBES],
        right_and_wrong=(RIGHT, WRONG),
        any_verdict=any(found.verdict for result in study.sets.values() for found in result.systems.values()),
        details={name: _details_of(result) for name, result in study.sets.items()},
        p_values=corrected_p_values(study),
        plots={name: data_uri(svg, "image/svg+xml") for name, svg in plots.items()},
        funnels={name: funnel(corpus) for name, corpus in study.outline.corpora.items()},
        link_loss={n: list(read_tsv(c.link_loss)) for n, c in study.outline.corpora.items() if c.link_loss},
        audits={name: Audit.load(c.audit) for name, c in study.outline.corpora.items() if c.audit},
        cards=cards(study, provenance.photos),
        settings=provenance.settings,
        versions=versions | {name: version(name) for name in LIBRARIES},
        checksums={path: file_sha256(path) for path in provenance.data_files},
    )
