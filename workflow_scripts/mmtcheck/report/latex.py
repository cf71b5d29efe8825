"""Table 2 in LaTeX, to go into a paper as it is."""

import unicodedata
from collections.abc import Callable
from itertools import groupby
from textwrap import shorten

from mmtcheck.evaluation.results import SystemResult
from mmtcheck.evaluation.table import Results
from mmtcheck.report.printed import GridCell, grid
from mmtcheck.report.wording import legend, notes

ESCAPES = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "*": "{*}",
    "↓": r"$\downarrow$",
    "↑": r"$\uparrow$",
}
# What pdfLaTeX sets without any package.
SETTABLE = set("àáâãäåçèéêëìíîïñòóôõöøùúûüýÿßæœłćčďěğıńňřśşšťůźżž‘’“”–—")
MARKS: list[tuple[str, str, Callable[[SystemResult], bool]]] = [
    (r"\ast", "uses the image", lambda found: found.verdict == "uses image"),
    ("s", "but only slightly", lambda found: found.slight),
    (r"\diamond", "but not in every seed", lambda found: 0 < found.seeds_using < len(found.seeds)),
    (r"\circ", "ignores the image", lambda found: found.verdict == "ignores image"),
    ("?", "inconclusive", lambda found: found.verdict == "inconclusive"),
    (r"\times", "does not translate", lambda found: found.reads_source is False),
    ("+", "better than the text-only baseline", lambda found: found.benefit == "helps"),
    ("=", "no better than the text-only baseline", lambda found: found.benefit == "does not help"),
    ("!", "see the cautions", lambda found: bool(found.cautions)),
]
CAUTIONS_CHARACTERS = 1200


def _text(text: str) -> str:
    def settable(character: str) -> str:
        known = " " <= character <= "~" or character.lower() in SETTABLE or character == "İ"
        return ESCAPES.get(character, character if known else f"(U+{ord(character):04X})")

    return "".join(map(settable, unicodedata.normalize("NFC", " ".join(text.split()))))


def _cell(cell: GridCell) -> str:
    marks = " ".join(f"{{{mark}}}" for mark, _, holds in MARKS if cell.judged and holds(cell.judged))
    return _text(cell.text) + (f"$^{{{marks}}}$" if marks else "")


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _caption(results: Results) -> str:
    cells = results.cells()
    used = [f"${mark}$~{meaning}" for mark, meaning, holds in MARKS if any(holds(found) for *_, found in cells)]
    marks = f"Marks, from a permutation test of the right photo against wrong ones: {'; '.join(used)}." if used else ""
    return " ".join(filter(None, [_text(legend(results)), marks, *map(_text, notes(results))]))


def latex(results: Results) -> str:
    """The reasons are comments, for the author to take into the text."""
    columns, (_, rows) = results.columns(), grid(results)
    sets = [
        rf"\multicolumn{{{len(list(group))}}}{{c}}{{{_text(name)}}}" for name, group in groupby(columns, lambda c: c[0])
    ]
    named = [(f"{results.labels[system]} on {name}", found) for name, system, found in results.cells()]
    cautions = " ".join(f"{where}: {' '.join(found.cautions)}" for where, found in named if found.cautions)
    cautions = shorten(cautions, CAUTIONS_CHARACTERS, placeholder=" ... The report has the rest.")
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}",
            *(
                " ".join(f"% {where}: {' Caution: '.join([found.reason, *found.cautions])}".split())
                for where, found in named
            ),
            r"\begin{table*}",
            r"\centering",
            r"\resizebox*{!}{\ifdim\totalheight>0.6\textheight 0.6\textheight\else\totalheight\fi}{%",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'l' * len(columns)}}}",
            r"\toprule",
            _row(["", *sets]),
            _row(["Model", *(_text(metric.label) for _, metric in columns)]),
            r"\midrule",
            *(_row(list(map(_cell, row))) for row in rows),
            r"\bottomrule",
            r"\end{tabular}}}",
            rf"\caption{{{_caption(results)}}}",
            *(
                [rf"\smallskip\parbox{{\linewidth}}{{\footnotesize\raggedright Cautions. {_text(cautions)}}}"]
                if cautions
                else []
            ),
            r"\end{table*}",
        ]
    )
