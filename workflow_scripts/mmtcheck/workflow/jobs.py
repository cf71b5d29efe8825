"""Each rule's input files and arguments.

Snakemake reruns a job when its arguments change, so they hold only the settings that the job uses. It
cannot see the code behind a command, so they also hold the stage's version.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from mmtcheck.report.outline import CorpusOutline, Outline, Provenance
from mmtcheck.rows import TEST
from mmtcheck.studies import matches
from mmtcheck.workflow.digests import folder_digest
from mmtcheck.workflow.plan import CACHE, MAIN, Plan


@dataclass(frozen=True)
class Job:
    inputs: Sequence[str]
    arguments: Sequence[str]
    version: int = 1  # Raise a stage's version when a change alters its output.
    folders: Sequence[Path] = ()

    @property
    def stamp(self) -> str:
        return json.dumps({"version": self.version, "folders": list(map(folder_digest, self.folders))})


class Rule:
    """A function from wildcards to a Job, in the three forms that a rule's directives take."""

    def __init__(self, plan: Plan, describe: Callable[..., Job]) -> None:
        self._job = lambda wildcards: describe(plan, **dict(wildcards.items()))

    def inputs(self, wildcards: Any) -> list[str]:
        return list(self._job(wildcards).inputs)

    def arguments(self, wildcards: Any) -> list[str]:
        return list(self._job(wildcards).arguments)

    def stamp(self, wildcards: Any) -> str:
        return str(self._job(wildcards).stamp)


def _json(**values: Any) -> str:
    return json.dumps(values, sort_keys=True, default=BaseModel.model_dump)


def _settings(plan: Plan, *sections: str, **others: Any) -> list[str]:
    return ["--settings", _json(**{name: getattr(plan.settings, name) for name in sections}, **others)]


def _given(*paths: str | None) -> list[str]:
    return [path for path in paths if path]


def _files(patterns: Iterable[str]) -> list[str]:
    """A pattern that matches nothing yet is a file that another rule makes."""
    return [str(path) for pattern in patterns for path in matches(pattern) or [pattern]]


def _gender_words(plan: Plan) -> tuple[list[str], dict[str, Any]]:
    """The word lists that tell a sentence's gender: as files, and as settings."""
    words, with_nouns = plan.settings.words, plan.settings.evaluation.gender_words == "pronouns_and_nouns"
    lists = {"pronouns": words.pronouns, "nouns": words.nouns if with_nouns else None}
    return _given(*lists.values()), lists


def generate(plan: Plan, corpus: str) -> Job:
    synthetic = plan.corpora[corpus].synthetic
    assert synthetic
    return Job([], ["--cue", synthetic.cue, "--pictures", str(synthetic.pictures)])


def parallel(plan: Plan, corpus: str, part: str) -> Job:
    inputs, arguments = [], []
    for name, split in plan.splits(corpus, part).items():
        files = {"target": split.target, "source": split.source, "images": split.images}
        inputs += _given(*files.values())
        arguments += [
            "--split",
            name if part == MAIN else TEST,
            *(f"{k}={path}" for k, path in files.items() if path),
        ]
    return Job(inputs, arguments)


def filter_captions(plan: Plan, corpus: str) -> Job:
    definition, words = plan.corpora[corpus], plan.settings.words
    captions = _files([definition.captions or plan.data(corpus, "generated.tsv")])
    arguments = [*captions, "--keep", definition.keep]
    for role, name in sorted(definition.columns.items()):
        arguments += [f"--{role}-column", name]
    if definition.translations:
        arguments += ["--translations", definition.translations]
    inputs = captions + _given(definition.translations)
    if definition.keep == "all":
        return Job(inputs, arguments)
    inputs += _given(words.pronouns, words.nouns, words.professions)
    return Job(inputs, arguments + _settings(plan, "words", "filter"))


def split(plan: Plan, corpus: str) -> Job:
    kept, ignored = plan.data(corpus, "kept.tsv"), plan.corpora[corpus].ignore_splits
    return Job([kept], [kept, "--ignore", *ignored, *_settings(plan, "split")])


def backtranslate(plan: Plan, corpus: str, part: str) -> Job:
    captions, words = plan.captions_table(corpus, part), plan.settings.words
    lists = {"pronouns": words.pronouns, "nouns": words.nouns}
    arguments = [captions, "--table", "--translator", "neutralise", *_settings(plan, words=lists)]
    return Job([captions, *_given(*lists.values())], arguments)


def prepare(plan: Plan, corpus: str) -> Job:
    pairs = plan.pairs_table(corpus, MAIN)
    return Job([pairs], [pairs, "--languages", *plan.languages(corpus), *_settings(plan, "text")])


def features(plan: Plan, corpus: str, part: str) -> Job:
    captions, encoder = plan.captions_table(corpus, part), plan.settings.features
    sources = _files(plan.photos(corpus, part))
    folders = [Path(source) for source in sources if Path(source).is_dir()]
    inputs = [captions, *(source for source in sources if Path(source) not in folders)]
    arguments = [captions, "--photos", *sources, *_settings(plan, "features")]
    if encoder.pretrained:
        inputs.append(f"{CACHE}/backbones/{encoder.backbone}.safetensors")
        arguments += ["--weights", inputs[-1]]
    return Job(inputs, arguments, folders=folders)


