"""The report: one HTML file that works offline."""

import platform
from collections import Counter
from collections.abc import Mapping
from importlib.metadata import version

from mmtcheck import __version__
from mmtcheck.files import file_sha256, read_json
from mmtcheck.leaks import Audit
from mmtcheck.report import wording
from mmtcheck.report.gallery import cards, data_uri
from mmtcheck.report.outline import CorpusOutline, Provenance, Study
from mmtcheck.report.table2 import corrected_p_values
from mmtcheck.report.templating import render
from mmtcheck.results import SetResult
from mmtcheck.rows import read_rows
from mmtcheck.tsv import read_tsv

LIBRARIES = ("torch", "timm", "sacrebleu", "sacremoses", "subword-nmt", "numpy", "pillow")
# What the mean hides: a heading, the metric, its image condition, and its decimal places.
DETAILS = [
    ("male", "male_accuracy", "right", 1),
    ("female", "female_accuracy", "right", 1),
    ("mean of both", "balanced_accuracy", "right", 1),
    ("undetermined", "undetermined", "right", 1),
    ("accuracy, blank image", "gender_accuracy", "blank", 1),
    ("accuracy, other gender", "gender_accuracy", "other_gender", 1),
    ("BLEU, blank image", "bleu", "blank", 2),
    ("changed", "changed", "wrong", 1),
    ("contrastive", "contrastive", "wrong", 1),
    ("gate", "gate", "right", 3),
    ("chrF", "chrf", "right", 2),
    ("sacreBLEU", "sacrebleu", "right", 2),
]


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


def _details_of(result: SetResult) -> list[tuple[str, str, str, int]]:
    systems = result.systems.values()
    return [column for column in DETAILS if any(found.mean(*column[1:3]) is not None for found in systems)]


def render_page(study: Study, provenance: Provenance, plots: Mapping[str, bytes]) -> str:
    versions = {"mmtcheck": __version__, "Python": platform.python_version()}
    return render(
        "report.html",
        study=study,
        wording=wording,
        paper=study.paper,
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
