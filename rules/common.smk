# What every rule shares.
#
# A job is done again when its params or the content of its inputs differ from the receipt beside its output.
# `changed=watch(...)` tells Snakemake so, and `mmtcheck` in a shell line writes the receipt. Two params are no part of
# it: `pace`, which says how the work is done, and `paths`, which only spells out inputs.

import re

from mmtcheck.workflow.corpus_files import DOWNLOADED, MAIN
from mmtcheck.workflow.launch import Launch, job_resources
from mmtcheck.workflow.params import Params, flags, word_lists
from mmtcheck.workflow.receipts import CACHE
from mmtcheck.workflow.watch import files

launch = Launch(config, workflow, rules)
plan = launch.plan
watch = launch.watch
study = plan.settings
chosen = Params(plan)
settings_for = chosen.settings_for
shell.prefix(launch.shell_prefix)

STUDY = plan.folder
CORPUS = f"{STUDY}/{{corpus}}"
DATA = f"{CORPUS}/data"
RUN = f"{CORPUS}/{{system}}/seed{{seed}}"
LOGS = f"{STUDY}/logs"
LOG = f"{LOGS}/{{corpus}}"
ENV = "../envs/mmtcheck.yaml"
ENGINE_ENV = "../envs/fairseq.yaml" if study.engine == "fairseq" else ENV


def corpus(wildcards):
    return plan.corpora[wildcards.corpus]


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def corpora_where(condition):
    return one_of(name for name, found in plan.corpora.items() if condition(found))


def needs(megabytes, minutes, gpu=False):
    return job_resources(study, megabytes, minutes, gpu)


# Snakemake leaves a job's old outputs in place, since the job may find that they are still right.
outputflags: update

wildcard_constraints:
    corpus=one_of(plan.corpora),
    system=one_of([*study.system_definitions, *plan.systems]),
    collection=one_of(study.public_files),
    part=r"[\w-]+",
    test_set=r"[\w-]+",
    bitext=r"[\w-]+",
    seed=r"\d+",
    share=r"\d+",
    ambiguous=r"\d+(?:of\d+)?",
