"""What the Snakefile does around its rules: check the settings, say how to call a step, show the table."""

import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from mmtcheck.errors import InputError
from mmtcheck.fairseq_engine.environment import find_python
from mmtcheck.files import read_lines
from mmtcheck.studies import PACKAGE, WORKFLOW, load_study
from mmtcheck.workflow.alignment_jobs import check_bitexts
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.resources import device_flag, literal, totals
from mmtcheck.workflow.sources import Sources
from mmtcheck.workflow.supplies import check_supplies

JOB_ERROR = re.compile(r"^\S+ \S+ (error: .*)", re.MULTILINE)


def _uses_conda(workflow: Any) -> bool:
    return any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)


def plan_study(config: Mapping[str, Any], workflow: Any) -> Plan:
    """Ends the program with one message if the settings or the files that they name are not right."""
    try:
        plan = Plan(load_study(config))
        notes = check_supplies(plan) if workflow.is_main_process else []
        check_bitexts(plan.settings)
        if plan.settings.engine == "fairseq" and not _uses_conda(workflow):
            find_python(plan.settings.fairseq.python)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    for name, total in totals(plan.settings, workflow.local_exec).items():
        if name not in workflow.global_resources:
            workflow.register_resource(name, total)
    return plan


def _command(python: str) -> str:
    search_path = shlex.quote(str(PACKAGE.parent)) + '"${PYTHONPATH:+:$PYTHONPATH}"'
    return f"PYTHONPATH={search_path} {shlex.quote(python)} -P -m mmtcheck"


def shell_prefix(workflow: Any) -> str:
    """Makes `mmtcheck` in a rule this very copy of the package. An installed copy has brought its dependencies."""
    from_clone = not WORKFLOW.is_relative_to(PACKAGE)
    command = _command("python" if from_clone and _uses_conda(workflow) else sys.executable)
    return literal(f'set -euo pipefail; mmtcheck() {{ {command} "$@"; }}; ')


def engine_command(plan: Plan) -> tuple[str, str, str]:
    """For training and decoding: the conda file, the command, and the flags that say where to compute."""
    settings = plan.settings
    if settings.engine != "fairseq":
        return "../envs/mmtcheck.yaml", "mmtcheck", device_flag(settings)
    # fairseq's environment cannot hold mmtcheck, which therefore calls into it from outside.
    python = shlex.quote(settings.fairseq.python or "python")
    flags = literal(f"{device_flag(settings)} --fairseq-python {python}")
    return "../envs/fairseq.yaml", literal(_command(sys.executable)), flags


def under(folder: str) -> Callable[[str], str]:
    """From a name to its path in this folder."""
    return lambda name: f"{folder}/{name}"


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint that admits just these names."""
    return "|".join(names) or "(?!)"


def corpora_where(plan: Plan, holds: Callable[[Sources], object]) -> str:
    return one_of(name for name, corpus in plan.corpora.items() if holds(corpus))


def closing_words(plan: Plan, targets: Iterable[str]) -> str:
    """Table 2, and where to go from here."""
    table = Path(plan.folder, "table2.md")
    if not table.exists() or f"{plan.folder}/table2.tsv" not in targets:
        return ""
    lines = [
        "",
        *read_lines(table),
        "",
        f"Results are in {plan.folder}/. Open {plan.folder}/report.html first.",
    ]
    if all(corpus.origin == "synthetic" for corpus in plan.corpora.values()):
        lines.append("For a real study: snakemake --cores 8 results/table2.tsv --config study=flickr8k data_dir=data")
    return "\n".join(lines)


def failures(plan: Plan, since: float) -> str:
    """The failed jobs' own messages once more, as Snakemake's account of them pushes those off the screen."""
    logs = [path for path in Path(plan.folder).glob("logs/*.log") if path.stat().st_mtime >= since]
    found = {path: JOB_ERROR.search(path.read_text(encoding="utf-8", errors="replace")) for path in logs}
    return "".join(f"\n{error[1]}\n(from {path})\n" for path, error in found.items() if error)
