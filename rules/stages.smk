# A rule for each stage. The stages are declared in workflow_scripts/mmtcheck/workflow/stages/.


def declare(stage):
    """In a function, since Snakemake looks `stage.shell` up only when a job runs."""

    rule:
        name:
            stage.name
        input:
            stage.inputs,
        output:
            **stage.outputs,
        log:
            stage.log,
        benchmark:
            stage.benchmark
        wildcard_constraints:
            **stage.constraints,
        localrule: stage.is_local
        conda:
            stage.conda
        threads: stage.threads
        resources:
            **stage.resources,
        params:
            **stage.params,
        shell:
            stage.shell

    session.describe_rule(stage.name, stage.docstring, stage.task)


for declared in STAGES.items():
    declare(StageRule(*declared, plan))
