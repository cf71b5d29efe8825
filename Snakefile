# Does this translation model use the image? From raw captions to Table 2 of Li et al. (2021).

import atexit
import gc
import sys
from pathlib import Path

sys.path.insert(0, str(Path(workflow.basedir, "workflow_scripts")))
# Full collections among so many imported objects, above all at exit, would slow every start.
gc.set_threshold(*gc.get_threshold()[:2], 1000)
atexit.register(gc.freeze)


rule all:
    input: "results/table2.tsv"


include: "rules/common.smk"
include: "rules/data.smk"       # captions and photos to sentence pairs in subwords
include: "rules/features.smk"   # photos to features
include: "rules/train.smk"      # both to a model for each system and seed
include: "rules/evaluate.smk"   # models to translations and scores
include: "rules/report.smk"     # scores to Table 2 and the report
include: "rules/ambiguity.smk"  # on request: results/ambiguity.tsv
include: "rules/alignment.smk"  # on request: results/alignment.tsv and results/ebmt.tsv


onstart: launch.before_jobs()
onsuccess: launch.succeed()
onerror: launch.fail()
