"""From translations to scores."""

TEST_SET = jobs.Rule(plan, jobs.test_set)
EVALUATE = jobs.Rule(plan, jobs.evaluate)


rule test_set:
    """Write out a test set, with the wrong photos that every system gets."""
    input:
        TEST_SET.inputs,
    output:
        directory(plan.test_folder("{corpus}", "{test_set}")),
    log:
        plan.log("{corpus}.{test_set}.test_set"),
    benchmark:
        plan.usage("{corpus}.{test_set}.test_set")
    params:
        arguments=TEST_SET.arguments,
        stamp=TEST_SET.stamp,
    shell:
        "{MMTCHECK} test-set {params.arguments:q} -o {output:q} --log {log:q}"


rule evaluate:
    """Score all runs of a corpus, with intervals and verdicts."""
    input:
        EVALUATE.inputs,
    output:
        plan.folder + "/{corpus}/evaluation.json",
    log:
        plan.log("{corpus}.evaluate"),
    benchmark:
        plan.usage("{corpus}.evaluate")
    params:
        arguments=EVALUATE.arguments,
        stamp=EVALUATE.stamp,
    shell:
        "{MMTCHECK} evaluate {params.arguments:q} -o {output:q} --log {log:q}"
