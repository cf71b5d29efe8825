"""What the Snakefile does before its rules: check the settings, and say how to call a step."""

import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mmtcheck.errors import InputError
from mmtcheck.files import read_lines
from mmtcheck.studies import PACKAGE, load_study
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.supplies import check_supplies


def plan_study(config: Mapping[str, Any], announce: bool) -> Plan:
    """Ends the program with one message if the settings or the files that they name are not right."""
    try:
        plan = Plan(load_study(config))
        notes = check_supplies(plan)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    for note in notes if announce else []:
        print(f"note: {note}", file=sys.stderr)
    return plan


def step_command() -> str:
    """The command that runs this very copy of the package."""
    search_path = shlex.quote(str(PACKAGE.parent)) + '"${PYTHONPATH:+:$PYTHONPATH}"'
    return f"PYTHONPATH={search_path} {shlex.quote(sys.executable)} -P -m mmtcheck"


def closing_words(plan: Plan) -> str:
    """Table 2, and where to go from here."""
    table = Path(plan.folder, "table2.md")
    if not table.exists():
        return ""
    lines = [
        "",
        *read_lines(table),
        "",
        f"Results are in {plan.folder}/. Open {plan.folder}/report.html first.",
    ]
    if all(corpus.synthetic for corpus in plan.corpora.values()):
        lines.append(
            "For a real study: snakemake --cores 8 results/table2.tsv --config study=flickr8k data_dir=data"
        )
    return "\n".join(lines)


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint that admits just these names."""
    return "|".join(names) or "(?!)"
