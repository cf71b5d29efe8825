"""What a command ends on: the grid of verdicts, each caution once, and where the report is."""

import shutil
import unicodedata
from enum import IntEnum
from pathlib import Path
from string import ascii_lowercase
from textwrap import fill

from mmtcheck.evaluation.table import Results
from mmtcheck.report.claims import comparisons
from mmtcheck.report.overview import FAILED, MOST_NAMED, NO_VERDICT, TEXT_ONLY, Overview, VerdictCell
from mmtcheck.report.printed import group_tables, scores_table
from mmtcheck.wording import counted, listed

MOST_ROWS, MOST_COMPARISONS = 20, 6
WIDEST_PROSE = 110
NARROWEST_LABEL, NARROWEST_HEADING = 16, 8
GAP = "  "
SHORT_STATES = {
    "uses image": "uses",
    "ignores image": "ignores",
    "inconclusive": "open",
    NO_VERDICT: "-",
    TEXT_ONLY: "text",
}


class Detail(IntEnum):
    """How much a cell says. The grid takes the most that fits."""

    ONE_WORD = 0
    DROPS = 1
    VERDICTS = 2
    QUALIFIERS = 3
    INTERVALS = 4


def summary(results: Results, report: Path | str | None, with_findings: bool = False) -> str:
    """The closing lines, after Table 2 where that fits or is all there is."""
    table = scores_table(results)
    fits = _width(table.partition("\n")[0]) <= _terminal_width()
    parts = [table] if fits or not Overview(results).judged else []
    return "\n\n".join(filter(None, [*parts, findings(results) if with_findings else "", closing(results, report)]))


def findings(results: Results) -> str:
    """The scores by the user's own columns, and which systems look more."""
    sentences = comparisons(results)
    if rest := sentences[MOST_COMPARISONS:]:
        sentences[MOST_COMPARISONS:] = [f"The report and the JSON have {counted(len(rest), 'more comparison')}."]
    return "\n\n".join(filter(None, [group_tables(results), *map(paragraph, sentences)]))


def closing(results: Results, report: Path | str | None = None) -> str:
    overview = Overview(results)
    notices = [paragraph(f"{heading}: {text}") for heading, text in overview.notices()]
    grid = _grid(overview, _terminal_width()) if overview.judged else []
    cautions = [paragraph(f"{heading}: {text}") for heading, text in overview.cautions()]
    hints = _what_would_settle(overview) if report else []
    blocks = [grid, notices + hints + cautions, [f"The report is {report}"] if report else []]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _what_would_settle(overview: Overview) -> list[str]:
    """Where there is no report, or one result, the reasons are printed, and say so already."""
    still_open = [cell for cell in overview.judged if cell.state == "inconclusive"]
    if not still_open or len(overview.cells) == 1:
        return []
    needs = [
        f"about {cell.found.lines_needed:,} for {overview.place_of(cell)}"
        for cell in still_open
        if cell.found and cell.found.lines_needed
    ]
    hint = "Inconclusive: The report gives each reason."
    if len(needs) > MOST_NAMED:
        hint += " It also says how many lines would settle each."
    elif needs:
        hint += f" More lines would settle it: in all, {listed(needs)}."
    return [paragraph(hint)]


