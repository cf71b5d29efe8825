# From captions and photos to sentence pairs in subwords. A corpus enters by the rule that fits what the user has.
#
#   generate -> filter -> download -> split -> backtranslate -> hide -> drop_leaks -> prepare
#                   unpack, parallel --^                          `-> audit --^


localrules: fetch_public, fetch_translator, generate, parallel, filter, download, split, backtranslate, drop_leaks, manifest
ruleorder: split > parallel


rule fetch_public:
    """Fetch a data set's file by its checksum."""
    input: changed=watch("fetch_public", version=1)
    output: f"{CACHE}/public/{{collection}}/{{file}}"
    params:
        paths=lambda w: f"{study.public_files[w.collection].url.rstrip('/')}/{w.file}",
        sha256=lambda w: study.public_files[w.collection].sha256[w.file].lower(),
    log: f"{LOGS}/fetch/{{collection}}/{{file}}.log"
    conda: ENV
    shell: "mmtcheck fetch --file {params.paths:q} {params.sha256:q} -o {output:q} --log {log:q}"


rule generate:
    """Draw a synthetic corpus."""
    input: changed=watch("generate", version=1)
    output:
        captions=f"{DATA}/generated.tsv",
        photos=f"{DATA}/photos.tar",
    params:
        cue=lambda w: corpus(w).definition.synthetic.cue,
        pictures=lambda w: corpus(w).definition.synthetic.pictures,
    wildcard_constraints: corpus=corpora_where(lambda corpus: corpus.origin == "synthetic")
    log: f"{LOG}.generate.log"
    conda: ENV
    shell:
        "mmtcheck generate --cue {params.cue} --pictures {params.pictures}"
        " -o {output.captions:q} --photos {output.photos:q} --log {log:q}"


rule unpack:
    """Read the authors' released AmbigCaps."""
    input:
        release=files(lambda w: corpus(w).definition.release),
        changed=watch("unpack", version=1),
    output:
        captions=f"{DATA}/main.captions.tsv",
        photos=f"{DATA}/photos.tar",
    wildcard_constraints: corpus=corpora_where(lambda corpus: corpus.origin == "release")
    log: f"{LOG}.unpack.log"
    resources: **needs(megabytes=2000, minutes=60)
    conda: ENV
    shell: "mmtcheck unpack {input.release:q} -o {output.captions:q} --photos {output.photos:q} --log {log:q}"


rule parallel:
    """Join line-aligned files into a table."""
    input:
        target=files(lambda w: [split.target for split in corpus(w).splits(w.part).values()]),
        source=files(lambda w: [split.source for split in corpus(w).splits(w.part).values()]),
        images=files(lambda w: [split.images for split in corpus(w).splits(w.part).values()]),
        held_out=files(lambda w: corpus(w).held_out_lists(w.part)),
        changed=watch("parallel", version=2),
    output: f"{DATA}/{{part}}.captions.tsv"
    params:
        paths=chosen.parallel_files,
        optional=flags("held_out"),
    wildcard_constraints: corpus=corpora_where(lambda corpus: corpus.definition.parallel)
    log: f"{LOG}.{{part}}.parallel.log"
    conda: ENV
    shell: "mmtcheck parallel {params.paths:q} {params.optional:q} -o {output:q} --removed {output:q}.removed.json --log {log:q}"


rule filter:
    """Keep the captions whose gender is in question."""
    input:
        captions=files(lambda w: corpus(w).caption_files),
        translations=files(lambda w: corpus(w).definition.translations),
        words=word_lists(chosen.filter_settings),
        changed=watch("filter", version=1),
    output:
        kept=f"{DATA}/kept.tsv",
        counts=f"{DATA}/filter.json",
        professions=f"{DATA}/professions.tsv",
    params:
        options=chosen.filter_options,
        animals=lambda w: "--drop-animals" if "animals" in corpus(w).definition.drop else "",
        first_shard=lambda w: corpus(w).caption_files[0].name if corpus(w).in_shards else "",  # Its photos are named so.
        settings=chosen.filter_settings,
        optional=flags("translations"),
    log: f"{LOG}.filter.log"
    conda: ENV
    shell:
        "mmtcheck filter {input.captions:q} {params.options:q} {params.animals} {params.optional:q}"
        " --settings {params.settings:q} -o {output.kept:q} --counts {output.counts:q}"
        " --professions-found {output.professions:q} --log {log:q}"


