# Symmetric Probabilistic Alignment beside other aligners, and translation by example with each.

from mmtcheck.workflow.plan import ALIGNMENT, SYNTHETIC, bitext_paths, chosen_bitexts

BITEXT = f"{ALIGNMENT}/{{bitext}}"

localrules: generate_bitext, alignment_report, ebmt


rule generate_bitext:
    """Write a synthetic pair of languages."""
    input: changed=watch("generate_bitext", version=1)
    output: SYNTHETIC.all_paths()
    params: folder=subpath(output[0], parent=True)
    log: f"{ALIGNMENT}/synthetic/logs/generate.log"
    conda: ENV
    shell: "mmtcheck generate-bitext -o {params.folder:q} --log {log:q}"


rule dictionary:
    """Learn a dictionary in both directions."""
    input:
        train=files(lambda w: bitext_paths(study, w.bitext, "train")),
        dev=files(lambda w: bitext_paths(study, w.bitext, "dev")[:2]),
        test=files(lambda w: bitext_paths(study, w.bitext, "test")[:2]),
        changed=watch("dictionary", version=2),
    output: f"{BITEXT}/dictionary.safetensors"
    log: f"{BITEXT}/logs/dictionary.log"
    resources: **needs(megabytes=4000, minutes=30)
    conda: ENV
    shell:
        "mmtcheck dictionary --train {input.train:q} --train {input.dev:q} --train {input.test:q}"
        " -o {output:q} --log {log:q}"


rule unseen_dictionary:
    """Learn a dictionary from the training text alone."""
    input:
        train=files(lambda w: bitext_paths(study, w.bitext, "train")),
        changed=watch("unseen_dictionary", version=1),
    output: f"{BITEXT}/unseen.safetensors"
    log: f"{BITEXT}/logs/unseen_dictionary.log"
    resources: **needs(megabytes=4000, minutes=30)
    conda: ENV
    shell: "mmtcheck dictionary --train {input.train:q} -o {output:q} --log {log:q}"


rule tune_aligner:
    """Tune the weights and thresholds on development gold."""
    input:
        dictionary=f"{BITEXT}/dictionary.safetensors",
        text=files(lambda w: bitext_paths(study, w.bitext, "dev")[:2]),
        gold=files(lambda w: bitext_paths(study, w.bitext, "dev")[2:]),
        changed=watch("tune_aligner", version=1),
    output: f"{BITEXT}/weights.json"
    log: f"{BITEXT}/logs/tune.log"
    resources: **needs(megabytes=2000, minutes=30)
    conda: ENV
    shell:
        "mmtcheck tune-aligner --dictionary {input.dictionary:q} --dev {input.text:q} --gold {input.gold:q}"
        " -o {output:q} --log {log:q}"


rule compare_aligners:
    """Measure every aligner on test gold."""
    input:
        dictionary=f"{BITEXT}/dictionary.safetensors",
        unseen=f"{BITEXT}/unseen.safetensors",
        weights=f"{BITEXT}/weights.json",
        text=files(lambda w: bitext_paths(study, w.bitext, "test")[:2]),
        gold=files(lambda w: bitext_paths(study, w.bitext, "test")[2:]),
        links=files(lambda w: bitext_paths(study, w.bitext, "links")),
        eflomal=files(lambda w: bitext_paths(study, w.bitext, "train") if study.eflomal else None),
        changed=watch("compare_aligners", version=1),
    output: multiext(f"{BITEXT}/", "alignment.tsv", "overview.tsv", "example.json")
    params:
        optional=flags("links", "eflomal"),
        folder=subpath(output[0], parent=True),
    log: f"{BITEXT}/logs/compare.log"
    resources: **needs(megabytes=2000, minutes=30)
    conda: ENV
    shell:
        "mmtcheck compare-aligners --name {wildcards.bitext} --dictionary {input.dictionary:q}"
        " --unseen {input.unseen:q} --weights {input.weights:q} --test {input.text:q} --gold {input.gold:q}"
        " {params.optional:q} -o {params.folder:q} --log {log:q}"


rule alignment_report:
    """Write all language pairs' results as tables and a page."""
    input:
        results=expand(rules.compare_aligners.output, bitext=chosen_bitexts(study)),
        changed=watch("alignment_report", version=1),
    output: report(multiext(ALIGNMENT, ".tsv", "_overview.tsv", ".html"), category="Alignment")
    params: bitexts=lambda w: expand(BITEXT, bitext=chosen_bitexts(study))
    log: f"{ALIGNMENT}/report.log"
    conda: ENV
    shell: "mmtcheck alignment-report {params.bitexts:q} -o results --log {log:q}"


rule alignment:
    """Gather the aligners' table and page."""
    input: "results/alignment.tsv"


rule compare_ebmt:
    """Translate by example with each aligner."""
    input:
        weights=f"{BITEXT}/weights.json",
        train=files(lambda w: bitext_paths(study, w.bitext, "train")),
        dev=files(lambda w: bitext_paths(study, w.bitext, "translate_dev")),
        test=files(lambda w: bitext_paths(study, w.bitext, "translate_test")),
        changed=watch("compare_ebmt", version=1),
    output:
        scores=f"{BITEXT}/ebmt/ebmt.tsv",
        ablation=f"{BITEXT}/ebmt/ablation.tsv",
    params: folder=subpath(output.scores, parent=True)
    log: f"{BITEXT}/logs/ebmt.log"
    resources: **needs(megabytes=4000, minutes=60)
    conda: ENV
    shell:
        "mmtcheck compare-ebmt --name {wildcards.bitext} --weights {input.weights:q} --train {input.train:q}"
        " --dev {input.dev:q} --test {input.test:q} -o {params.folder:q} --log {log:q}"


rule ebmt:
    """Join all language pairs' BLEU under one header."""
    input:
        tables=expand(rules.compare_ebmt.output.scores, bitext=chosen_bitexts(study, to_translate=True)),
        changed=watch("ebmt", version=1),
    output: report("results/ebmt.tsv", category="Alignment")
    log: f"{ALIGNMENT}/ebmt.log"
    conda: ENV
    shell: "mmtcheck gather {input.tables:q} -o {output:q} --log {log:q}"
