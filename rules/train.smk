# One model for each corpus, system and seed, and its translations.

TRAIN = JobRule(plan, model_jobs.train)
DECODE = JobRule(plan, model_jobs.decode)
in_run = launch.under(plan.run_folder("{corpus}", "{system}", "{seed}"))
ENGINE_ENV, ENGINE, ENGINE_FLAGS = launch.engine_command(plan)


rule train:
    """Train until early stopping. Checkpoints lie beside the model, undeclared, to outlive a kill."""
    input:
        TRAIN.inputs,
    output:
        in_run("model/model.safetensors"),
        in_run("model/history.tsv"),
    log:
        plan.log("{corpus}.{system}.seed{seed}.train"),
    benchmark:
        plan.usage("{corpus}.{system}.seed{seed}.train")
    conda:
        ENGINE_ENV
    threads: plan.settings.compute.train_threads
    resources:
        **on_cluster(plan.settings, megabytes=4000, minutes=plan.settings.cluster.train_minutes, uses_gpu=True),
    params:
        arguments=TRAIN.arguments,
        stamp=TRAIN.stamp,
        folder=subpath(output[0], parent=True),
    shell:
        f"{ENGINE} "
        "train {params.arguments:q} --log {log:q} -o {params.folder:q} --threads {threads}"
        f" {ENGINE_FLAGS}"


rule decode:
    """Translate every test set under every image condition."""
    input:
        DECODE.inputs,
    output:
        directory(in_run("translations")),
    log:
        plan.log("{corpus}.{system}.seed{seed}.decode"),
    benchmark:
        plan.usage("{corpus}.{system}.seed{seed}.decode")
    conda:
        ENGINE_ENV
    threads: plan.settings.compute.train_threads
    resources:
        **on_cluster(plan.settings, megabytes=4000, minutes=30, uses_gpu=True),
    params:
        arguments=DECODE.arguments,
        stamp=DECODE.stamp,
    shell:
        f"{ENGINE} " "decode {params.arguments:q} --log {log:q} -o {output:q} --threads {threads}" f" {ENGINE_FLAGS}"