rule download:
    """Download the photos. They are kept in the cache, undeclared, to outlive a kill."""
    input:
        captions=files(lambda w: corpus(w).links_table),
        words=word_lists(chosen.download_settings),
        changed=watch("download", version=1),
    output:
        manifest=f"{DATA}/manifest.tsv",
        loss=f"{DATA}/link_loss.tsv",
        mark=touch(DOWNLOADED.replace("{study}", study.study)),  # It goes when the cache is deleted.
    params:
        store=lambda w: corpus(w).photos(MAIN),
        settings=chosen.download_settings,
        pace=chosen.pace_of("download"),
        folder=subpath(output.manifest, parent=True),
    log: f"{LOG}.download.log"
    resources: downloaders=1
    conda: ENV
    shell:
        "mmtcheck download {input.captions:q} --settings {params.settings:q} --settings {params.pace:q}"
        " -o {params.store:q} --reports {params.folder:q} --log {log:q}"


rule split:
    """Assign training, validation and test splits."""
    input:
        captions=files(lambda w: corpus(w).data("manifest.tsv" if corpus(w).downloads else "kept.tsv")),
        held_out=files(lambda w: corpus(w).test_lists),
        changed=watch("split", version=1),
    output: f"{DATA}/main.captions.tsv"
    params:
        ignore=lambda w: corpus(w).definition.ignore_splits,
        repeats=lambda w: "--drop-repeated" if "repeated" in corpus(w).definition.drop else "",
        no_test=lambda w: "--no-test" if corpus(w).definition.parallel else "",
        settings=settings_for("split"),
        optional=flags("held_out"),
    wildcard_constraints: corpus=corpora_where(lambda corpus: corpus.origin in ("synthetic", "captions", "manifest"))
    log: f"{LOG}.split.log"
    conda: ENV
    shell:
        "mmtcheck split {input.captions:q} --ignore {params.ignore:q} {params.repeats} {params.no_test} {params.optional:q}"
        " --settings {params.settings:q} -o {output:q} --removed {output:q}.removed.json --log {log:q}"


rule backtranslate:
    """Make the source side, which has no gender."""
    input:
        captions=f"{DATA}/{{part}}.captions.tsv",
        words=word_lists(chosen.translator_settings),
        changed=watch("backtranslate", version=1),
    output: f"{DATA}/{{part}}.pairs.tsv"
    params:
        options=chosen.translator_options,
        settings=chosen.translator_settings,
        pace=chosen.pace_of("backtranslation"),
    wildcard_constraints: corpus=corpora_where(lambda corpus: corpus.translator != "huggingface")
    log: f"{LOG}.{{part}}.backtranslate.log"
    resources: translators=1
    conda: ENV
    shell:
        "mmtcheck backtranslate {input.captions:q} --table {params.options:q} --settings {params.settings:q}"
        " --settings {params.pace:q} -o {output:q} --log {log:q}"


rule fetch_translator:
    """Fetch a local translator's weights."""
    input: changed=watch("fetch_translator", version=1)
    output: directory(f"{CACHE}/translators/{{model}}/model")
    log: f"{LOGS}/fetch/{{model}}.log"
    conda: ENV
    shell: "mmtcheck fetch --translator {wildcards.model:q} -o {output:q} --log {log:q} || (rm -rf {output:q}; false)"


