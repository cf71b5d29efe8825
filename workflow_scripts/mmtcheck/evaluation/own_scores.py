"""Per-sentence scores that were computed elsewhere, such as COMET's."""

import math
import re
from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.evaluation.metrics.registry import METRICS
from mmtcheck.storage.files import read_lines

COMET_LINE = re.compile(r"\bSegment \d+\s+score: (\S+)$")
RESERVED = re.compile(
    r"sentences|photos|gendered|reason|cautions|benefit|slight|signatures|made_with|prompt|none|copy|baseline|p_value|majority_accuracy"
    r"|sampled_from|leading_metric|at_most|lines_needed|photo_(bits|words|arrives)|left_out"
    r"|verdict.*|right|wrong|blank|other_gender|.*_(drop|gain|interval)"
)


def own_name(name: str) -> str:
    """It becomes a JSON key and part of a column's name."""
    if not re.fullmatch(r"[A-Za-z][\w.-]*", name) or name.lower() in METRICS or RESERVED.fullmatch(name):
        raise InputError(
            f"'{name}' cannot name your scores. Give a word that no result has yet, such as comet, and then the files."
        )
    return name


def read_numbers(path: Path, count: int) -> list[float]:
    """One on each line, perhaps under a heading, or as `comet-score` prints them."""
    lines = [(number, line.strip(' \t"')) for number, line in enumerate(read_lines(path), 1) if line.strip()]
    lines = [(number, found[1]) for number, line in lines if (found := COMET_LINE.search(line))] or lines
    numbers: list[float] = []
    for position, (number, text) in enumerate(lines):
        try:
            value = float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            if not numbers and len(lines) - position > count:
                continue
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{path}, line {number}: '{text[:40]}' is not one finite number.")
        numbers.append(value)
    if len(numbers) != count:
        raise InputError(f"{path} has {len(numbers):,} numbers, but there are {count:,} sentences. Each needs one.")
    return numbers
