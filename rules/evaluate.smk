# From translations to scores.

TEST_SET = JobRule(plan, model_jobs.test_set)
EVALUATE = JobRule(plan, model_jobs.evaluate)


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
    localrule: True
    conda:
        ENV
    params:
        arguments=TEST_SET.arguments,
        stamp=TEST_SET.stamp,
    shell:
        "mmtcheck test-set {params.arguments:q} -o {output:q} --log {log:q}"


rule test_sets:
    """A target: all that a system of your own has to translate."""
    input:
        [plan.test_folder(name, test_set) for name, corpus in plan.corpora.items() for test_set in corpus.test_sets],


rule evaluate:
    """Score all runs of a corpus, with intervals and verdicts."""
    input:
        EVALUATE.inputs,
    output:
        in_corpus("evaluation.json"),
    log:
        plan.log("{corpus}.evaluate"),
    benchmark:
        plan.usage("{corpus}.evaluate")
    conda:
        ENV
    resources:
        **on_cluster(plan.settings, megabytes=4000, minutes=30),
    params:
        arguments=EVALUATE.arguments,
        stamp=EVALUATE.stamp,
    shell:
        "mmtcheck evaluate {params.arguments:q} -o {output:q} --log {log:q}"
