"""The report: one HTML file that works offline."""

import platform
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from matplotlib.figure import Figure

from mmtcheck import __version__
from mmtcheck.alignment.hidden import Hidden
from mmtcheck.alignment.leaks import Audit
from mmtcheck.corpora.rows import read_rows
from mmtcheck.evaluation import wording as numbers
from mmtcheck.evaluation.conditions import NO_PHOTO, PROBES, RIGHT, WRONG, Condition
from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.evaluation.results import CorpusResult, SetResult
from mmtcheck.report import controls, plots, wording
from mmtcheck.report.findings import Findings
from mmtcheck.report.gallery import cards, data_uri
from mmtcheck.report.outline import CorpusOutline, Outline, Provenance
from mmtcheck.report.printed import PAIRS_HEADER, pair_rows
from mmtcheck.report.prompts import leading_spreads
from mmtcheck.report.table2 import corrected_p_values
from mmtcheck.report.templating import render
from mmtcheck.storage.files import file_sha256, read_json, write_bytes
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
    """What the mean hides: a heading, a metric and its condition for each row."""

    def exists(metric: Metric, condition: Condition) -> bool:
        return any(found.mean(metric.name, condition) is not None for found in result.systems.values())

    details = [m for m in METRICS.values() if m.place == "details"]
    columns = [(m.label, m, RIGHT if exists(m, RIGHT) else WRONG) for m in details]
    columns += [
        (f"{m.label}, {p.label}", m, p) for m in METRICS.values() if m not in details for p in [*PROBES, NO_PHOTO]
    ]
    return [column for column in columns if exists(*column[1:])]


def study_sections(outline: Outline, provenance: Provenance) -> dict[str, object]:
    """What a study's page has beyond its results."""
    corpora = outline.corpora
    return {
        "funnels": {name: funnel(corpus) for name, corpus in corpora.items() if corpus.tables},
        "link_loss": {name: list(read_tsv(c.link_loss)) for name, c in corpora.items() if c.link_loss},
        "audits": {
            name: (Audit.load(c.audit), CorpusResult.load(c.evaluation).sets) for name, c in corpora.items() if c.audit
        },
        "hidden": {name: Hidden.load(c.hidden) for name, c in corpora.items() if c.hidden},
        "settings": provenance.settings,
        "checksums": {path: file_sha256(path) for path in provenance.data_files},
    }


def write_page(
    path: Path,
    findings: Findings,
    photos: Mapping[str, Sequence[Path]],
    drawings: Mapping[str, Callable[[float], Figure]] | None = None,
    **sections: object,
) -> None:
    """`photos` says for each test set where its photos lie. A drawing is made for a width."""
    drawings = drawings or {"awareness": partial(plots.awareness, findings)}
    details = {name: _details_of(result) for name, result in findings.sets.items()}
    terms = dict.fromkeys(term for columns in details.values() for _, *both in columns for term in both)
    terms |= dict.fromkeys(metric for _, metric in findings.columns())
    versions = {"mmtcheck": __version__, "Python": platform.python_version()}
    page = render(
        "report.html",
        findings=findings,
        wording=wording,
        control_in_words=controls.in_words,
        numbers=numbers,
        terms=[term for term in terms if term not in (RIGHT, WRONG)],
        right_and_wrong=(RIGHT, WRONG),
        any_verdict=any(found.verdict for *_, found in findings.results()),
        details=details,
        p_values=corrected_p_values(findings),
        prompt_spreads=leading_spreads(findings),
        pairs=(PAIRS_HEADER, pair_rows(findings)),
        plots={
            name: [data_uri(plots.render(draw(width), "svg"), "image/svg+xml") for width in (plots.WIDE, plots.NARROW)]
            for name, draw in drawings.items()
        },
        cards=cards(findings, photos),
        versions=versions | {name: version(name) for name in LIBRARIES},
        **dict.fromkeys(["funnels", "hidden", "audits", "settings", "checksums"], ()) | sections,
    )
    write_bytes(path, page.encode())
