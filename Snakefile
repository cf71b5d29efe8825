# Does this translation model use the image? From raw captions to Table 2 of Li et al. (2021).

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(workflow.basedir, "workflow_scripts")))

from mmtcheck.workflow import alignment_jobs, data_jobs, launch, model_jobs, report_jobs
from mmtcheck.workflow.job import JobRule
from mmtcheck.workflow.plan import ALIGNMENT
from mmtcheck.workflow.resources import device_flag, on_cluster, pace
from mmtcheck.workflow.sources import CACHE, feature_index

plan = launch.plan_study(config, workflow)
shell.prefix(launch.shell_prefix(workflow))
DEVICE = device_flag(plan.settings)
STARTED = time.time()
ENV = "../envs/mmtcheck.yaml"
in_cache = launch.under(CACHE)
in_study = launch.under(plan.folder)
in_corpus = launch.under(in_study("{corpus}"))


wildcard_constraints:
    corpus=launch.one_of(plan.corpora),
    system=launch.one_of(plan.settings.system_definitions),
    bitext=r"[\w-]+",
    seed=r"\d+",
    part=r"[\w-]+",
    test_set=r"[\w-]+",


rule all:
    input:
        "results/table2.tsv",


include: "rules/fetch.smk"
include: "rules/data.smk"
include: "rules/audit.smk"
include: "rules/features.smk"
include: "rules/train.smk"
include: "rules/evaluate.smk"
include: "rules/report.smk"
include: "rules/alignment.smk"


onsuccess:
    print(launch.closing_words(plan, {str(f) for job in workflow.dag.jobs for f in job.output}))


onerror:
    print(launch.failures(plan, STARTED), file=sys.stderr)