def paragraph(text: str) -> str:
    """Only for a terminal. In a file a sentence stays on one line, where grep finds it."""
    width = shutil.get_terminal_size((0, 0)).columns
    if not width:
        return text
    return fill(text, min(width, WIDEST_PROSE), subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def columns(rows: list[list[str]]) -> list[str]:
    """Lines whose cells stand under each other. The last cell is cut to fit."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    widths[-1] = max(_terminal_width() - sum(widths[:-1]) - len(GAP) * len(widths), NARROWEST_LABEL)
    return [GAP.join(map(_fitted, row, widths)).rstrip() for row in rows]


def _terminal_width() -> int:
    return shutil.get_terminal_size((120, 0)).columns


def _grid(overview: Overview, width: int) -> list[str]:
    systems = list(overview.rows)[:MOST_ROWS]
    labels = ["", *(overview.results.labels[system] for system in systems)]
    longest = max(map(_width, labels))
    for detail in reversed(Detail):
        columns = [
            _column(overview, name, [overview.rows[system][place] for system in systems], detail)
            for place, name in enumerate(overview.results.test_sets)
        ]
        room = width - sum(len(GAP) + _width(column[0]) for column in columns)
        if room >= min(longest, width // 4):
            break
    label_width = min(longest, max(room, NARROWEST_LABEL))
    rows = zip((_fitted(label, label_width) for label in labels), *columns, strict=True)
    lines = [_title(overview, detail), *(GAP.join(row).rstrip() for row in rows)]
    if rest := len(overview.rows) - len(systems):
        lines.append(f"... and {rest:,} more")
    if key := _key(overview, detail):
        lines.append(paragraph(key))
    return lines


def _title(overview: Overview, detail: Detail) -> str:
    if detail is Detail.ONE_WORD:
        return "Does it use the image?"
    metric = f" in {overview.metrics[0].label}" if len(overview.metrics) == 1 else ""
    has_intervals = detail is Detail.INTERVALS and any(cell.has_interval for cell in overview.judged)
    intervals = " (95% interval)" if has_intervals else ""
    return f"Verdict, and the drop{metric} with wrong photos{intervals}:"


def _key(overview: Overview, detail: Detail) -> str:
    entries = []
    if len(overview.metrics) > 1 and detail >= Detail.DROPS:
        entries += [f"{letter}: {m.label}" for letter, m in zip(ascii_lowercase, overview.metrics, strict=False)]
    if detail < Detail.VERDICTS:
        states = {cell.state for cell in overview.cells}
        entries += [
            f"{SHORT_STATES[state]}: {state}" for state in ("inconclusive", NO_VERDICT, TEXT_ONLY) if state in states
        ]
    qualifiers = list(dict.fromkeys(words.partition(" (")[0] for cell in overview.judged for words in cell.qualifiers))
    if detail < Detail.QUALIFIERS and qualifiers:
        entries.append(f"*: {', or '.join(qualifiers)}")
    if any(cell.cautions and cell.state != FAILED for cell in overview.cells):
        entries.append("!: a caution")
    return GAP.join(entries)


def _column(overview: Overview, heading: str, cells: list[VerdictCell], detail: Detail) -> list[str]:
    """Its lines are equally wide, and its figures stand under each other."""
    states = [_state(cell, detail) for cell in cells]
    drops = [cell.metric.number(cell.drop.value) if cell.drop and cell.metric else "" for cell in cells]
    state_width, drop_width = max(map(_width, states)), max(map(len, drops))
    texts = []
    for cell, state, drop in zip(cells, states, drops, strict=True):
        text = state
        if cell.drop and cell.metric and detail >= Detail.DROPS:
            text = f"{_padded(state, state_width)} {drop:>{drop_width}}"
            if len(overview.metrics) > 1:
                text += ascii_lowercase[overview.metrics.index(cell.metric)]
            if detail is Detail.INTERVALS and cell.has_interval:
                text += f" ({cell.metric.interval(cell.drop)})"
        texts.append(", ".join([text, *cell.qualifiers]) if detail >= Detail.QUALIFIERS else text)
    width = max(*map(_width, texts), NARROWEST_HEADING if detail < Detail.VERDICTS else _width(heading))
    return [_fitted(heading, width), *(_padded(text, width) for text in texts)]


def _state(cell: VerdictCell, detail: Detail) -> str:
    state = SHORT_STATES.get(cell.state, cell.state) if detail < Detail.VERDICTS else cell.state
    if cell.qualifiers and detail < Detail.QUALIFIERS:
        state += "*"
    return f"{state}!" if cell.cautions and cell.state != FAILED else state


def _width(text: str) -> int:
    """In a terminal's columns, of which a Chinese character takes two."""
    spacing = [character for character in text if not unicodedata.combining(character)]
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)


def _fitted(text: str, width: int) -> str:
    """Padded, or cut in the middle, since names mostly differ at one end."""
    text = " ".join(text.split())
    kept = len(text)
    shown = text
    while _width(shown) > width:
        kept -= 1
        shown = f"{text[: kept // 2]}…{text[len(text) - (kept + 1) // 2 :]}"
    return _padded(shown, width)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))
