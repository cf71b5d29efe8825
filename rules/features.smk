"""From photos to features."""

FEATURES = jobs.Rule(plan, jobs.features)


rule fetch_backbone:
    """Fetch the image encoder's weights, ahead of the jobs that need them."""
    output:
        CACHE + "/backbones/{backbone}.safetensors",
    log:
        CACHE + "/backbones/{backbone}.log",
    benchmark:
        CACHE + "/backbones/{backbone}.usage.tsv"
    shell:
        "{MMTCHECK} backbone {wildcards.backbone:q} -o {output:q} --log {log:q}"


rule extract_features:
    """Encode each photo once, for every study, system and seed."""
    input:
        FEATURES.inputs,
    output:
        plan.feature_index("{corpus}", "{part}"),
    log:
        plan.log("{corpus}.{part}.features"),
    benchmark:
        plan.usage("{corpus}.{part}.features")
    threads: 4
    resources:
        encoders=1,
    params:
        arguments=FEATURES.arguments,
        stamp=FEATURES.stamp,
    shell:
        "{MMTCHECK} features {params.arguments:q} --log {log:q}"
        " -o {output:q} --device {plan.settings.compute.device} --threads {threads}"
