"""From captions and photos to sentence pairs in subwords, and features."""

from dataclasses import replace
from pathlib import Path

from mmtcheck.text.hidden_words import word_file
from mmtcheck.workflow.corpus_files import CACHE, DOWNLOADED, MAIN
from mmtcheck.workflow.feature_files import FeatureFiles
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.resources import Hardware
from mmtcheck.workflow.stage import CORPUS, FETCHED, PART, Job, Scope, Stage, files, given, paced, settings_flag
from mmtcheck.workflow.stages.reports import UNREPORTED


def _gendered_words(plan: Plan) -> dict[str, str | None]:
    return plan.settings.words.model_dump(include={"pronouns", "nouns"})


@Stage(
    FETCHED,
    ["backbones/{backbone}.safetensors"],
    flags=lambda plan: "--backbone {wildcards.backbone:q}",
    variant_of="fetch",
    log="{backbone}",
    version=None,
)
def fetch_backbone(plan: Plan, backbone: str) -> Job:
    """Fetch the backbone's weights."""
    return Job([], [])


@Stage(
    FETCHED,
    ["backbones/{model}/model/"],
    flags=lambda plan: "--backbone {wildcards.model:q}",
    variant_of="fetch",
    log="{model}",
    version=None,
)
def fetch_hub_backbone(plan: Plan, model: str) -> Job:
    """Fetch a Hugging Face backbone's weights and preprocessing."""
    return Job([], [])


@Stage(
    FETCHED,
    ["translators/{model}/model/"],
    flags=lambda plan: "--translator {wildcards.model:q}",
    variant_of="fetch",
    log="{model}",
    version=None,
)
def fetch_translator(plan: Plan, model: str) -> Job:
    """Fetch a local translator's weights."""
    return Job([], [])


@Stage(FETCHED, ["public/{collection}/{file}"], variant_of="fetch", log="{collection}/{file}")
def fetch_public(plan: Plan, collection: str, file: str) -> Job:
    """Fetch a data set's file by its checksum."""
    public = plan.settings.public_files[collection]
    return Job([], ["--file", f"{public.url.rstrip('/')}/{file}", public.sha256[file]])


@Stage(CORPUS, {"-o": "data/generated.tsv", "--photos": "data/photos.tar"}, only=lambda c: c.origin == "synthetic")
def generate(plan: Plan, corpus: str) -> Job:
    """Draw a synthetic corpus."""
    synthetic = plan.corpora[corpus].definition.synthetic
    assert synthetic
    return Job([], ["--cue", synthetic.cue, "--pictures", str(synthetic.pictures)])


@Stage(
    CORPUS,
    {"-o": "data/main.captions.tsv", "--photos": "data/photos.tar"},
    Hardware(2000, 60),
    only=lambda c: c.origin == "release",
)
def unpack(plan: Plan, corpus: str) -> Job:
    """Read the authors' released AmbigCaps."""
    release = given(plan.corpora[corpus].definition.release)
    return Job(release, release)


@Stage(PART, ["{part}.captions.tsv"], only=lambda c: c.origin == "parallel")
def parallel(plan: Plan, corpus: str, part: str) -> Job:
    """Join line-aligned files into a table."""
    inputs, arguments = [], []
    for name, split in plan.corpora[corpus].splits(part).items():
        paths = {"target": split.target, "source": split.source, "images": split.images}
        inputs += given(*paths.values())
        arguments += ["--split", name, *(f"{role}={path}" for role, path in paths.items() if path)]
    return Job(inputs, arguments)


