"""Table 2 in LaTeX, to go into a paper as it is."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from textwrap import shorten, wrap
from typing import NamedTuple

from mmtcheck.evaluation.results import SystemResult
from mmtcheck.evaluation.table import Results
from mmtcheck.metrics.metric import Metric
from mmtcheck.report.printed import GridCell, grid
from mmtcheck.report.wording import legend, notes, overriding
from mmtcheck.wording import sentences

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
    (r"\dagger", "lets a contrary photo overrule a clear source", lambda found: bool(overriding(found))),
    ("+", "better than the text-only baseline", lambda found: found.benefit == "helps"),
    ("=", "no better than the text-only baseline", lambda found: found.benefit == "does not help"),
    ("!", "see the cautions", lambda found: bool(found.cautions)),
]
CAUTIONS_CHARACTERS = 1200
# What a page of the class `article` holds at 11 points, which is less than most others do.
MOST_COLUMNS, PAGE_LINES, CAPTION_LINES = 3, 42, 11
LABEL_CHARACTERS, CELL_CHARACTERS, REMARK_CHARACTERS = 20, 17, 75
BREAKS = re.compile(r"(?<=[/_-])(?=\w)|(?<=[^\W_]{14})(?=\w{4})")


class Block(NamedTuple):
    """Some rows under their heading. They take so many lines of `height`."""

    rows: list[str]
    height: int
    columns: int


def _text(text: str) -> str:
    def settable(character: str) -> str:
        known = " " <= character <= "~" or character.lower() in SETTABLE or character == "İ"
        return ESCAPES.get(character, character if known else rf"(U+{ord(character):04X})\allowbreak{{}}")

    return "".join(map(settable, unicodedata.normalize("NFC", " ".join(text.split()))))


def _cell(cell: GridCell) -> str:
    marks = " ".join(f"{{{mark}}}" for mark, _, holds in MARKS if cell.judged and holds(cell.judged))
    return _text(cell.text).replace("$ ", "$~") + (f"$^{{{marks}}}$" if marks else "")


def _row(cells: Sequence[str]) -> str:
    return " & ".join(rf"\raggedright {cell}" for cell in cells) + r" \tabularnewline"


def _name(text: str) -> str:
    """A word that is too long for a cell may break."""
    words = (BREAKS.split(word) if len(word) >= CELL_CHARACTERS else [word] for word in text.split())
    return " ".join(r"\allowbreak{}".join(map(_text, pieces)) for pieces in words)


def _lines(text: str, characters: int) -> int:
    """About how many it takes in print."""
    return max(1, len(wrap(re.sub(r"\\[a-z]+|[$\\{}]", "", _text(text)), characters)))


def _caption(results: Results) -> str:
    cells = results.cells()
    used = [f"${mark}$~{meaning}" for mark, meaning, holds in MARKS if any(holds(found) for *_, found in cells)]
    marks = f"Marks, from a permutation test of the right photo against wrong ones: {'; '.join(used)}." if used else ""
    return sentences(_text(legend(results)), marks)


def _batches(results: Results) -> list[list[int]]:
    """The columns' places, a few at a time. A test set's stay together where they can, and else are split evenly."""
    names, batches = [name for name, _ in results.columns()], list[list[int]]()
    for _, group in groupby(range(len(names)), names.__getitem__):
        places = list(group)
        size = math.ceil(len(places) / math.ceil(len(places) / MOST_COLUMNS))
        for part in (places[start : start + size] for start in range(0, len(places), size)):
            if batches and len(batches[-1] + part) <= MOST_COLUMNS:
                batches[-1] += part
            else:
                batches.append(part)
    return batches


def _heading(results: Results, columns: Sequence[tuple[str, Metric]]) -> Block:
    spans = Counter(f"{name} (synthetic)" if results.is_synthetic(name) else name for name, _ in columns)
    sets = [
        rf"\multicolumn{{{n}}}{{p{{{0.215 * n:.3f}\linewidth}}}}{{\raggedright {_name(name)}}}"
        for name, n in spans.items()
    ]
    metrics = [metric.label for _, metric in columns]
    height = 1 + max(_lines(name, n * CELL_CHARACTERS) for name, n in spans.items())
    height += max(_lines(label, CELL_CHARACTERS) for label in metrics)
    rows = [rf" & {' & '.join(sets)} \tabularnewline", _row(["Model", *map(_name, metrics)]), r"\midrule"]
    return Block(rows, height, len(columns))


def _blocks(results: Results) -> Iterator[Block]:
    """They stand under each other, so that the type need not shrink."""
    columns, (_, rows) = results.columns(), grid(results)
    for batch in _batches(results):
        block = empty = _heading(results, [columns[place] for place in batch])
        for label, *cells in rows:
            lines = max(_lines(label.text, LABEL_CHARACTERS), *(_lines(cells[p].text, CELL_CHARACTERS) for p in batch))
            if block.height + lines > PAGE_LINES - CAPTION_LINES:
                yield block
                block = empty
            row = _row([_name(label.text), *(_cell(cells[place]) for place in batch)])
            block = Block([*block.rows, row], block.height + lines, len(batch))
        yield block


def _table(blocks: Sequence[Block], remarks: Sequence[str], caption: str) -> list[str]:
    columns = max((block.columns for block in blocks), default=1)
    widths = rf"p{{0.27\linewidth}}*{{{columns}}}{{p{{{0.215 if columns == MOST_COLUMNS else 0.27}\linewidth}}}}"
    rows = [row for number, block in enumerate(blocks) for row in [r"\midrule" if number else r"\toprule", *block.rows]]
    tabular = [rf"\begin{{tabular}}{{@{{}}{widths}@{{}}}}", *rows, r"\bottomrule", r"\end{tabular}"] if rows else []
    below = [rf"\par\smallskip\parbox{{\linewidth}}{{\raggedright {_text(remark)}}}" for remark in remarks]
    start = [r"\begin{table*}", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
    return [*start, *tabular, rf"\caption{{{caption}}}", *below, r"\end{table*}"]


def latex(results: Results) -> str:
    """The reasons are comments, for the author to take into the text. It has a table for each page that it needs."""
    named = [(f"{results.labels[system]} on {name}", found) for name, system, found in results.cells()]
    cautions = " ".join(f"{where}: {' '.join(found.cautions)}" for where, found in named if found.cautions)
    cautions = shorten(cautions, CAUTIONS_CHARACTERS, placeholder=" ... The report has the rest.")
    remarks = [*notes(results), *([f"Cautions. {cautions}"] if cautions else [])]

    pages: list[list[Block | str]] = [[]]
    room = PAGE_LINES - CAPTION_LINES
    parts: list[Block | str] = [*_blocks(results), *remarks]
    for part in parts:
        height = part.height if isinstance(part, Block) else _lines(part, REMARK_CHARACTERS)
        if height > room:
            pages.append([])
            room = PAGE_LINES
        pages[-1].append(part)
        room -= height

    lines = [r"% Needs \usepackage{booktabs}"]
    lines += [
        " ".join(f"% {where}: {' Caution: '.join([found.reason, *found.cautions])}".split()) for where, found in named
    ]
    for number, page in enumerate(pages):
        blocks, texts = [p for p in page if isinstance(p, Block)], [p for p in page if isinstance(p, str)]
        lines += _table(blocks, texts, "The table before, continued." if number else _caption(results))
    return "\n".join(lines)
