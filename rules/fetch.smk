"""All that needs a network. On a cluster, these rules run on the login node."""

FETCH_PUBLIC = JobRule(plan, data_jobs.fetch_public)
DOWNLOAD = JobRule(plan, data_jobs.download)
BACKTRANSLATE = JobRule(plan, data_jobs.backtranslate)
DOWNLOAD_PACE = pace(plan, "download")
TRANSLATION_PACE = pace(plan, "backtranslation")


rule fetch_public:
    """Fetch a data set's file by its checksum."""
    input:
        FETCH_PUBLIC.inputs,
    output:
        CACHE + "/public/{collection}/{file}",
    log:
        plan.log("fetch/{collection}/{file}"),
    benchmark:
        plan.usage("fetch/{collection}/{file}")
    wildcard_constraints:
        collection=launch.one_of(plan.settings.public_files),
    localrule: True
    conda:
        ENV
    params:
        arguments=FETCH_PUBLIC.arguments,
        stamp=FETCH_PUBLIC.stamp,
    shell:
        "{MMTCHECK} fetch {params.arguments:q} -o {output:q} --log {log:q}"


rule fetch_backbone:
    """Fetch the image encoder's weights."""
    output:
        CACHE + "/backbones/{backbone}.safetensors",
    log:
        plan.log("fetch/{backbone}"),
    benchmark:
        plan.usage("fetch/{backbone}")
    localrule: True
    conda:
        ENV
    shell:
        "{MMTCHECK} fetch --backbone {wildcards.backbone:q} -o {output:q} --log {log:q}"


rule fetch_translator:
    """Fetch a local translator's weights."""
    output:
        directory(CACHE + "/translators/{model}/model"),
    log:
        plan.log("fetch/{model}"),
    benchmark:
        plan.usage("fetch/{model}")
    localrule: True
    conda:
        ENV
    shell:
        "{MMTCHECK} fetch --translator {wildcards.model:q} -o {output:q} --log {log:q}"


rule download:
    """Download the photos. They are kept in the cache, undeclared, to outlive a kill."""
    input:
        DOWNLOAD.inputs,
    output:
        CORPUS + "/data/manifest.tsv",
        CORPUS + "/data/link_loss.tsv",
    log:
        plan.log("{corpus}.download"),
    benchmark:
        plan.usage("{corpus}.download")
    localrule: True
    conda:
        ENV
    resources:
        downloaders=1,
    params:
        arguments=DOWNLOAD.arguments,
        stamp=DOWNLOAD.stamp,
        folder=subpath(output[0], parent=True),
    shell:
        "{MMTCHECK} download {params.arguments:q} --log {log:q}"
        " --reports {params.folder:q} {DOWNLOAD_PACE}"


rule backtranslate:
    """Make the source side, which has no gender."""
    input:
        BACKTRANSLATE.inputs,
    output:
        CORPUS + "/data/{part}.pairs.tsv",
    log:
        plan.log("{corpus}.{part}.backtranslate"),
    benchmark:
        plan.usage("{corpus}.{part}.backtranslate")
    wildcard_constraints:
        corpus=launch.corpora_where(plan, lambda corpus: corpus.translator != "huggingface"),
    localrule: True
    conda:
        ENV
    resources:
        translators=1,
    params:
        arguments=BACKTRANSLATE.arguments,
        stamp=BACKTRANSLATE.stamp,
    shell:
        "{MMTCHECK} backtranslate {params.arguments:q} --log {log:q}"
        " -o {output:q} {TRANSLATION_PACE} --device {plan.settings.compute.device}"
