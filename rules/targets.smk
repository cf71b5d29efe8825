# What users ask for by name, and the two tables that gather others.


rule test_sets:
    """Gather all that a system of your own has to translate."""
    input:
        [plan.test_folder(name, test_set) for name, corpus in plan.corpora.items() for test_set in corpus.test_sets],


rule table2:
    """Copy the table to results/. That is one place for every study."""
    input:
        table=f"{plan.folder}/table2.tsv",
        report=f"{plan.folder}/report.html",
    output:
        "results/table2.tsv",
    log:
        "results/cache/table2.log",
    localrule: True
    conda:
        "../envs/mmtcheck.yaml"
    shell:
        "(cp {input.table:q} {output:q}.partial && mv {output:q}.partial {output:q}) 2> {log:q}"


use rule table2 as ambiguity with:
    input:
        table=f"{plan.folder}/ambiguity.tsv",
    output:
        "results/ambiguity.tsv",
    log:
        "results/cache/ambiguity.log",


rule alignment:
    """Gather the aligners' table and page."""
    input:
        "results/alignment.tsv",


rule ebmt:
    """Join all language pairs' BLEU under one header."""
    input:
        expand("results/alignment/{bitext}/ebmt/ebmt.tsv", bitext=chosen_bitexts(plan.settings, to_translate=True)),
    output:
        report("results/ebmt.tsv", category="Alignment"),
    log:
        "results/alignment/ebmt.log",
    localrule: True
    conda:
        "../envs/mmtcheck.yaml"
    shell:
        "(awk 'NR == 1 || FNR > 1' {input:q} > {output:q}.partial && mv {output:q}.partial {output:q}) 2> {log:q}"
