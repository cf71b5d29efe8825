# One model for each corpus, system and seed.

localrules: choices


rule choices:
    """Take the choices to weigh up. With this copy, a new report or test set of theirs trains nothing again."""
    input:
        discovery=f"{CORPUS}/discovery",
        changed=watch("choices", version=1),
    output: f"{DATA}/choices.tsv"
    log: f"{LOG}.choices.log"
    conda: ENV
    shell: "mmtcheck gather {input.discovery:q}/choices.tsv -o {output:q} --log {log:q}"


rule train:
    """Train until early stopping. Checkpoints lie beside the model, undeclared, to outlive a kill."""
    input:
        subwords=rules.prepare.output.subwords,
        codec=rules.prepare.output.codec,
        features=files(lambda w: plan.feature_indexes(w.corpus, w.system, [MAIN])),
        feature_values=files(lambda w: plan.feature_values(w.corpus, w.system, [MAIN])),
        choices=files(lambda w: plan.weighted_choices(w.corpus, w.system)),
        own_code=files(lambda w: plan.system(w.system).files()),
        changed=watch("train", version=1),
    output:
        model=f"{RUN}/model/model.safetensors",
        history=f"{RUN}/model/history.tsv",
    params:
        system="{system}",
        settings=lambda w: chosen.training_settings(w.system, study.training),
        optional=flags("choices"),
        pace=chosen.engine_flags,
        text=subpath(input.codec, parent=True),
        folder=subpath(output.model, parent=True),
    log: f"{LOG}.{{system}}.seed{{seed}}.train.log"
    threads: study.compute.train_threads
    resources: **needs(megabytes=4000, minutes=study.cluster.train_minutes, gpu=True)
    conda: ENGINE_ENV
    shell:
        "mmtcheck train {params.text:q} --system {params.system} --seed {wildcards.seed} --features {input.features:q}"
        " {params.optional:q} --settings {params.settings:q} {params.pace:q} --threads {threads}"
        " -o {params.folder:q} --log {log:q}"
