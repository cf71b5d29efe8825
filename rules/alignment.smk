# Symmetric Probabilistic Alignment beside other aligners, and example-based translation on each.

DICTIONARY = JobRule(plan, alignment_jobs.dictionary)
TUNE_ALIGNERS = JobRule(plan, alignment_jobs.tune)
COMPARE_ALIGNERS = JobRule(plan, alignment_jobs.compare)
COMPARE_EBMT = JobRule(plan, alignment_jobs.compare_ebmt)
in_alignment = launch.under(ALIGNMENT)
in_bitext = launch.under(in_alignment("{bitext}"))


rule generate_bitext:
    """Write a synthetic pair of languages."""
    output:
        alignment_jobs.SYNTHETIC.all_paths(),
    log:
        in_alignment("synthetic/logs/generate.log"),
    localrule: True
    conda:
        ENV
    params:
        folder=subpath(output[0], parent=True),
    shell:
        "mmtcheck generate-bitext -o {params.folder:q} --log {log:q}"


rule dictionary:
    """Learn a dictionary in both directions."""
    input:
        DICTIONARY.inputs,
    output:
        in_bitext("dictionary.safetensors"),
    log:
        in_bitext("logs/dictionary.log"),
    benchmark:
        in_bitext("logs/dictionary.usage.tsv")
    conda:
        ENV
    resources:
        **on_cluster(plan.settings, megabytes=4000, minutes=30),
    params:
        arguments=DICTIONARY.arguments,
        stamp=DICTIONARY.stamp,
    shell:
        "mmtcheck dictionary {params.arguments:q} -o {output:q} --log {log:q}"


rule tune_aligners:
    """Tune the weights and thresholds on development gold."""
    input:
        TUNE_ALIGNERS.inputs,
    output:
        in_bitext("weights.json"),
    log:
        in_bitext("logs/tune.log"),
    benchmark:
        in_bitext("logs/tune.usage.tsv")
    conda:
        ENV
    resources:
        **on_cluster(plan.settings, megabytes=2000, minutes=30),
    params:
        arguments=TUNE_ALIGNERS.arguments,
        stamp=TUNE_ALIGNERS.stamp,
    shell:
        "mmtcheck tune-aligner {params.arguments:q} -o {output:q} --log {log:q}"


rule compare_aligners:
    """Measure every aligner on test gold."""
    input:
        COMPARE_ALIGNERS.inputs,
    output:
        in_bitext("alignment.tsv"),
        in_bitext("example.json"),
    log:
        in_bitext("logs/compare.log"),
    benchmark:
        in_bitext("logs/compare.usage.tsv")
    conda:
        ENV
    resources:
        **on_cluster(plan.settings, megabytes=2000, minutes=30),
    params:
        arguments=COMPARE_ALIGNERS.arguments,
        stamp=COMPARE_ALIGNERS.stamp,
        folder=subpath(output[0], parent=True),
    shell:
        "mmtcheck compare-aligners {params.arguments:q} -o {params.folder:q} --log {log:q}"


rule alignment:
    """All language pairs' results, as a table and a page."""
    input:
        tables=expand(in_bitext("alignment.tsv"), bitext=alignment_jobs.chosen_bitexts(plan.settings)),
        examples=expand(in_bitext("example.json"), bitext=alignment_jobs.chosen_bitexts(plan.settings)),
    output:
        report("results/alignment.tsv", category="Alignment"),
        report("results/alignment.html", category="Alignment"),
    log:
        in_alignment("report.log"),
    localrule: True
    conda:
        ENV
    params:
        folders=lambda wildcards, input: [str(Path(table).parent) for table in input.tables],
    shell:
        "mmtcheck alignment-report {params.folders:q} -o results --log {log:q}"


rule compare_ebmt:
    """Translate by example with each aligner."""
    input:
        COMPARE_EBMT.inputs,
    output:
        in_bitext("ebmt/ebmt.tsv"),
    log:
        in_bitext("logs/ebmt.log"),
    benchmark:
        in_bitext("logs/ebmt.usage.tsv")
    conda:
        ENV
    resources:
        **on_cluster(plan.settings, megabytes=4000, minutes=60),
    params:
        arguments=COMPARE_EBMT.arguments,
        stamp=COMPARE_EBMT.stamp,
        folder=subpath(output[0], parent=True),
    shell:
        "mmtcheck compare-ebmt {params.arguments:q} -o {params.folder:q} --log {log:q}"


rule ebmt:
    """All language pairs' BLEU under one header."""
    input:
        expand(in_bitext("ebmt/ebmt.tsv"), bitext=alignment_jobs.chosen_bitexts(plan.settings, to_translate=True)),
    output:
        report("results/ebmt.tsv", category="Alignment"),
    log:
        in_alignment("ebmt.log"),
    localrule: True
    conda:
        ENV
    shell:
        "(awk 'NR == 1 || FNR > 1' {input:q} > {output:q}.partial && mv {output:q}.partial {output:q}) 2> {log:q}"
