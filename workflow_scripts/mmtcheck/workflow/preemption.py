"""The workflow's only patch, of Snakemake's SLURM plugin.

The plugin (2.8) counts PREEMPTED as still running, since it expects SLURM to requeue the job. A cluster with
`PreemptMode=CANCEL` never does, so the run would wait for ever, and the plugin has no setting for that.
"""

import subprocess
from typing import Any


def count_preemption_as_failure() -> None:
    import snakemake_executor_plugin_slurm as plugin

    query = plugin.query_job_status

    async def query_job_status(*arguments: Any) -> Any:
        states, seconds = await query(*arguments)
        for job, state in (states or {}).items():
            if state == "PREEMPTED":
                asked = ["squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={job}"]
                now = subprocess.run(asked, capture_output=True, text=True)
                if now.stdout.strip() == "PREEMPTED" or "Invalid job id" in now.stderr:
                    states[job] = "FAILED"
        return states, seconds

    plugin.query_job_status = query_job_status
