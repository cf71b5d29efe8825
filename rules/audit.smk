# Does the source side still tell the gender?

AUDIT = JobRule(plan, data_jobs.audit)
DROP_LEAKS = JobRule(plan, data_jobs.drop_leaks)


rule audit:
    """Find the source words that give a gender away."""
    input:
        AUDIT.inputs,
    output:
        in_corpus("audit.json"),
    log:
        plan.log("{corpus}.audit"),
    benchmark:
        plan.usage("{corpus}.audit")
    conda:
        ENV
    resources:
        **on_cluster(plan.settings, megabytes=2000, minutes=20),
    params:
        arguments=AUDIT.arguments,
        stamp=AUDIT.stamp,
    shell:
        "mmtcheck audit {params.arguments:q} -o {output:q} --log {log:q}"


rule drop_leaks:
    """Leave out the sentences that have such a word."""
    input:
        DROP_LEAKS.inputs,
    output:
        in_corpus("data/{part}.without_leaks.tsv"),
    log:
        plan.log("{corpus}.{part}.drop_leaks"),
    benchmark:
        plan.usage("{corpus}.{part}.drop_leaks")
    localrule: True
    conda:
        ENV
    params:
        arguments=DROP_LEAKS.arguments,
        stamp=DROP_LEAKS.stamp,
    shell:
        "mmtcheck drop-leaks {params.arguments:q} -o {output:q} --log {log:q}"
