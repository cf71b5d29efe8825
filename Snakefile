# Does this translation model use the image? From raw captions to Table 2 of Li et al. (2021).

import sys
from pathlib import Path

sys.path.insert(0, str(Path(workflow.basedir, "workflow_scripts")))

from mmtcheck.workflow import launch, preflight
from mmtcheck.workflow.rule import StageRule
from mmtcheck.workflow.snakemake_internals import Session
from mmtcheck.workflow.stages import STAGES
from mmtcheck.workflow.stages.alignment import chosen_bitexts

session = Session(workflow)
plan = launch.plan_study(config, session)
shell.prefix(launch.shell_prefix(session))


rule all:
    input:
        "results/table2.tsv",


include: "rules/stages.smk"
include: "rules/targets.smk"


onstart:
    preflight.before_jobs(plan, config, session)


onsuccess:
    launch.close(plan, session)


onerror:
    launch.close(plan, session, succeeded=False)
