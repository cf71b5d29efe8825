"""From sentence pairs to models, translations and scores."""

from collections.abc import Mapping
from pathlib import Path

from mmtcheck.evaluation.controls import find_twins
from mmtcheck.settings.sections import TRAINED_WITH, Training
from mmtcheck.systems.interface import Needs
from mmtcheck.text.hidden_words import word_file
from mmtcheck.workflow.corpus_files import CACHE, MAIN
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.resources import Hardware
from mmtcheck.workflow.stage import CORPUS, RUN, Job, Stage, files, given, paced, settings_flag

TRAINING, DECODING = Hardware(4000, gpu=True, engine=True), Hardware(4000, 30, gpu=True, engine=True)


def _gender_words(plan: Plan) -> dict[str, str | None]:
    """The word lists that tell a sentence's gender."""
    words, with_nouns = plan.settings.words, plan.settings.evaluation.gender_words == "pronouns_and_nouns"
    return {"pronouns": words.pronouns, "nouns": words.nouns if with_nouns else None}


def training_job(plan: Plan, corpus: str, system: str, seed: str, text: str, recipe: Training) -> Job:
    definition = plan.settings.system_definitions[system]
    shape = plan.settings.model.model_dump(exclude=set() if definition.fusion == "gated" else {"gate"})
    chosen = {system: definition.model_dump(include=TRAINED_WITH)}
    inputs = [f"{text}/subwords.tsv", f"{text}/codec.json", *plan.system(system).files()]
    arguments = [text, "--system", system, "--seed", seed]
    if Needs.FEATURES in plan.system(system).needs:
        features = plan.features(corpus, MAIN, system)
        inputs += [features.index, *features.values(definition.fusion)]
        arguments += ["--features", features.index]
    return Job(
        inputs, arguments + settings_flag(plan, "engine", training=recipe, model=shape, system_definitions=chosen)
    )


def decoding_job(plan: Plan, corpus: str, system: str, run: str, sets: Mapping[str, str]) -> Job:
    """With the model that was trained in the folder `run`."""
    folders, model = [plan.test_folder(corpus, name) for name in sets], f"{run}/model/model.safetensors"
    chosen = plan.system(system)
    features = [plan.features(corpus, part, system) for part in sets.values() if Needs.FEATURES in chosen.needs]
    indexes = [own.index for own in features]
    values = [file for own in features for file in own.values(chosen.definition.fusion)]
    arguments = ["--model", model, "--test", *folders, "--features", *indexes]
    inputs = dict.fromkeys([model, *chosen.files(), *folders, *indexes, *values])
    return Job(list(inputs), arguments + settings_flag(plan, "engine", "search"))


@Stage(RUN, ["model/model.safetensors", "model/history.tsv"], TRAINING)
def train(plan: Plan, corpus: str, system: str, seed: str) -> Job:
    """Train until early stopping. Checkpoints lie beside the model, undeclared, to outlive a kill."""
    return training_job(plan, corpus, system, seed, plan.corpora[corpus].data("text"), plan.settings.training)


@Stage(RUN, ["translations/"], DECODING, flags=paced("asking"), version=2)
def decode(plan: Plan, corpus: str, system: str, seed: str) -> Job:
    """Translate every test set under every condition."""
    sets, sources, chosen = plan.test_sets(corpus, system), plan.corpora[corpus], plan.system(system)
    if Needs.TRAINING in chosen.needs:
        return decoding_job(plan, corpus, system, plan.run_folder(corpus, system, seed), sets)
    folders = [plan.test_folder(corpus, name) for name in sets]
    photos = [files(sources.photos(part)) for part in sets.values()]
    arguments = ["--system", system, "--test", *folders, "--lang", sources.languages[1], "--cache", CACHE]
    arguments += [word for own in photos for word in ("--photos", *own)]
    definition = {system: chosen.definition.model_dump(exclude={"label"})}
    inputs = [*chosen.files(), *folders, *(path for part in sets.values() for path in sources.photo_inputs(part))]
    return Job(
        list(dict.fromkeys(inputs)), arguments + settings_flag(plan, "engine", "search", system_definitions=definition)
    )


@Stage(CORPUS, ["test/{test_set}/"], log="{test_set}.test_set", version=2)
def test_set(plan: Plan, corpus: str, test_set: str) -> Job:
    """Write out a test set, with the wrong photos that every system gets."""
    sources, words = plan.corpora[corpus], _gender_words(plan)
    ready = sources.definition.test_set
    pairs = ready or sources.pairs_table(sources.test_sets[test_set])
    evaluation = {"gender_words": plan.settings.evaluation.gender_words}
    settings = settings_flag(plan, "wrong_images", words=words, evaluation=evaluation)
    return Job(
        [pairs, *given(*words.values())], [pairs, "--lang", sources.languages[1], *settings, *["--whole"] * bool(ready)]
    )


@Stage(CORPUS, ["evaluation.json"], Hardware(4000, 30), version=3)
def evaluate(plan: Plan, corpus: str) -> Job:
    """Score all runs of a corpus, with intervals and verdicts."""
    sources, words = plan.corpora[corpus], _gender_words(plan)
    folders = [plan.test_folder(corpus, name) for name in sources.test_sets]
    rules, hidden = plan.settings.evaluation, sources.definition.hide if sources.languages[1] == "en" else None
    rules = rules.model_copy(update={"hidden_words": hidden or rules.hidden_words})
    words |= plan.settings.words.model_dump(include={"nouns"}) if rules.hidden_words else {}
    inputs = [*folders, *given(word_file(rules.hidden_words), *words.values())]
    arguments = [
        "--test",
        *folders,
        "--lang",
        sources.languages[1],
        *settings_flag(plan, evaluation=rules, words=words),
    ]
    if sources.audit:
        inputs.append(sources.audit)
        arguments += ["--audit", sources.audit]
    runs = list(plan.runs(corpus))
    for run in runs:
        arguments += ["--run", run.system, str(run.seed), run.folder]
        if run.external:
            inputs += [
                str(file) for name in sources.test_sets for file in sorted(Path(run.folder, name).glob("[!.]*.*"))
            ]
        else:
            inputs.append(run.folder)
    if external := [run.folder for run in runs if run.external]:
        arguments += ["--pairings", str(plan.pairings), *external]
    if text_only := [run.system for run in runs if plan.systems[run.system].needs == Needs.TRAINING]:
        arguments += ["--baseline", text_only[0]]
    for kind, *pair in find_twins({name: system.definition for name, system in plan.systems.items()}):
        arguments += [f"--{kind.replace('_', '-')}", *pair]
    return Job(inputs, arguments)
