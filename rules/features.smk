# From photos to features, which lie in the cache for all studies.

localrules: fetch_backbone, fetch_hub_backbone


rule fetch_backbone:
    """Fetch the backbone's weights."""
    input: changed=watch("fetch_backbone", version=1)
    output: f"{CACHE}/backbones/{{backbone}}.safetensors"
    log: f"{LOGS}/fetch/{{backbone}}.log"
    conda: ENV
    shell: "mmtcheck fetch --backbone {wildcards.backbone:q} -o {output:q} --log {log:q} || (rm -rf {output:q}; false)"


use rule fetch_backbone as fetch_hub_backbone with:
    input: changed=watch("fetch_hub_backbone", version=1)
    output: directory(f"{CACHE}/backbones/{{backbone}}/model")


rule features:
    """Encode each photo once, for every study, system and seed."""
    input:
        captions=files(lambda w: chosen.features(w).captions),
        photos=files(lambda w: chosen.features(w).sources),
        weights=files(lambda w: chosen.features(w).weights),
        changed=watch("features", version=1),
    output: f"{CACHE}/features/{study.study}.{{corpus}}.{{features}}.json"
    params:
        paths=lambda w: chosen.features(w).source_flags,
        published=lambda w: chosen.features(w).published_flags,
        encoder=lambda w: chosen.features(w).encoder.name,
        settings=chosen.feature_settings,
        optional=flags("weights"),
        pace=["--device", study.compute.device],
    wildcard_constraints: features=r"[\w-]+(?:\.[\w-]+)?"  # a part, and a key if a system names features of its own
    log: f"{LOG}.{{features}}.features.log"
    threads: 8
    resources: **needs(megabytes=4000, minutes=120, gpu=True), encoders=1
    conda: ENV
    shell:
        "mmtcheck features {input.captions:q} {params.paths:q} {params.published:q} {params.optional:q}"
        " --settings {params.settings:q} {params.pace} --threads {threads} -o {output:q} --log {log:q}"
