"""The sweep over the count and the share of ambiguous examples."""

from itertools import product

from mmtcheck.errors import InputError
from mmtcheck.systems.interface import Needs
from mmtcheck.text.hidden_words import word_file
from mmtcheck.workflow.corpus_files import CorpusFiles
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.resources import Hardware
from mmtcheck.workflow.stage import CORPUS, STUDY, Job, Scope, Stage, given, settings_flag
from mmtcheck.workflow.stages.models import DECODING, TRAINING, decoding_job, training_job

# Snakemake takes no wildcard named `count`.
CELL = Scope(
    STUDY.folder + "/{corpus}/ambiguity/{ambiguous}-{share}/seed{seed}", CORPUS.logs + "{ambiguous}-{share}.seed{seed}."
)
COUNTS_THAT_FIT = ["1of4", "1of2", "1of1"]


def _folder(plan: Plan, corpus: str, **wildcards: object) -> str:
    return CELL.folder.format(study=plan.settings.study, corpus=corpus, **wildcards)


def _test_set(plan: Plan, corpus: CorpusFiles) -> dict[str, str]:
    system = plan.settings.ambiguity.system
    if Needs.FEATURES not in plan.system(system).needs or not (sets := plan.test_sets(corpus.name, system)):
        raise InputError(
            f"The sweep trains {system} on {corpus.name}, which takes a fusion and photos. See `ambiguity`."
        )
    return dict([next(iter(sets.items()))])


def _words(plan: Plan, corpus: str, **evaluation: object) -> Job:
    """Those that make a sentence ambiguous. Gender has an accuracy of its own, which needs no exact word."""
    settings, hide = plan.settings, plan.corpora[corpus].definition.hide
    chosen, is_gender = hide or settings.evaluation.hidden_words, str(hide).lower() == "gender"
    evaluation["gender_words"] = "pronouns_and_nouns" if is_gender else settings.evaluation.gender_words
    evaluation["hidden_words"] = None if is_gender else chosen
    lists = settings.words.model_dump(include={"pronouns", "nouns"})
    return Job(given(word_file(chosen), *lists.values()), settings_flag(plan, words=lists, evaluation=evaluation))


@Stage(CELL, ["text/subwords.tsv", "text/codec.json", "text/sample.json"])
def sample(plan: Plan, corpus: str, ambiguous: str, share: str, seed: str) -> Job:
    """Draw a training split with so many ambiguous sentences, at such a share."""
    text, words = plan.corpora[corpus].data("text"), _words(plan, corpus)
    arguments = [text, "--count", ambiguous, "--share", share, "--seed", seed, *words.arguments]
    least = ["--least-share", str(plan.settings.ambiguity.shares[0])] * (ambiguous in COUNTS_THAT_FIT)
    return Job([f"{text}/subwords.tsv", f"{text}/codec.json", *words.inputs], arguments + least)


@Stage(CELL, ["model/model.safetensors", "model/history.tsv"], TRAINING, variant_of="train")
def train_on_sample(plan: Plan, corpus: str, seed: str, **cell: str) -> Job:
    """Train for a fixed number of updates. Epochs differ in length between samples, so none are averaged."""
    sweep = plan.settings.ambiguity
    recipe = plan.settings.training.model_copy(update={"updates": sweep.updates, "average_last": 1})
    return training_job(plan, corpus, sweep.system, seed, f"{_folder(plan, corpus, seed=seed, **cell)}/text", recipe)


@Stage(CELL, ["translations/"], DECODING, variant_of="decode")
def decode_sample(plan: Plan, corpus: str, **cell: str) -> Job:
    """Translate the first test set under every condition."""
    sets = _test_set(plan, plan.corpora[corpus])
    return decoding_job(plan, corpus, plan.settings.ambiguity.system, _folder(plan, corpus, **cell), sets)


@Stage(
    STUDY,
    ["ambiguity.tsv", "ambiguity.txt", "plots/ambiguity.svg", "plots/ambiguity.pdf"],
    Hardware(4000, 30),
    category="Ambiguity",
)
def sweep(plan: Plan) -> Job:
    """Weigh the count of ambiguous examples against their share."""
    chosen, corpora = plan.settings.ambiguity, plan.corpora
    name = chosen.corpus or max(corpora, key=lambda name: (corpora[name].trains, bool(corpora[name].definition.hide)))
    [test_set], words = _test_set(plan, corpora[name]), _words(plan, name, resamples=plan.settings.evaluation.resamples)
    inputs = [plan.test_folder(name, test_set), *words.inputs]
    arguments = ["--test", inputs[0], "--lang", corpora[name].languages[1], *words.arguments]
    for count, share, seed in product(chosen.counts or COUNTS_THAT_FIT, chosen.shares, chosen.seeds):
        folder = _folder(plan, name, ambiguous=count, share=share, seed=seed)
        inputs += [f"{folder}/text/sample.json", f"{folder}/translations"]
        arguments += ["--run", f"{folder}/text", inputs[-1]]
    return Job(inputs, arguments)
