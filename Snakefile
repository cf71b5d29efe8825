"""Does this translation model use the image? From raw captions to Table 2 of Li et al. (2021)."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(workflow.basedir, "workflow_scripts")))

from mmtcheck.workflow import jobs, launch
from mmtcheck.workflow.plan import CACHE

plan = launch.plan_study(config, announce=workflow.is_main_process)
MMTCHECK = launch.step_command()


wildcard_constraints:
    corpus=launch.one_of(plan.corpora),
    system=launch.one_of(plan.settings.system_definitions),
    seed=r"\d+",
    part=r"[\w-]+",
    test_set=r"[\w-]+",


rule all:
    input:
        "results/table2.tsv",


include: "rules/data.smk"
include: "rules/features.smk"
include: "rules/train.smk"
include: "rules/evaluate.smk"
include: "rules/report.smk"


onsuccess:
    print(launch.closing_words(plan))
