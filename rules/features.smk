# From photos to features.

EXTRACT_FEATURES = JobRule(plan, data_jobs.features)


rule extract_features:
    """Encode each photo once, for every study, system and seed."""
    input:
        EXTRACT_FEATURES.inputs,
    output:
        feature_index(plan.settings.study, "{corpus}", "{part}"),
    log:
        plan.log("{corpus}.{part}.features"),
    benchmark:
        plan.usage("{corpus}.{part}.features")
    conda:
        ENV
    threads: 8
    resources:
        **on_cluster(plan.settings, megabytes=4000, minutes=120, uses_gpu=True),
        encoders=1,
    params:
        arguments=EXTRACT_FEATURES.arguments,
        stamp=EXTRACT_FEATURES.stamp,
    shell:
        "mmtcheck features {params.arguments:q} --log {log:q} -o {output:q} --threads {threads}" f" {DEVICE}"