@Stage(CORPUS, {"-o": "data/kept.tsv", "--counts": "data/filter.json", "--professions-found": "data/professions.tsv"})
def filter(plan: Plan, corpus: str) -> Job:
    """Keep the captions whose gender is in question."""
    definition, words = plan.corpora[corpus].definition, plan.settings.words
    captions = files([definition.captions or plan.corpora[corpus].data("generated.tsv")])
    arguments = [*captions, "--keep", definition.keep]
    for role, name in sorted(definition.columns.items()):
        arguments += [f"--{role}-column", name]
    if definition.layout:
        arguments += ["--layout", definition.layout]
    if definition.translations:
        arguments += ["--translations", definition.translations]
    inputs = captions + given(definition.translations)
    if "animals" in definition.drop:
        arguments.append("--drop-animals")
    elif definition.keep == "all":
        return Job(inputs, arguments)
    if definition.keep != "ambiguous":
        lists = _gendered_words(plan)
        return Job(inputs + given(*lists.values()), arguments + settings_flag(plan, words=lists))
    inputs += given(words.pronouns, words.nouns, words.professions)
    return Job(inputs, arguments + settings_flag(plan, "words", "filter"))


@Stage(
    CORPUS,
    ["data/manifest.tsv", "data/link_loss.tsv"],
    folder_flag="--reports",
    flags=paced("download", UNREPORTED["download"]),
    takes_turns="downloaders",
    marks=DOWNLOADED,
)
def download(plan: Plan, corpus: str) -> Job:
    """Download the photos. They are kept in the cache, undeclared, to outlive a kill."""
    sources, lists = plan.corpora[corpus], _gendered_words(plan)
    captions = str(sources.definition.manifest) if sources.origin == "manifest" else sources.data("kept.tsv")
    limits = plan.settings.download.model_dump(
        include={"max_bytes", "max_pixels", "placeholder_urls", "allow_private_hosts"}
    )
    return Job(
        [captions, *given(*lists.values())],
        [captions, "-o", *sources.photos(MAIN), *settings_flag(plan, download=limits, words=lists)],
    )


@Stage(CORPUS, ["data/main.captions.tsv"], only=lambda c: c.origin not in ("parallel", "release", "test_set"))
def split(plan: Plan, corpus: str) -> Job:
    """Assign training, validation and test splits."""
    sources = plan.corpora[corpus]
    kept = sources.data("manifest.tsv" if sources.downloads else "kept.tsv")
    arguments = [kept, "--ignore", *sources.definition.ignore_splits, *settings_flag(plan, "split")]
    return Job([kept], arguments + ["--drop-repeated"] * ("repeated" in sources.definition.drop))


@Stage(
    PART,
    ["{part}.pairs.tsv"],
    flags=paced("backtranslation", UNREPORTED["backtranslation"]),
    only=lambda c: c.translator != "huggingface",
    takes_turns="translators",
)
def backtranslate(plan: Plan, corpus: str, part: str) -> Job:
    """Make the source side, which has no gender."""
    sources, chosen = plan.corpora[corpus], plan.settings.backtranslation
    inputs = [sources.captions_table(part)]
    arguments = [*inputs, "--table", "--translator", str(sources.translator)]
    if sources.translator == "neutralise":
        lists = _gendered_words(plan)
        return Job(inputs + given(*lists.values()), arguments + settings_flag(plan, words=lists))
    arguments += ["--target", sources.languages[0], "--cache", f"{CACHE}/translations"]
    if sources.translator == "huggingface":
        inputs.append(chosen.model if Path(chosen.model).is_dir() else f"{CACHE}/translators/{chosen.model}/model")
        arguments += ["--model", chosen.model, "--weights", inputs[-1]]
    elif chosen.url:
        arguments += ["--url", chosen.url]
    if sources.translator == "openai":
        arguments += ["--model", chosen.model]
    return Job(inputs, arguments)


@Stage(
    PART,
    ["{part}.pairs.tsv"],
    Hardware(8000, 240, threads=4, gpu=True),
    only=lambda c: c.translator == "huggingface",
    takes_turns="translators",
    variant_of="backtranslate",
    log="backtranslate",
)
def backtranslate_locally(plan: Plan, corpus: str, part: str) -> Job:
    """Make the source side, with a model on this machine."""
    return backtranslate(plan, corpus, part)


