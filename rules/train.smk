"""One model for each corpus, system and seed, and its translations."""

TRAIN = JobRule(plan, model_jobs.train)
DECODE = JobRule(plan, model_jobs.decode)
RUN = plan.run_folder("{corpus}", "{system}", "{seed}")
ENGINE_ENV, ENGINE, ENGINE_FLAGS = launch.engine_command(plan, workflow)


rule train:
    """Train until early stopping. Checkpoints lie beside the model, undeclared, to outlive a kill."""
    input:
        TRAIN.inputs,
    output:
        RUN + "/model/model.safetensors",
        RUN + "/model/history.tsv",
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
        "{ENGINE} train {params.arguments:q} --log {log:q}"
        " -o {params.folder:q} {ENGINE_FLAGS} --threads {threads}"


rule decode:
    """Translate every test set under every image condition."""
    input:
        DECODE.inputs,
    output:
        directory(RUN + "/translations"),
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
        "{ENGINE} decode {params.arguments:q} --log {log:q}"
        " -o {output:q} {ENGINE_FLAGS} --threads {threads}"
