"""The jobs of rules/train.smk and rules/evaluate.smk."""

from pathlib import Path

from mmtcheck.extensions import module_file
from mmtcheck.workflow.job import Job, given, settings_flag
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.sources import MAIN


def _gender_words(plan: Plan) -> dict[str, str | None]:
    """The word lists that tell a sentence's gender."""
    words, with_nouns = plan.settings.words, plan.settings.evaluation.gender_words == "pronouns_and_nouns"
    return {"pronouns": words.pronouns, "nouns": words.nouns if with_nouns else None}


def train(plan: Plan, corpus: str, system: str, seed: str) -> Job:
    sources, definition = plan.corpora[corpus], plan.settings.system_definitions[system]
    shape = plan.settings.model.model_dump(exclude=set() if definition.fusion == "gated" else {"gate"})
    chosen = {system: definition.model_dump(include={"fusion", "word_dropout"})}
    inputs = [
        sources.data("text/subwords.tsv"),
        sources.data("text/codec.json"),
        *given(module_file(definition.fusion)),
    ]
    arguments = [sources.data("text"), "--system", system, "--seed", seed]
    if plan.reads_images(system):
        inputs.append(sources.feature_index(MAIN))
        arguments += ["--features", inputs[-1]]
    return Job(inputs, arguments + settings_flag(plan, "engine", "training", model=shape, system_definitions=chosen))


def decode(plan: Plan, corpus: str, system: str, seed: str) -> Job:
    model = f"{plan.run_folder(corpus, system, seed)}/model/model.safetensors"
    sets = plan.test_sets(corpus, system)
    folders = [plan.test_folder(corpus, name) for name in sets]
    indexes = [plan.corpora[corpus].feature_index(part) for part in sets.values() if plan.reads_images(system)]
    arguments = ["--model", model, "--test", *folders, "--features", *indexes]
    return Job([model, *folders, *dict.fromkeys(indexes)], arguments + settings_flag(plan, "engine", "search"))


def test_set(plan: Plan, corpus: str, test_set: str) -> Job:
    sources, words = plan.corpora[corpus], _gender_words(plan)
    pairs = sources.pairs_table(sources.test_sets[test_set])
    evaluation = {"gender_words": plan.settings.evaluation.gender_words}
    settings = settings_flag(plan, "wrong_images", words=words, evaluation=evaluation)
    return Job([pairs, *given(*words.values())], [pairs, "--lang", sources.languages[1], *settings])


def evaluate(plan: Plan, corpus: str) -> Job:
    sources, words = plan.corpora[corpus], _gender_words(plan)
    folders = [plan.test_folder(corpus, name) for name in sources.test_sets]
    inputs = [*folders, *given(*words.values())]
    arguments = [
        "--test",
        *folders,
        "--lang",
        sources.languages[1],
        *settings_flag(plan, "evaluation", words=words),
    ]
    if sources.audit:
        inputs.append(sources.audit)
        arguments += ["--audit", sources.audit]
    runs = list(plan.runs(corpus))
    for run in runs:
        folder = run.folder if run.external else f"{run.folder}/translations"
        arguments += ["--run", run.system, str(run.seed), folder]
        if run.external:
            inputs += [str(file) for name in sources.test_sets for file in sorted(Path(folder, name).glob("*.txt"))]
        else:
            inputs.append(folder)
    if text_only := [run.system for run in runs if not run.external and not plan.reads_images(run.system)]:
        arguments += ["--baseline", text_only[0]]
    return Job(inputs, arguments)