@Stage(PART, {"-o": "{part}.hidden.tsv", "--found": "{part}.hidden.json"}, Hardware(2000, 20), version=2)
def hide(plan: Plan, corpus: str, part: str) -> Job:
    """Mask the source's words that only the photo should tell."""
    sources, lists = plan.corpora[corpus], _gendered_words(plan)
    pairs, chosen = sources.translated_table(part), sources.definition.hide or []
    larger = [sources.translated_table(MAIN)] if part != MAIN and sources.trains else []
    arguments = [pairs, *(["--words", chosen] if isinstance(chosen, str) else ["--list", *chosen])]
    arguments += ["--languages", *sources.languages, *(word for table in larger for word in ("--learn-from", table))]
    rules = plan.settings.audit.model_dump(exclude={"drop_leaking"})
    inputs = [pairs, *larger, *given(word_file(chosen), *lists.values())]
    return Job(inputs, arguments + settings_flag(plan, words=lists, audit=rules))


@Stage(CORPUS, ["audit.json"], Hardware(2000, 20), version=2)
def audit(plan: Plan, corpus: str) -> Job:
    """Find the source words that give a gender away."""
    pairs, lists = plan.corpora[corpus].hidden_table(MAIN), _gendered_words(plan)
    rules = plan.settings.audit.model_dump(exclude={"drop_leaking"})
    return Job([pairs, *given(*lists.values())], [pairs, *settings_flag(plan, words=lists, audit=rules)])


@Stage(PART, ["{part}.without_leaks.tsv"])
def drop_leaks(plan: Plan, corpus: str, part: str) -> Job:
    """Leave out the sentences that give a gender away."""
    pairs, found = given(plan.corpora[corpus].hidden_table(part), plan.corpora[corpus].audit)
    return Job([pairs, found], [pairs, "--audit", found])


@Stage(CORPUS, ["data/text/subwords.tsv", "data/text/codec.json"], Hardware(2000, 20))
def prepare(plan: Plan, corpus: str) -> Job:
    """Tokenise with Moses, and learn joint BPE."""
    pairs = plan.corpora[corpus].pairs_table(MAIN)
    return Job([pairs], [pairs, "--languages", *plan.corpora[corpus].languages, *settings_flag(plan, "text")])


@Stage(CORPUS, ["manifest.tsv"])
def manifest(plan: Plan, corpus: str) -> Job:
    """Write what someone else needs to rebuild a downloaded corpus."""
    inputs = [plan.corpora[corpus].data("manifest.tsv"), plan.corpora[corpus].translated_table(MAIN)]
    return Job(inputs, inputs)


def _encoding(chosen: FeatureFiles, plan: Plan) -> Job:
    sources, part, values = chosen.corpus, chosen.part, chosen.values()
    captions = sources.captions_table(part)
    if chosen.given:
        return Job([captions, *chosen.given_files], [captions, "--given", chosen.given])
    if chosen.published:
        return Job(
            [captions, *values], [captions, *(w for pair in chosen.published.items() for w in ("--published", *pair))]
        )
    arguments = [captions, "--photos", *files(sources.photos(part)), *settings_flag(plan, features=chosen.encoder)]
    return Job([captions, *sources.photo_inputs(part), *values], arguments + ["--weights", *values] * bool(values))


ENCODING = Stage(
    Scope(CACHE, PART.logs),
    ["features/{study}.{corpus}.{part}.json"],
    Hardware(4000, 120, threads=8, gpu=True),
    flags=lambda plan: "--threads {threads}",
    takes_turns="encoders",
    variant_of="features",
)


@ENCODING
def features(plan: Plan, corpus: str, part: str) -> Job:
    """Encode each photo once, for every study, system and seed."""
    return _encoding(FeatureFiles(plan.settings, plan.corpora[corpus], part), plan)


@replace(ENCODING, outputs=["features/{study}.{corpus}.{part}.{key}.json"], log="{key}.features")
def other_features(plan: Plan, corpus: str, part: str, key: str) -> Job:
    """Make the features of the systems that name their own."""
    by_key = {(own := plan.features(corpus, part, name)).key: own for name in plan.settings.system_definitions}
    return _encoding(by_key[key], plan)
