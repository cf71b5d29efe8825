# The sweep over the count and the share of ambiguous examples: a small model for each cell of the grid.

from mmtcheck.workflow.params import COUNTS_THAT_FIT, SweepPlan

sweep = SweepPlan(plan)
# Snakemake takes no wildcard named `count`.
CELL = f"{CORPUS}/ambiguity/{{ambiguous}}-{{share}}/seed{{seed}}"
CELL_LOG = f"{LOG}.{{ambiguous}}-{{share}}.seed{{seed}}"

localrules: sample, ambiguity


rule sample:
    """Draw a training split with so many ambiguous sentences, at such a share."""
    input:
        subwords=rules.prepare.output.subwords,
        codec=rules.prepare.output.codec,
        words=word_lists(lambda w: sweep.word_settings(w.corpus)),
        changed=watch("sample", version=1),
    output:
        subwords=f"{CELL}/text/subwords.tsv",
        codec=f"{CELL}/text/codec.json",
        sample=f"{CELL}/text/sample.json",
    params:
        least_share=lambda w: ["--least-share", study.ambiguity.shares[0]] if w.ambiguous in COUNTS_THAT_FIT else [],
        settings=lambda w: sweep.word_settings(w.corpus),
        text=subpath(input.codec, parent=True),
        folder=subpath(output.codec, parent=True),
    log: f"{CELL_LOG}.sample.log"
    conda: ENV
    shell:
        "mmtcheck sample {params.text:q} --count {wildcards.ambiguous} --share {wildcards.share} {params.least_share}"
        " --seed {wildcards.seed} --settings {params.settings:q} -o {params.folder:q} --log {log:q}"


rule train_on_sample:
    """Train for a fixed number of updates. Epochs differ in length between samples, so none are averaged."""
    input:
        subwords=rules.sample.output.subwords,
        codec=rules.sample.output.codec,
        features=files(lambda w: plan.feature_indexes(w.corpus, sweep.system, [MAIN])),
        feature_values=files(lambda w: plan.feature_values(w.corpus, sweep.system, [MAIN])),
        choices=files(lambda w: plan.weighted_choices(w.corpus, sweep.system)),
        own_code=files(lambda w: plan.system(sweep.system).files()),
        changed=watch("train_on_sample", version=1),
    output:
        model=f"{CELL}/model/model.safetensors",
        history=f"{CELL}/model/history.tsv",
    params:
        system=sweep.system,
        settings=lambda w: chosen.training_settings(sweep.system, sweep.training),
        optional=flags("choices"),
        pace=chosen.engine_flags,
        text=subpath(input.codec, parent=True),
        folder=subpath(output.model, parent=True),
    log: f"{CELL_LOG}.train_on_sample.log"
    threads: study.compute.train_threads
    resources: **needs(megabytes=4000, minutes=study.cluster.train_minutes, gpu=True)
    conda: ENGINE_ENV
    shell:
        "mmtcheck train {params.text:q} --system {params.system} --seed {wildcards.seed} --features {input.features:q}"
        " {params.optional:q} --settings {params.settings:q} {params.pace:q} --threads {threads}"
        " -o {params.folder:q} --log {log:q}"


rule decode_sample:
    """Translate the first test set under every condition."""
    input:
        model=rules.train_on_sample.output.model,
        test=files(lambda w: sweep.test_folder(w.corpus)),
        features=files(lambda w: plan.feature_indexes(w.corpus, sweep.system, [sweep.test_part(w.corpus)])),
        feature_values=files(lambda w: plan.feature_values(w.corpus, sweep.system, [sweep.test_part(w.corpus)])),
        own_code=files(lambda w: plan.system(sweep.system).files()),
        changed=watch("decode_sample", version=3),
    output: directory(f"{CELL}/translations")
    params:
        settings=settings_for("engine", search=study.search.at(guidance=1)),
        pace=chosen.engine_flags,
    log: f"{CELL_LOG}.decode_sample.log"
    threads: study.compute.train_threads
    resources: **needs(megabytes=4000, minutes=30, gpu=True)
    conda: ENGINE_ENV
    shell:
        "mmtcheck decode --model {input.model:q} --test {input.test:q} --features {input.features:q}"
        " --settings {params.settings:q} {params.pace:q} --threads {threads} -o {output:q} --log {log:q}"


rule sweep:
    """Weigh the count of ambiguous examples against their share."""
    input:
        test=files(lambda w: sweep.test_folder(sweep.corpus)),
        samples=expand(rules.sample.output.sample, **sweep.grid),
        translations=expand(rules.decode_sample.output, **sweep.grid),
        words=word_lists(sweep.scoring_settings),
        changed=watch("sweep", version=2),
    output:
        report(multiext(f"{STUDY}/ambiguity", ".tsv", ".txt"), category="Ambiguity"),
        report(multiext(f"{STUDY}/plots/ambiguity", ".svg", ".pdf"), category="Ambiguity"),
    params:
        language=lambda w: plan.corpora[sweep.corpus].languages[1],
        runs=sweep.run_flags(expand(CELL, **sweep.grid)),
        settings=sweep.scoring_settings,
        folder=subpath(output[0], parent=True),
    log: f"{LOGS}/sweep.log"
    resources: **needs(megabytes=4000, minutes=30)
    conda: ENV
    shell:
        "mmtcheck sweep --test {input.test:q} --lang {params.language} {params.runs:q} --settings {params.settings:q}"
        " -o {params.folder:q} --log {log:q}"


use rule table2 as ambiguity with:
    input:
        table=f"{STUDY}/ambiguity.tsv",
        changed=watch("ambiguity", version=1),
    output: "results/ambiguity.tsv"
    log: f"{LOGS}/ambiguity.log"
