"""One model for each corpus, system and seed, and its translations."""

TRAIN = jobs.Rule(plan, jobs.train)
DECODE = jobs.Rule(plan, jobs.decode)


rule train:
    """Train until early stopping. Checkpoints lie beside the model, undeclared, to outlive a kill."""
    input:
        TRAIN.inputs,
    output:
        plan.run_folder("{corpus}", "{system}", "{seed}") + "/model/model.safetensors",
        plan.run_folder("{corpus}", "{system}", "{seed}") + "/model/history.tsv",
    log:
        plan.log("{corpus}.{system}.seed{seed}.train"),
    benchmark:
        plan.usage("{corpus}.{system}.seed{seed}.train")
    threads: plan.settings.compute.train_threads
    params:
        arguments=TRAIN.arguments,
        stamp=TRAIN.stamp,
        folder=subpath(output[0], parent=True),
    shell:
        "{MMTCHECK} train {params.arguments:q} --log {log:q}"
        " -o {params.folder:q} --device {plan.settings.compute.device} --threads {threads}"


rule decode:
    """Translate every test set under every image condition."""
    input:
        DECODE.inputs,
    output:
        directory(plan.run_folder("{corpus}", "{system}", "{seed}") + "/translations"),
    log:
        plan.log("{corpus}.{system}.seed{seed}.decode"),
    benchmark:
        plan.usage("{corpus}.{system}.seed{seed}.decode")
    threads: plan.settings.compute.train_threads
    params:
        arguments=DECODE.arguments,
        stamp=DECODE.stamp,
    shell:
        "{MMTCHECK} decode {params.arguments:q} --log {log:q}"
        " -o {output:q} --device {plan.settings.compute.device} --threads {threads}"
