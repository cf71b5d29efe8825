"""Results as the files of a folder."""

from collections.abc import Iterable
from pathlib import Path

from mmtcheck.evaluation.table import Results
from mmtcheck.report import tables
from mmtcheck.report.latex import latex
from mmtcheck.report.overview import Overview
from mmtcheck.report.printed import markdown
from mmtcheck.storage.files import write_bytes, write_lines, write_tsv

REPORT = "report.html"
RESULT_FILES = [REPORT, "scores.tsv", "lines.tsv", "by.tsv", "table2.tsv", "table2.md", "table2.tex"]
RESULT_FILES += ["awareness.pdf", "awareness.svg", "curve.pdf", "curve.svg", "guidance.pdf", "guidance.svg"]
# What a check's folder has beside those.
TRANSLATIONS, TESTS, RECORDS = "translations", "test", "result.json"
PHOTO_CHECKSUMS = "photos.sha256"  # beside each cell's translations, as `sha256sum` prints them


def write_results(results: Results, folder: Path, inputs: Iterable[Path] = ()) -> None:
    """The tables, the plot and the report, which has the checksums of the `inputs`."""
    from mmtcheck.report.page import write_page  # Its libraries would slow every command's start.

    write_tables(results, folder)
    plots = _plots(results)
    for name, content in plots.items():
        write_bytes(folder / name, content)
    write_page(folder / REPORT, results, inputs, plots)


def write_tables(results: Results, folder: Path) -> None:
    write_tsv(folder / "scores.tsv", tables.SCORES_HEADER, tables.scores_rows(results))
    write_tsv(folder / "by.tsv", tables.GROUPS_HEADER, tables.group_rows(results))
    write_tsv(folder / "lines.tsv", *tables.lines_table(results))
    rows = list(tables.table2_rows(results))
    write_tsv(folder / "table2.tsv", list(rows[0]), [list(row.values()) for row in rows])
    write_lines(folder / "table2.md", [markdown(results)])
    write_lines(folder / "table2.tex", [latex(results)])


def _plots(results: Results) -> dict[str, bytes]:
    """By file name. One verdict makes no figure, nor does a quick check, and then matplotlib is not even loaded."""
    if results.is_quick or len(Overview(results).judged) < 2:
        return {}
    from mmtcheck.report import plots

    return plots.of_drops(results)
