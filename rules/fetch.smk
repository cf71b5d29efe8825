# All that needs a network. On a cluster, these rules run on the login node.

FETCH_PUBLIC = JobRule(plan, data_jobs.fetch_public)
DOWNLOAD = JobRule(plan, data_jobs.download)
BACKTRANSLATE = JobRule(plan, data_jobs.backtranslate)


rule fetch_public:
    """Fetch a data set's file by its checksum."""
    input:
        FETCH_PUBLIC.inputs,
    output:
        in_cache("public/{collection}/{file}"),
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
        "mmtcheck fetch {params.arguments:q} -o {output:q} --log {log:q}"


rule fetch_backbone:
    """Fetch the image encoder's weights."""
    output:
        in_cache("backbones/{backbone}.safetensors"),
    log:
        plan.log("fetch/{backbone}"),
    benchmark:
        plan.usage("fetch/{backbone}")
    localrule: True
    conda:
        ENV
    shell:
        "mmtcheck fetch --backbone {wildcards.backbone:q} -o {output:q} --log {log:q}"


rule fetch_translator:
    """Fetch a local translator's weights."""
    output:
        directory(in_cache("translators/{model}/model")),
    log:
        plan.log("fetch/{model}"),
    benchmark:
        plan.usage("fetch/{model}")
    localrule: True
    conda:
        ENV
    shell:
        "mmtcheck fetch --translator {wildcards.model:q} -o {output:q} --log {log:q}"


rule download:
    """Download the photos. They are kept in the cache, undeclared, to outlive a kill."""
    input:
        DOWNLOAD.inputs,
    output:
        in_corpus("data/manifest.tsv"),
        in_corpus("data/link_loss.tsv"),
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
        "mmtcheck download {params.arguments:q} --log {log:q} --reports {params.folder:q}" f" {pace(plan, 'download')}"


rule backtranslate:
    """Make the source side, which has no gender."""
    input:
        BACKTRANSLATE.inputs,
    output:
        in_corpus("data/{part}.pairs.tsv"),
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
        "mmtcheck backtranslate {params.arguments:q} --log {log:q} -o {output:q}" f" {pace(plan, 'backtranslation')}"
