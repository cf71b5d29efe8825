"""Once the jobs are planned, and before the first starts: try what would otherwise fail hours later."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmtcheck.errors import refusing
from mmtcheck.evaluation.pairings import Pairings
from mmtcheck.settings.studies import study_named
from mmtcheck.workflow.corpus_files import CACHE
from mmtcheck.workflow.launch import own_command
from mmtcheck.workflow.owner import claim_folder
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.resources import has_gpu
from mmtcheck.workflow.snakemake_internals import Session
from mmtcheck.workflow.stage import STAGES


def before_jobs(plan: Plan, config: Mapping[str, Any], session: Session) -> None:
    if not session.is_main_process:
        return
    pending = session.pending()
    on_gpu = {describe.__name__ for describe, stage in STAGES.items() if stage.hardware and stage.hardware.gpu}
    if session.is_local and not session.uses_conda and has_gpu(plan.settings) and on_gpu & dict(pending).keys():
        command = f"{own_command(sys.executable)} device {plan.settings.compute.device}"
        if status := subprocess.run(command, shell=True).returncode:
            raise SystemExit(status)
    with refusing():
        for name in {plan.corpora[own["corpus"]].translator for rule, own in pending if rule == "backtranslate"}:
            from mmtcheck.corpora.translators.choice import try_translator

            chosen = plan.settings.backtranslation.model_copy(update={"translator": name})
            try_translator(chosen, Path(CACHE, "translations"))
        claim_folder(plan, study_named(config))
        _pair_outputs(plan)
    session.begin(f"Study {plan.settings.study}", sorted(on_gpu))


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
