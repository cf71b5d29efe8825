"""What the Snakefile does around its rules: check the settings, try what could fail hours later, show the table."""

import shlex
import subprocess
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from mmtcheck.errors import refusing
from mmtcheck.evaluation.pairings import Pairings
from mmtcheck.report.terminal import summary
from mmtcheck.runtime import fork_server
from mmtcheck.settings.studies import PACKAGE, WORKFLOW, load_study, study_named
from mmtcheck.storage.files import read_lines
from mmtcheck.systems.fairseq.environment import find_python
from mmtcheck.workflow.digests import CACHE
from mmtcheck.workflow.outlines import outline_of
from mmtcheck.workflow.owner import check_owner, claim_folder
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.preemption import count_preemption_as_failure
from mmtcheck.workflow.receipts import Receipt
from mmtcheck.workflow.resources import has_gpu, totals
from mmtcheck.workflow.supplies import check_supplies
from mmtcheck.workflow.terminal import Terminal
from mmtcheck.workflow.watch import Watch

GPU_RULES = {"backtranslate_locally", "features", "train", "train_on_sample", "decode", "decode_sample"}


class Launch:
    """Ends the program with one message if the settings or the files that they name are not right."""

    def __init__(self, config: Mapping[str, Any], workflow: Any, rules: Any) -> None:
        self._workflow = workflow
        self._study = study_named(config)
        self._uses_conda = any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)
        with refusing():
            self.plan = Plan(load_study(config))
            notes = check_supplies(self.plan) if workflow.is_main_process else []
            check_owner(self.plan, self._study)
            if self.plan.settings.engine == "fairseq" and not self._uses_conda:
                find_python(self.plan.settings.fairseq.python)
        for note in notes:
            print(f"note: {note}", file=sys.stderr)
        self.watch = Watch(self.plan, workflow, rules)
        self._terminal = Terminal(workflow, self.watch, self._do_nothing)
        self._display = self._terminal.display

    @property
    def shell_prefix(self) -> str:
        """Makes `mmtcheck` in a rule this very copy of the package.

        An installed copy has brought its dependencies, and fairseq's conda environment cannot hold them.
        """
        from_clone = not WORKFLOW.is_relative_to(PACKAGE)
        in_conda = self._uses_conda and from_clone and self.plan.settings.engine != "fairseq"
        command = _own_command("python" if in_conda else sys.executable, "mmtcheck.job")
        prefix = f'set -euo pipefail; mmtcheck() {{ {command} "$@"; }}; '
        return prefix.replace("{", "{{").replace("}", "}}")

    def before_jobs(self) -> None:
        workflow, display = self._workflow, self._display
        for name, total in totals(self.plan.settings, workflow.local_exec).items():
            if name not in workflow.global_resources:  # The user's own limits stand.
                workflow.register_resource(name, total)
        if not workflow.local_exec:
            count_preemption_as_failure()
        elif GPU_RULES & display.waiting.keys() and has_gpu(self.plan.settings) and not self._uses_conda:
            command = f"{_own_command(sys.executable, 'mmtcheck')} device {self.plan.settings.compute.device}"
            if status := subprocess.run(command, shell=True).returncode:
                raise SystemExit(status)
        with refusing():
            self._try_translators()
            claim_folder(self.plan, self._study)
            _pair_outputs(self.plan)
            self.watch.save_migrated()
            self.watch.hand_over_jobs()
        self._terminal.begin(f"Study {self.plan.settings.study}", GPU_RULES)
        if self._can_fork_jobs:
            fork_server.start(_own_command(sys.executable, fork_server.__name__))

    @property
    def _can_fork_jobs(self) -> bool:
        """Only where it is tested: for our own engine, on this machine's CPU, in this environment."""
        settings = self.plan.settings
        is_here = self._workflow.local_exec and not self._uses_conda
        return is_here and sys.platform == "linux" and settings.engine == "mmtcheck" and not has_gpu(settings)

    def _do_nothing(self) -> None:
        self.watch.save_migrated()
        if self._terminal.is_brief:
            self.succeed()

    def succeed(self) -> None:
        self._display.end()
        if self._workflow.touch:  # With --touch, the user vouches for the outputs.
            receipts = self.watch.fresh_receipts()
            for job in (job for job in self.watch.jobs.values() if job.log in self._terminal.started):
                receipts.save(Receipt.of(job, receipts.contents(job.input_paths + job.outputs)))
        asked = self._workflow.dag_settings
        outputs = [output for job in self.watch.jobs.values() for output in job.outputs]
        if not (asked.until or asked.omit_from) and (words := closing_words(self.plan, outputs)):
            print(words, flush=True)

    def fail(self) -> None:
        """With each failure's cause, which Snakemake's own account would push off the screen."""
        self._display.end()
        print(self._display.causes() or "error: The run stopped. See .snakemake/log/.", file=sys.stderr)

    def _try_translators(self) -> None:
        names = set()
        for job in self.watch.jobs.values():
            has_work = job.log in self.watch.stale or not Path(job.outputs[0]).exists()
            if job.rule == "backtranslate" and has_work and self._display.waiting[job.rule]:
                names.add(self.plan.corpora[job.wildcards["corpus"]].translator)
        for name in names:
            from mmtcheck.corpora.translators.backtranslation import try_translator

            chosen = self.plan.settings.backtranslation.model_copy(update={"translator": name})
            try_translator(chosen, Path(CACHE, "translations"))


def _own_command(python: str, module: str) -> str:
    search_path = shlex.quote(str(PACKAGE.parent)) + '"${PYTHONPATH:+:$PYTHONPATH}"'
    return f"PYTHONPATH={search_path} {shlex.quote(python)} -P -m {module}"


def _pair_outputs(plan: Plan) -> None:
    """With the test sets as they lie now, before any job can replace them."""
    pairs = [
        (Path(run.folder), Path(plan.test_folder(corpus, name)))
        for corpus, files in plan.corpora.items()
        for run in plan.runs(corpus)
        for name in files.test_sets
        if run.external
    ]
    if pairs:
        Pairings.at(plan.pairings).with_new(pairs).save(plan.pairings)


def closing_words(plan: Plan, targets: Collection[str]) -> str:
    """The verdicts, and where to go from here."""
    table = Path(plan.folder, "table2.md")
    if f"{plan.folder}/ambiguity.tsv" in targets and (answer := Path(plan.folder, "ambiguity.txt")).exists():
        return f"\n{read_lines(answer)[0]}\nThe plot is {plan.folder}/plots/ambiguity.svg."
    if aligned := [path for path in ("results/alignment.html", "results/ebmt.tsv") if path in targets]:
        return f"\nOpen {' and '.join(aligned)}."
    if not table.exists() or f"{plan.folder}/table2.tsv" not in targets:
        return ""
    report = Path(plan.folder, "report.html")
    outline = outline_of(plan)
    if not all(corpus.evaluation.exists() for corpus in outline.corpora.values()):
        return f"\nThe table is {table}"
    if report.exists():
        return f"\n{summary(outline.findings(), report)}"
    return f"\n{summary(outline.findings(), None)}\n\nTo remake the report, ask snakemake for {report}."
