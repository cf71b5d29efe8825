# From models to translations under every image condition, and from those to scores and verdicts.

from mmtcheck.workflow.manifests import settings_behind_runs
from mmtcheck.workflow.plan import ALL_CORPORA

localrules: test_set, collect
ruleorder: collect > decode


rule discover:
    """Find the words that the photo decides, and the test lines that have them."""
    input:
        pairs=files(lambda w: corpus(w).first_tables),
        features=files(lambda w: plan.usual_features(w.corpus).index),
        feature_values=files(lambda w: plan.usual_features(w.corpus).values("gated")),
        photos=files(lambda w: corpus(w).photo_inputs(MAIN) if corpus(w).photos_exist(MAIN) else None),
        choices=files(lambda w: corpus(w).kept_choices),
        changed=watch("discover", version=3),
    output: directory(f"{CORPUS}/discovery")
    params:
        language=lambda w: corpus(w).languages[1],
        paths=chosen.discovery_photos,
        optional=flags("choices"),
    log: f"{LOG}.discover.log"
    resources: **needs(megabytes=4000, minutes=30)
    conda: ENV
    shell:
        "mmtcheck discover {input.pairs:q} --lang {params.language} --features {input.features:q} {params.paths:q}"
        " --split test --no-copies {params.optional:q} -o {output:q} --log {log:q} > /dev/null"


rule test_set:
    """Write out a test set, with the wrong photos that every system gets."""
    input:
        pairs=files(lambda w: corpus(w).test_source(w.test_set)),
        its_files=files(lambda w: corpus(w).given_test and corpus(w).given_test.files.read),
        words=word_lists(chosen.test_set_settings),
        changed=watch("test_set", version=5),
    output: directory(f"{CORPUS}/test/{{test_set}}")
    params:
        options=chosen.test_set_options,
        settings=chosen.test_set_settings,
    log: f"{LOG}.{{test_set}}.test_set.log"
    conda: ENV
    shell: "mmtcheck test-set {input.pairs:q} {params.options:q} --settings {params.settings:q} -o {output:q} --log {log:q}"


rule test_sets:
    """Gather all that a system of your own has to translate."""
    input: [plan.test_folders(name) for name in plan.corpora]


rule decode:
    """Translate every test set under every condition."""
    input:
        model=files(lambda w: plan.trained_model(w.corpus, w.system, w.seed)),
        tests=files(lambda w: plan.test_folders(w.corpus, w.system)),
        features=files(lambda w: plan.feature_indexes(w.corpus, w.system, plan.test_parts(w.corpus, w.system))),
        feature_values=files(lambda w: plan.feature_values(w.corpus, w.system, plan.test_parts(w.corpus, w.system))),
        photos=files(chosen.photos_to_show),
        own_files=files(lambda w: plan.system(w.system).files()),
        probes=files(chosen.probe_files),
        changed=watch("decode", version=4, always=lambda w: plan.system(w.system).can_change_unseen),
    output: directory(f"{RUN}/translations")
    params:
        options=chosen.asking_options,
        paths=chosen.photo_flags,
        settings=chosen.decoding_settings,
        optional=flags("model", "features"),
        pace=chosen.decoding_pace,
    wildcard_constraints: corpus=one_of([*plan.corpora, ALL_CORPORA])
    log: f"{LOG}.{{system}}.seed{{seed}}.decode.log"
    threads: study.compute.train_threads
    resources: **launch.decoding_resources(megabytes=4000, minutes=30)
    conda: ENGINE_ENV
    shell:
        "mmtcheck decode --test {input.tests:q} {params.optional:q} {params.options:q} {params.paths:q}"
        " --settings {params.settings:q} {params.pace:q} --threads {threads} -o {output:q} --log {log:q}"


rule collect:
    """Give a corpus its translations. A ready model that meets several corpora is loaded by one job for them all."""
    input:
        translations=f"{STUDY}/{ALL_CORPORA}/{{system}}/seed{{seed}}/translations",
        changed=watch("collect", version=1),
    output: directory(f"{RUN}/translations")
    params:
        tests=lambda w: [test.name for test in plan.tests(w.corpus, w.system)],
    wildcard_constraints: system=one_of(plan.loaded_once())
    log: f"{LOG}.{{system}}.seed{{seed}}.collect.log"
    conda: ENV
    shell: "mmtcheck collect {input.translations:q} --test {params.tests:q} -o {output:q} --log {log:q}"


rule evaluate:
    """Score all runs of a corpus, with intervals and verdicts."""
    input:
        tests=files(lambda w: plan.test_folders(w.corpus)),
        translations=files(lambda w: [run.files(corpus(w).test_sets) for run in plan.runs(w.corpus)]),
        audit=files(lambda w: corpus(w).audit),
        words=word_lists(chosen.evaluation_settings),
        metrics=files(chosen.metric_files),
        changed=watch("evaluate", version=9),
    output: f"{CORPUS}/evaluation.json"
    params:
        language=lambda w: corpus(w).languages[1],
        runs=chosen.runs_to_compare,
        settings=chosen.evaluation_settings,
        optional=flags("audit"),
        pace=lambda w: settings_behind_runs(plan),
    log: f"{LOG}.evaluate.log"
    resources: **needs(megabytes=4000, minutes=30)
    conda: ENV
    shell:
        "mmtcheck evaluate --test {input.tests:q} --lang {params.language} {params.runs:q} {params.optional:q}"
        " --settings {params.settings:q} --record {params.pace:q} -o {output:q} --log {log:q}"
