# From captions to sentence pairs in subwords.

GENERATE = JobRule(plan, data_jobs.generate)
UNPACK_RELEASE = JobRule(plan, data_jobs.unpack)
READ_PARALLEL = JobRule(plan, data_jobs.parallel)
FILTER_CAPTIONS = JobRule(plan, data_jobs.filter_captions)
SPLIT = JobRule(plan, data_jobs.split)
BACKTRANSLATE_LOCALLY = JobRule(plan, data_jobs.backtranslate)
MANIFEST = JobRule(plan, data_jobs.manifest)
PREPARE_TEXT = JobRule(plan, data_jobs.prepare)


rule generate:
    """Draw a synthetic corpus."""
    input:
        GENERATE.inputs,
    output:
        captions=in_corpus("data/generated.tsv"),
        photos=in_corpus("data/photos.tar"),
    log:
        plan.log("{corpus}.generate"),
    benchmark:
        plan.usage("{corpus}.generate")
    wildcard_constraints:
        corpus=launch.corpora_where(plan, lambda corpus: corpus.origin == "synthetic"),
    localrule: True
    conda:
        ENV
    params:
        arguments=GENERATE.arguments,
        stamp=GENERATE.stamp,
    shell:
        "mmtcheck generate {params.arguments:q} --log {log:q} -o {output.captions:q} --photos {output.photos:q}"


rule unpack_release:
    """Read the authors' released AmbigCaps."""
    input:
        UNPACK_RELEASE.inputs,
    output:
        captions=in_corpus("data/main.captions.tsv"),
        photos=in_corpus("data/photos.tar"),
    log:
        plan.log("{corpus}.unpack"),
    benchmark:
        plan.usage("{corpus}.unpack")
    wildcard_constraints:
        corpus=launch.corpora_where(plan, lambda corpus: corpus.origin == "release"),
    conda:
        ENV
    resources:
        **on_cluster(plan.settings, megabytes=2000, minutes=60),
    params:
        arguments=UNPACK_RELEASE.arguments,
        stamp=UNPACK_RELEASE.stamp,
    shell:
        "mmtcheck unpack {params.arguments:q} --log {log:q} -o {output.captions:q} --photos {output.photos:q}"


rule read_parallel:
    """Join line-aligned files into a table."""
    input:
        READ_PARALLEL.inputs,
    output:
        in_corpus("data/{part}.captions.tsv"),
    log:
        plan.log("{corpus}.{part}.parallel"),
    benchmark:
        plan.usage("{corpus}.{part}.parallel")
    wildcard_constraints:
        corpus=launch.corpora_where(plan, lambda corpus: corpus.origin == "parallel"),
    localrule: True
    conda:
        ENV
    params:
        arguments=READ_PARALLEL.arguments,
        stamp=READ_PARALLEL.stamp,
    shell:
        "mmtcheck parallel {params.arguments:q} -o {output:q} --log {log:q}"


rule filter_captions:
    """Keep the captions whose gender is in question."""
    input:
        FILTER_CAPTIONS.inputs,
    output:
        kept=in_corpus("data/kept.tsv"),
        counts=in_corpus("data/filter.json"),
        professions=in_corpus("data/professions.tsv"),
    log:
        plan.log("{corpus}.filter"),
    benchmark:
        plan.usage("{corpus}.filter")
    localrule: True
    conda:
        ENV
    params:
        arguments=FILTER_CAPTIONS.arguments,
        stamp=FILTER_CAPTIONS.stamp,
    shell:
        "mmtcheck filter {params.arguments:q} --log {log:q} -o {output.kept:q}"
        " --counts {output.counts:q} --professions-found {output.professions:q}"


rule split:
    """Assign training, validation and test splits."""
    input:
        SPLIT.inputs,
    output:
        in_corpus("data/main.captions.tsv"),
    log:
        plan.log("{corpus}.split"),
    benchmark:
        plan.usage("{corpus}.split")
    wildcard_constraints:
        corpus=launch.corpora_where(plan, lambda corpus: corpus.origin not in ("parallel", "release")),
    localrule: True
    conda:
        ENV
    params:
        arguments=SPLIT.arguments,
        stamp=SPLIT.stamp,
    shell:
        "mmtcheck split {params.arguments:q} -o {output:q} --log {log:q}"


rule backtranslate_locally:
    """Make the source side with a model on this machine."""
    input:
        BACKTRANSLATE_LOCALLY.inputs,
    output:
        in_corpus("data/{part}.pairs.tsv"),
    log:
        plan.log("{corpus}.{part}.backtranslate"),
    benchmark:
        plan.usage("{corpus}.{part}.backtranslate")
    wildcard_constraints:
        corpus=launch.corpora_where(plan, lambda corpus: corpus.translator == "huggingface"),
    conda:
        ENV
    threads: 4
    resources:
        **on_cluster(plan.settings, megabytes=8000, minutes=240, uses_gpu=True),
        translators=1,
    params:
        arguments=BACKTRANSLATE_LOCALLY.arguments,
        stamp=BACKTRANSLATE_LOCALLY.stamp,
    shell:
        "mmtcheck backtranslate {params.arguments:q} --log {log:q} -o {output:q}" f" {DEVICE}"


rule manifest:
    """Write what someone else needs to rebuild a downloaded corpus."""
    input:
        MANIFEST.inputs,
    output:
        in_corpus("manifest.tsv"),
    log:
        plan.log("{corpus}.manifest"),
    benchmark:
        plan.usage("{corpus}.manifest")
    localrule: True
    conda:
        ENV
    params:
        arguments=MANIFEST.arguments,
        stamp=MANIFEST.stamp,
    shell:
        "mmtcheck manifest {params.arguments:q} -o {output:q} --log {log:q}"


rule prepare_text:
    """Tokenise with Moses, and learn joint BPE."""
    input:
        PREPARE_TEXT.inputs,
    output:
        in_corpus("data/text/subwords.tsv"),
        in_corpus("data/text/codec.json"),
    log:
        plan.log("{corpus}.prepare"),
    benchmark:
        plan.usage("{corpus}.prepare")
    conda:
        ENV
    resources:
        **on_cluster(plan.settings, megabytes=2000, minutes=20),
    params:
        arguments=PREPARE_TEXT.arguments,
        stamp=PREPARE_TEXT.stamp,
        folder=subpath(output[0], parent=True),
    shell:
        "mmtcheck prepare {params.arguments:q} -o {params.folder:q} --log {log:q}"
