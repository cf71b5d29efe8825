"""The jobs of rules/data.smk, rules/audit.smk and rules/features.smk."""

from pathlib import Path

from mmtcheck.workflow.job import Job, files, given, settings_flag
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.sources import CACHE, MAIN, published_files


def _gendered_words(plan: Plan) -> dict[str, str | None]:
    return plan.settings.words.model_dump(include={"pronouns", "nouns"})


def fetch_public(plan: Plan, collection: str, file: str) -> Job:
    public = plan.settings.public_files[collection]
    return Job([], ["--file", f"{public.url.rstrip('/')}/{file}", public.sha256[file]])


def generate(plan: Plan, corpus: str) -> Job:
    synthetic = plan.corpora[corpus].definition.synthetic
    assert synthetic
    return Job([], ["--cue", synthetic.cue, "--pictures", str(synthetic.pictures)])


def unpack(plan: Plan, corpus: str) -> Job:
    release = given(plan.corpora[corpus].definition.release)
    return Job(release, release)


def parallel(plan: Plan, corpus: str, part: str) -> Job:
    inputs, arguments = [], []
    for name, split in plan.corpora[corpus].splits(part).items():
        paths = {"target": split.target, "source": split.source, "images": split.images}
        inputs += given(*paths.values())
        arguments += ["--split", name, *(f"{role}={path}" for role, path in paths.items() if path)]
    return Job(inputs, arguments)


def filter_captions(plan: Plan, corpus: str) -> Job:
    definition, words = plan.corpora[corpus].definition, plan.settings.words
    captions = files([definition.captions or plan.corpora[corpus].data("generated.tsv")])
    arguments = [*captions, "--keep", definition.keep]
    for role, name in sorted(definition.columns.items()):
        arguments += [f"--{role}-column", name]
    if definition.translations:
        arguments += ["--translations", definition.translations]
    inputs = captions + given(definition.translations)
    if definition.keep == "all":
        return Job(inputs, arguments)
    if definition.keep == "one_gender":
        lists = _gendered_words(plan)
        return Job(inputs + given(*lists.values()), arguments + settings_flag(plan, words=lists))
    inputs += given(words.pronouns, words.nouns, words.professions)
    return Job(inputs, arguments + settings_flag(plan, "words", "filter"))


def download(plan: Plan, corpus: str) -> Job:
    sources, lists = plan.corpora[corpus], _gendered_words(plan)
    captions = str(sources.definition.manifest) if sources.origin == "manifest" else sources.data("kept.tsv")
    limits = plan.settings.download.model_dump(
        include={"max_bytes", "max_pixels", "placeholder_urls", "allow_private_hosts"}
    )
    return Job(
        [captions, *given(*lists.values())],
        [captions, "-o", *sources.photos(MAIN), *settings_flag(plan, download=limits, words=lists)],
    )


def split(plan: Plan, corpus: str) -> Job:
    sources = plan.corpora[corpus]
    kept = sources.data("manifest.tsv" if sources.downloads else "kept.tsv")
    return Job([kept], [kept, "--ignore", *sources.definition.ignore_splits, *settings_flag(plan, "split")])


def backtranslate(plan: Plan, corpus: str, part: str) -> Job:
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
    return Job(inputs, arguments)


def audit(plan: Plan, corpus: str) -> Job:
    pairs, lists = plan.corpora[corpus].translated_table(MAIN), _gendered_words(plan)
    rules = plan.settings.audit.model_dump(exclude={"drop_leaking"})
    return Job([pairs, *given(*lists.values())], [pairs, *settings_flag(plan, words=lists, audit=rules)])


def drop_leaks(plan: Plan, corpus: str, part: str) -> Job:
    pairs, found = given(plan.corpora[corpus].translated_table(part), plan.corpora[corpus].audit)
    return Job([pairs, found], [pairs, "--audit", found])


def prepare(plan: Plan, corpus: str) -> Job:
    pairs = plan.corpora[corpus].pairs_table(MAIN)
    return Job([pairs], [pairs, "--languages", *plan.corpora[corpus].languages, *settings_flag(plan, "text")])


def manifest(plan: Plan, corpus: str) -> Job:
    inputs = [plan.corpora[corpus].data("manifest.tsv"), plan.corpora[corpus].translated_table(MAIN)]
    return Job(inputs, inputs)


def features(plan: Plan, corpus: str, part: str) -> Job:
    sources, encoder = plan.corpora[corpus], plan.settings.features
    captions = sources.captions_table(part)
    if published := sources.published(part):
        arguments = [word for pair in published.items() for word in ("--published", *pair)]
        return Job(
            [captions, *(file for prefix in published.values() for file in published_files(prefix))],
            [captions, *arguments],
        )
    photos = files(sources.photos(part))
    # Downloaded photos are named by their content, so the captions' table stands for them.
    inputs = [captions] if sources.downloads else [captions, *photos]
    arguments = [captions, "--photos", *photos, *settings_flag(plan, "features")]
    if encoder.pretrained:
        inputs.append(f"{CACHE}/backbones/{encoder.backbone}.safetensors")
        arguments += ["--weights", inputs[-1]]
    return Job(inputs, arguments)
