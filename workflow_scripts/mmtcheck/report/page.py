"""The report: one HTML file that works offline."""

import platform
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from mmtcheck import __version__
from mmtcheck.evaluation import wording as numbers
from mmtcheck.evaluation.conditions import NO_PHOTO, PROBES, RIGHT, WRONG, Condition
from mmtcheck.evaluation.metrics.interface import Metric
from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.evaluation.results import SetResult
from mmtcheck.report import controls, wording
from mmtcheck.report.claims import claim
from mmtcheck.report.findings import Findings
from mmtcheck.report.gallery import Specimen, cards, data_uri
from mmtcheck.report.latex import latex
from mmtcheck.report.overview import Overview
from mmtcheck.report.printed import PAIRS_HEADER, pair_rows
from mmtcheck.report.prompts import leading_spreads
from mmtcheck.report.table2 import corrected_p_values
from mmtcheck.report.templating import render
from mmtcheck.storage.files import write_bytes

LIBRARIES = ("torch", "timm", "sacrebleu", "sacremoses", "subword-nmt", "numpy", "pillow")
MEDIA_TYPES = {".tex": "application/x-tex", ".svg": "image/svg+xml", ".pdf": "application/pdf"}
OF_A_STUDY = ["funnels", "hidden", "audits", "settings", "narrow_curves"]


def _details_of(result: SetResult) -> list[tuple[Metric, Condition]]:
    """What the mean hides: a metric and its condition for each row."""

    def exists(metric: Metric, condition: Condition) -> bool:
        return any(found.mean(metric.name, condition) is not None for found in result.systems.values())

    details = [m for m in METRICS.values() if m.place == "details"]
    rows = [(m, RIGHT if exists(m, RIGHT) else WRONG) for m in details]
    rows += [(m, probe) for m in METRICS.values() if m not in details for probe in [*PROBES, NO_PHOTO]]
    return [row for row in rows if exists(*row)]


def comparison_plots(findings: Findings) -> dict[str, bytes]:
    """By file name. One verdict makes no figure, nor does a quick check, and then matplotlib is not even loaded."""
    if findings.is_quick or len(Overview(findings).judged) < 2:
        return {}
    from mmtcheck.report import plots

    return plots.as_files("awareness", plots.awareness(findings))


def write_page(
    path: Path,
    findings: Findings,
    photos: Mapping[str, Sequence[Path]],
    checksums: Mapping[str, str],
    plots: Mapping[str, bytes],
    specimens: Mapping[str, Specimen] | None = None,
    of_study: Mapping[str, object] | None = None,
) -> None:
    """`photos` says for each test set where its photos lie. `plots` are files, by name, for the reader to take away."""
    files = {"table2.tex": f"{latex(findings)}\n".encode(), **plots}
    versions = {"mmtcheck": __version__, "Python": platform.python_version()}
    page = render(
        "report.html",
        findings=findings,
        overview=Overview(findings),
        claim=partial(claim, findings),
        files={name: data_uri(content, MEDIA_TYPES[Path(name).suffix]) for name, content in files.items()},
        wording=wording,
        control_in_words=controls.in_words,
        numbers=numbers,
        right_and_wrong=(RIGHT, WRONG),
        details={name: _details_of(result) for name, result in findings.sets.items()},
        p_values=corrected_p_values(findings),
        prompt_spreads=leading_spreads(findings),
        pairs_header=PAIRS_HEADER,
        pairs={name: pair_rows(findings, result) for name, result in findings.sets.items() if result.pairs},
        cards=cards(findings, photos),
        specimens=specimens or {},
        checksums=checksums,
        versions=versions | {name: version(name) for name in LIBRARIES},
        **{**dict.fromkeys(OF_A_STUDY, ()), **(of_study or {})},
    )
    write_bytes(path, page.encode())
