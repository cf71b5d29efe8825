"""What the Snakefile does around its rules: check the settings, say how to call a step, show the table."""

import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from textwrap import fill
from typing import Any

from mmtcheck.errors import refusing
from mmtcheck.settings.studies import PACKAGE, WORKFLOW, load_study, study_named
from mmtcheck.storage.files import read_lines
from mmtcheck.systems.fairseq.environment import find_python
from mmtcheck.workflow.ledger import Ledger
from mmtcheck.workflow.owner import check_owner
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.resources import literal, totals
from mmtcheck.workflow.snakemake_internals import Session
from mmtcheck.workflow.stages.alignment import check_bitexts
from mmtcheck.workflow.supplies import check_supplies


def plan_study(config: Mapping[str, Any], session: Session) -> Plan:
    """Ends the program with one message if the settings or the files that they name are not right."""
    with refusing():
        plan = Plan(load_study(config))
        notes = check_supplies(plan) if session.is_main_process else []
        check_bitexts(plan.settings)
        check_owner(plan, study_named(config))
        if plan.settings.engine == "fairseq" and not session.uses_conda:
            find_python(plan.settings.fairseq.python)
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    session.before_planning(lambda: _suit_executor(plan, session))
    if session.is_main_process:
        session.take_terminal(lambda: close(plan, session))
        session.decide_by(Ledger(plan, may_write=session.runs_jobs))
    return plan


def _suit_executor(plan: Plan, session: Session) -> None:
    session.limit_resources(totals(plan.settings, session.is_local))
    if session.is_main_process and not session.is_local:
        session.suit_cluster()


def own_command(python: str) -> str:
    search_path = shlex.quote(str(PACKAGE.parent)) + '"${PYTHONPATH:+:$PYTHONPATH}"'
    return f"PYTHONPATH={search_path} {shlex.quote(python)} -P -m mmtcheck"


def shell_prefix(session: Session) -> str:
    """Makes `mmtcheck` in a rule this very copy of the package. An installed copy has brought its dependencies."""
    from_clone = not WORKFLOW.is_relative_to(PACKAGE)
    command = own_command("python" if from_clone and session.uses_conda else sys.executable)
    return literal(f'set -euo pipefail; mmtcheck() {{ {command} "$@"; }}; ')


def closing_words(plan: Plan, targets: Iterable[str]) -> str:
    """Table 2, and where to go from here."""
    table = Path(plan.folder, "table2.md")
    if f"{plan.folder}/ambiguity.tsv" in targets and (answer := Path(plan.folder, "ambiguity.txt")).exists():
        return f"\n{read_lines(answer)[0]}\nThe plot is {plan.folder}/plots/ambiguity.svg."
    if aligned := [path for path in ("results/alignment.html", "results/ebmt.tsv") if path in targets]:
        return f"\nOpen {' and '.join(aligned)}."
    if not table.exists() or f"{plan.folder}/table2.tsv" not in targets:
        return ""
    width = shutil.get_terminal_size((120, 0)).columns
    shown = [fill(line, width, subsequent_indent="  ") if line.startswith("- ") else line for line in read_lines(table)]
    report = f"{plan.folder}/report.html"
    advice = f"Open {report} first." if Path(report).exists() else f"To remake the report, ask snakemake for {report}."
    lines = ["", *shown, "", f"Results are in {plan.folder}/. {advice}"]
    if all(corpus.origin == "synthetic" for corpus in plan.corpora.values()):
        lines.append("For a real study: snakemake --cores 8 results/table2.tsv --config study=flickr8k data_dir=data")
    return "\n".join(lines)


def close(plan: Plan, session: Session, succeeded: bool = True) -> None:
    """With the results, or with each failure's cause, which Snakemake's own account would push off the screen."""
    session.display.end()
    if not succeeded:
        print(session.display.causes() or "error: The run stopped. See .snakemake/log/.", file=sys.stderr)
    elif words := closing_words(plan, session.outputs()):
        print(words, flush=True)