def train(plan: Plan, corpus: str, system: str, seed: str) -> Job:
    definition = plan.settings.system_definitions[system]
    shape = plan.settings.model.model_dump(exclude=set() if definition.fusion == "gated" else {"gate"})
    chosen = {system: definition.model_dump(include={"fusion", "word_dropout"})}
    inputs = [plan.data(corpus, "text/subwords.tsv"), plan.data(corpus, "text/codec.json")]
    arguments = [plan.data(corpus, "text"), "--system", system, "--seed", seed]
    if plan.reads_images(system):
        inputs.append(plan.feature_index(corpus, MAIN))
        arguments += ["--features", inputs[-1]]
    return Job(inputs, arguments + _settings(plan, "training", model=shape, system_definitions=chosen))


def test_set(plan: Plan, corpus: str, test_set: str) -> Job:
    pairs = plan.pairs_table(corpus, plan.test_sets(corpus)[test_set])
    word_files, words = _gender_words(plan)
    evaluation = {"gender_words": plan.settings.evaluation.gender_words}
    settings = _settings(plan, "wrong_images", words=words, evaluation=evaluation)
    return Job([pairs, *word_files], [pairs, "--lang", plan.languages(corpus)[1], *settings])


def decode(plan: Plan, corpus: str, system: str, seed: str) -> Job:
    model = f"{plan.run_folder(corpus, system, seed)}/model/model.safetensors"
    sets = plan.test_sets(corpus, system)
    folders = [plan.test_folder(corpus, name) for name in sets]
    indexes = [plan.feature_index(corpus, part) for part in sets.values() if plan.reads_images(system)]
    arguments = ["--model", model, "--test", *folders, "--features", *indexes, *_settings(plan, "search")]
    return Job([model, *folders, *indexes], arguments)


def evaluate(plan: Plan, corpus: str) -> Job:
    folders = [plan.test_folder(corpus, name) for name in plan.test_sets(corpus)]
    word_files, words = _gender_words(plan)
    inputs = [*folders, *word_files]
    arguments = [
        "--test",
        *folders,
        "--lang",
        plan.languages(corpus)[1],
        *_settings(plan, "evaluation", words=words),
    ]
    for run in plan.runs(corpus):
        inputs.append(f"{plan.run_folder(corpus, run.system, run.seed)}/translations")
        arguments += ["--run", run.system, str(run.seed), inputs[-1]]
    if baseline := next((system for system in plan.systems(corpus) if not plan.reads_images(system)), None):
        arguments += ["--baseline", baseline]
    return Job(inputs, arguments)


def tables(plan: Plan) -> Job:
    corpora, inputs = {}, _given(plan.settings.words.pronouns)
    for corpus, definition in plan.corpora.items():
        # As in the paper's Table 1, a second test set is not counted.
        counted = [plan.pairs_table(corpus, part) for part in plan.parts(corpus)[:2]]
        evaluation = f"{plan.folder}/{corpus}/evaluation.json"
        counts = None if definition.parallel else plan.data(corpus, "filter.json")
        inputs += _given(*counted, evaluation, counts)
        corpora[corpus] = CorpusOutline(
            description=plan.describe(corpus),
            evaluation=Path(evaluation),
            tables=list(map(Path, counted)),
            languages=plan.languages(corpus),
            filter_counts=Path(counts) if counts else None,
        )
    labels = {name: plan.settings.system_definitions[name].label or name for name in plan.settings.systems}
    outline = Outline(
        study=plan.settings.study, labels=labels, rules=plan.settings.evaluation, corpora=corpora
    )
    pronouns = {"pronouns": plan.settings.words.pronouns}
    return Job(inputs, ["--outline", outline.model_dump_json(), *_settings(plan, words=pronouns)])


def report(plan: Plan) -> Job:
    histories: dict[str, dict[str, list[Path]]] = {corpus: {} for corpus in plan.corpora}
    photos, data_files = {}, []
    for corpus in plan.corpora:
        for run in plan.runs(corpus):
            history = Path(plan.run_folder(corpus, run.system, run.seed), "model", "history.tsv")
            histories[corpus].setdefault(run.system, []).append(history)
        data_files += [plan.pairs_table(corpus, part) for part in plan.parts(corpus)]
        for system in filter(plan.reads_images, plan.systems(corpus)):
            for name, part in plan.test_sets(corpus, system).items():
                photos[name] = list(map(Path, _files(plan.photos(corpus, part))))
                data_files += [plan.feature_index(corpus, MAIN), plan.feature_index(corpus, part)]
    provenance = Provenance(
        settings=yaml.safe_dump(plan.settings.model_dump(mode="json", exclude={"compute"}), sort_keys=False),
        data_files=list(map(Path, dict.fromkeys(data_files))),
        histories=histories,
        photos=photos,
    )
    of_tables = tables(plan)
    curves = [str(path) for systems in histories.values() for paths in systems.values() for path in paths]
    inputs = dict.fromkeys([*of_tables.inputs, *data_files, *curves])
    return Job(list(inputs), [*of_tables.arguments[:2], "--provenance", provenance.model_dump_json()])
