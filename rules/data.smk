"""From captions to sentence pairs in subwords."""

GENERATE = jobs.Rule(plan, jobs.generate)
PARALLEL = jobs.Rule(plan, jobs.parallel)
FILTER_CAPTIONS = jobs.Rule(plan, jobs.filter_captions)
SPLIT = jobs.Rule(plan, jobs.split)
BACKTRANSLATE = jobs.Rule(plan, jobs.backtranslate)
PREPARE = jobs.Rule(plan, jobs.prepare)


rule generate:
    """Draw a synthetic corpus."""
    input:
        GENERATE.inputs,
    output:
        captions=plan.data("{corpus}", "generated.tsv"),
        photos=plan.data("{corpus}", "pictures.tar"),
    log:
        plan.log("{corpus}.generate"),
    benchmark:
        plan.usage("{corpus}.generate")
    params:
        arguments=GENERATE.arguments,
        stamp=GENERATE.stamp,
    shell:
        "{MMTCHECK} generate {params.arguments:q} --log {log:q}"
        " -o {output.captions:q} --photos {output.photos:q}"


rule read_parallel:
    """Join line-aligned files into a table."""
    input:
        PARALLEL.inputs,
    output:
        plan.captions_table("{corpus}", "{part}"),
    log:
        plan.log("{corpus}.{part}.parallel"),
    benchmark:
        plan.usage("{corpus}.{part}.parallel")
    wildcard_constraints:
        corpus=launch.one_of(name for name, c in plan.corpora.items() if c.parallel),
    params:
        arguments=PARALLEL.arguments,
        stamp=PARALLEL.stamp,
    shell:
        "{MMTCHECK} parallel {params.arguments:q} -o {output:q} --log {log:q}"


rule filter_captions:
    """Keep the captions whose gender is in question."""
    input:
        FILTER_CAPTIONS.inputs,
    output:
        kept=plan.data("{corpus}", "kept.tsv"),
        counts=plan.data("{corpus}", "filter.json"),
        professions=plan.data("{corpus}", "professions.tsv"),
    log:
        plan.log("{corpus}.filter"),
    benchmark:
        plan.usage("{corpus}.filter")
    params:
        arguments=FILTER_CAPTIONS.arguments,
        stamp=FILTER_CAPTIONS.stamp,
    shell:
        "{MMTCHECK} filter {params.arguments:q} --log {log:q}"
        " -o {output.kept:q} --counts {output.counts:q} --professions-found {output.professions:q}"


rule split:
    """Assign training, validation and test splits."""
    input:
        SPLIT.inputs,
    output:
        plan.captions_table("{corpus}", "main"),
    log:
        plan.log("{corpus}.split"),
    benchmark:
        plan.usage("{corpus}.split")
    wildcard_constraints:
        corpus=launch.one_of(name for name, c in plan.corpora.items() if not c.parallel),
    params:
        arguments=SPLIT.arguments,
        stamp=SPLIT.stamp,
    shell:
        "{MMTCHECK} split {params.arguments:q} -o {output:q} --log {log:q}"


rule backtranslate:
    """Make the source side, which has no gender."""
    input:
        BACKTRANSLATE.inputs,
    output:
        plan.data("{corpus}", "{part}.pairs.tsv"),
    log:
        plan.log("{corpus}.{part}.backtranslate"),
    benchmark:
        plan.usage("{corpus}.{part}.backtranslate")
    params:
        arguments=BACKTRANSLATE.arguments,
        stamp=BACKTRANSLATE.stamp,
    shell:
        "{MMTCHECK} backtranslate {params.arguments:q} -o {output:q} --log {log:q}"


rule prepare_text:
    """Tokenise with Moses, and learn joint BPE."""
    input:
        PREPARE.inputs,
    output:
        plan.data("{corpus}", "text/subwords.tsv"),
        plan.data("{corpus}", "text/codec.json"),
    log:
        plan.log("{corpus}.prepare"),
    benchmark:
        plan.usage("{corpus}.prepare")
    params:
        arguments=PREPARE.arguments,
        stamp=PREPARE.stamp,
        folder=subpath(output[0], parent=True),
    shell:
        "{MMTCHECK} prepare {params.arguments:q} -o {params.folder:q} --log {log:q}"