rule backtranslate_locally:
    """Make the source side, with a model on this machine."""
    input:
        captions=f"{DATA}/{{part}}.captions.tsv",
        weights=files(chosen.translator_weights),
        changed=watch("backtranslate_locally", version=2),
    output: f"{DATA}/{{part}}.pairs.tsv"
    params:
        options=chosen.translator_options,
        pace=["--device", study.compute.device],
    wildcard_constraints: corpus=corpora_where(lambda corpus: corpus.translator == "huggingface")
    log: f"{LOG}.{{part}}.backtranslate.log"
    threads: 4
    resources: **needs(megabytes=8000, minutes=240, gpu=True), translators=1
    conda: ENV
    shell: "mmtcheck backtranslate {input.captions:q} --table {params.options:q} {params.pace} -o {output:q} --log {log:q}"


rule hide:
    """Mask the source's words that only the photo should tell."""
    input:
        pairs=files(lambda w: corpus(w).translated_table(w.part)),
        learn_from=files(lambda w: corpus(w).translated_table(MAIN) if w.part != MAIN and corpus(w).trains else None),
        hidden_words=files(lambda w: corpus(w).hidden_word_file),
        words=word_lists(chosen.audit_settings),
        changed=watch("hide", version=3),
    output:
        pairs=f"{DATA}/{{part}}.hidden.tsv",
        found=f"{DATA}/{{part}}.hidden.json",
    params:
        hidden=chosen.hidden_words,
        languages=lambda w: corpus(w).languages,
        settings=chosen.audit_settings,
        optional=flags("learn_from"),
    log: f"{LOG}.{{part}}.hide.log"
    resources: **needs(megabytes=2000, minutes=20)
    conda: ENV
    shell:
        "mmtcheck hide {input.pairs:q} {params.hidden:q} --languages {params.languages} {params.optional:q}"
        " --settings {params.settings:q} -o {output.pairs:q} --found {output.found:q} --log {log:q}"


rule audit:
    """Find the source words that give a gender away."""
    input:
        pairs=files(lambda w: corpus(w).hidden_table(MAIN)),
        words=word_lists(chosen.audit_settings),
        changed=watch("audit", version=2),
    output: f"{CORPUS}/audit.json"
    params:
        language=chosen.audit_language,
        settings=chosen.audit_settings,
    log: f"{LOG}.audit.log"
    resources: **needs(megabytes=2000, minutes=20)
    conda: ENV
    shell: "mmtcheck audit {input.pairs:q} {params.language} --settings {params.settings:q} -o {output:q} --log {log:q}"


rule drop_leaks:
    """Leave out the sentences that give a gender away."""
    input:
        pairs=files(lambda w: corpus(w).hidden_table(w.part)),
        audit=f"{CORPUS}/audit.json",
        changed=watch("drop_leaks", version=1),
    output: f"{DATA}/{{part}}.without_leaks.tsv"
    log: f"{LOG}.{{part}}.drop_leaks.log"
    conda: ENV
    shell: "mmtcheck drop-leaks {input.pairs:q} --audit {input.audit:q} -o {output:q} --log {log:q}"


rule prepare:
    """Tokenise with Moses, and learn joint BPE."""
    input:
        pairs=files(lambda w: corpus(w).pairs_table(MAIN)),
        changed=watch("prepare", version=1),
    output:
        subwords=f"{DATA}/text/subwords.tsv",
        codec=f"{DATA}/text/codec.json",
    params:
        languages=lambda w: corpus(w).languages,
        settings=settings_for("text"),
        folder=subpath(output.codec, parent=True),
    log: f"{LOG}.prepare.log"
    resources: **needs(megabytes=2000, minutes=20)
    conda: ENV
    shell:
        "mmtcheck prepare {input.pairs:q} --languages {params.languages} --settings {params.settings:q}"
        " -o {params.folder:q} --log {log:q}"


rule manifest:
    """Write what someone else needs to rebuild a downloaded corpus."""
    input:
        links=rules.download.output.manifest,
        pairs=files(lambda w: corpus(w).translated_table(MAIN)),
        changed=watch("manifest", version=1),
    output: f"{CORPUS}/manifest.tsv"
    log: f"{LOG}.manifest.log"
    conda: ENV
    shell: "mmtcheck manifest {input.links:q} {input.pairs:q} -o {output:q} --log {log:q}"
