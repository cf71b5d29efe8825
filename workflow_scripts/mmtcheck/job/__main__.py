"""Every job starts here, so this imports next to nothing."""

import os
import sys

from mmtcheck.runtime import forks

step, *flags = sys.argv[1:]
# A user's function or a pretrained model gets a fresh process, in which it can still set its libraries up.
if step == "backtranslate" or (step == "decode" and "--system" in flags):
    os.environ.pop(forks.ADDRESS, None)
sys.exit(forks.call("mmtcheck.job.work:run_job", [step, *flags]))
