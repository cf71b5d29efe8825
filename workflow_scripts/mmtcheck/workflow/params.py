"""The rules' params. A job is done again when they change, so each rule gets only the settings that shape its output.

A method that takes `wildcards` is a function for a rule's `input:` or `params:`.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from mmtcheck.errors import InputError
from mmtcheck.evaluation.comparison import ablation_pairs
from mmtcheck.models.system import Needs
from mmtcheck.runtime.own_code import own_files
from mmtcheck.settings.languages import language_code
from mmtcheck.settings.secrets import shown_url
from mmtcheck.settings.sections import TRAINED_WITH, SystemDefinition, Training
from mmtcheck.settings.studies import expanded
from mmtcheck.text.word_lists import TURKISH, word_file
from mmtcheck.workflow import stand_ins
from mmtcheck.workflow.corpus_files import MAIN
from mmtcheck.workflow.feature_files import FeatureFiles
from mmtcheck.workflow.plan import Plan, PlannedTest
from mmtcheck.workflow.receipts import CACHE
from mmtcheck.workflow.watch import files

# How the work is done, which is no part of what comes out.
PACE = {
    "asking": None,
    "download": {"timeout", "threads", "per_host", "retries", "retry_failed", "longest_wait", "max_missing"},
    "backtranslation": {"threads", "requests_per_second", "timeout", "retries", "api_key_env"},
}

COUNTS_THAT_FIT = ["1of4", "1of2", "1of1"]


def settings_text(**sections: Any) -> str:
    """For --settings."""
    return json.dumps(sections, default=BaseModel.model_dump, sort_keys=True)


def word_lists(settings_of: Callable[[Any], str]) -> Callable[[Any], list[str]]:
    """An input function for the user's word lists that a job's settings name."""

    def named(wildcards: Any) -> list[str | None]:
        settings = json.loads(settings_of(wildcards))
        return [*settings.get("words", {}).values(), word_file(settings.get("evaluation", {}).get("hidden_words"))]

    return files(named)


def flags(*names: str) -> Callable[[Any, Any], list[str]]:
    """A param with `--name FILE...` for each of these inputs that the job has."""

    def given(wildcards: Any, input: Any) -> list[str]:
        words = []
        for name in names:
            if paths := getattr(input, name):
                words += [f"--{name.replace('_', '-')}", *paths]
        return words

    return given


class Params:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._settings = settings = plan.settings
        self._gendered_words = settings.words.model_dump(include={"pronouns", "nouns"})
        limits = settings.download.model_dump(
            include={"max_bytes", "max_pixels", "placeholder_urls", "allow_private_hosts"}
        )
        self.download_settings = self.settings_for(download=limits, words=self._gendered_words)
        audit = settings.audit.model_dump(exclude={"drop_leaking"})
        self.audit_settings = self.settings_for(audit=audit, words=self._gendered_words)

    def settings_for(self, *sections: str, **others: Any) -> Callable[[Any], str]:
        """A function, as Snakemake would take the braces in a plain text for wildcards."""
        return lambda wildcards: settings_text(**{name: getattr(self._settings, name) for name in sections}, **others)

    def pace_of(self, section: str) -> Callable[[Any], str]:
        return self.settings_for(**{section: getattr(self._settings, section).model_dump(include=PACE[section])})

    def engine_flags(self, wildcards: Any) -> list[str]:
        words = ["--device", self._settings.compute.device]
        if self._settings.engine == "fairseq":
            words += ["--fairseq-python", self._settings.fairseq.python or "python"]
        return words

    def parallel_files(self, wildcards: Any) -> list[str]:
        words = []
        for name, split in self._plan.corpora[wildcards.corpus].splits(wildcards.part).items():
            paths = {"target": split.target, "source": split.source, "images": split.images}
            words += ["--split", name, *(f"{role}={path}" for role, path in paths.items() if path)]
        return words

    def filter_options(self, wildcards: Any) -> list[str]:
        definition = self._plan.corpora[wildcards.corpus].definition
        words = ["--keep", definition.keep]
        for role, name in sorted(definition.columns.items()):
            words += [f"--{role}-column", name]
        return [*words, "--layout", definition.layout] if definition.layout else words

    def filter_settings(self, wildcards: Any) -> str:
        corpus = self._plan.corpora[wildcards.corpus]
        sections: dict[str, Any] = {}
        if corpus.definition.keep == "ambiguous":
            sections = {"words": self._settings.words, "filter": self._settings.filter}
        elif corpus.definition.keep != "all" or "animals" in corpus.definition.drop:
            sections = {"words": self._gendered_words}
        if corpus.in_shards:
            sections["download"] = {"placeholder_urls": self._settings.download.placeholder_urls}
        return settings_text(**sections)

    def translator_options(self, wildcards: Any) -> list[str]:
        corpus, asked = self._plan.corpora[wildcards.corpus], self._settings.backtranslation
        words = ["--translator", str(corpus.translator)]
        if corpus.translator == "neutralise":
            return words
        words += ["--target", corpus.languages[0], "--cache", f"{CACHE}/translations"]
        if corpus.translator == "huggingface":
            words += ["--model", asked.model]
            return [*words, "--weights", weights] if (weights := self.translator_weights(wildcards)) else words
        if asked.url:
            words += ["--url", stand_ins.for_secret(asked.url, shown_url(asked.url))]
        return [*words, "--model", asked.model] if corpus.translator == "openai" else words

    def translator_weights(self, wildcards: Any) -> str | None:
        if self._plan.corpora[wildcards.corpus].manifest_has_sources:
            return None
        model = self._settings.backtranslation.model
        return model if Path(model).is_dir() else f"{CACHE}/translators/{model}/model"

    def translator_settings(self, wildcards: Any) -> str:
        neutralises = self._plan.corpora[wildcards.corpus].translator == "neutralise"
        return settings_text(words=self._gendered_words) if neutralises else settings_text()

    def hidden_words(self, wildcards: Any) -> list[str]:
        hide = self._plan.corpora[wildcards.corpus].definition.hide or []
        return ["--words", hide] if isinstance(hide, str) else ["--list", *hide]

    def audit_language(self, wildcards: Any) -> list[str]:
        """Only Turkish has a list of nouns."""
        is_turkish = language_code(self._plan.corpora[wildcards.corpus].languages[0]) == TURKISH
        return ["--source-language", TURKISH] if is_turkish else []

    def features(self, wildcards: Any) -> FeatureFiles:
        part, _, key = wildcards.features.partition(".")
        if not key:
            return FeatureFiles(self._settings, self._plan.corpora[wildcards.corpus], part)
        candidates = (self._plan.features(wildcards.corpus, part, name) for name in self._settings.system_definitions)
        return next(found for found in candidates if found.key == key)

    def feature_settings(self, wildcards: Any) -> str:
        found = self.features(wildcards)
        return settings_text() if found.given or found.published else settings_text(features=found.encoder)

    def training_settings(self, system: str, training: Training) -> str:
        definition = self._settings.system_definitions[system]
        return settings_text(
            engine=self._settings.engine,
            training=training,
            model=self._settings.model.model_dump(exclude=set() if definition.fusion == "gated" else {"gate"}),
            system_definitions={system: definition.model_dump(include=TRAINED_WITH)},
        )

    def _scored_words(self, with_nouns: bool = False) -> dict[str, str | None]:
        if with_nouns or self._settings.evaluation.gender_words != "pronouns":
            return self._gendered_words
        return self._gendered_words | {"nouns": None}

    def discovery_photos(self, wildcards: Any) -> list[str]:
        corpus = self._plan.corpora[wildcards.corpus]
        return ["--photos", *map(str, expanded(corpus.photos(MAIN)))] if corpus.photos_exist(MAIN) else []

    def test_set_options(self, wildcards: Any) -> list[str]:
        corpus = self._plan.corpora[wildcards.corpus]
        words = ["--lang", corpus.languages[1]]
        if wildcards.test_set == corpus.natural:
            words += ["--discovered", "--by=frequency"]
        elif corpus.origin == "test_set":
            words.append("--whole")
            if corpus.definition.columns:
                words += ["--columns", json.dumps(corpus.definition.columns)]
            words += [f"--by={column}" for column in corpus.definition.by]
        return words

    def test_set_settings(self, wildcards: Any) -> str:
        evaluation = {"gender_words": self._settings.evaluation.gender_words}
        shown = {"wrong_images": self._settings.wrong_images, "probes": self._settings.probes}
        return settings_text(**shown, words=self._scored_words(), evaluation=evaluation)

    def _tests_with_photos(self, wildcards: Any) -> list[PlannedTest]:
        """A model that is trained here reads features. It needs the photos only for probes that transform them."""
        plan, corpus, system = self._plan, wildcards.corpus, wildcards.system
        if plan.is_trained(system) and not (plan.photo_transforms and plan.can_transform_photos(corpus, system)):
            return []
        return plan.tests(corpus, system)

    def photos_to_show(self, wildcards: Any) -> list[list[str]]:
        return [test.corpus.photo_inputs(test.part) for test in self._tests_with_photos(wildcards)]

    def photo_flags(self, wildcards: Any) -> list[str]:
        words, tests = [], self._tests_with_photos(wildcards)
        for test in tests:
            words += ["--photos", *map(str, expanded(test.corpus.photos(test.part)))]
        weights = self._plan.feature_values(wildcards.corpus, wildcards.system, [test.part for test in tests[:1]])
        return [*words, "--weights", *weights] if weights else words

    def probe_files(self, wildcards: Any) -> list[list[str]]:
        return list(map(own_files, self._settings.probes)) if self._tests_with_photos(wildcards) else []

    def metric_files(self, wildcards: Any) -> list[list[str]]:
        return list(map(own_files, self._settings.metrics))

    def asking_options(self, wildcards: Any) -> list[str]:
        if self._plan.is_trained(wildcards.system):
            return []
        languages = [test.corpus.languages[1] for test in self._plan.tests(wildcards.corpus, wildcards.system)]
        languages = languages if len(set(languages)) > 1 else languages[:1]
        return ["--system", self._plan.defined_as(wildcards.system), "--lang", *languages, "--cache", CACHE]

    def decoding_pace(self, wildcards: Any) -> list[str]:
        words = [*self.engine_flags(wildcards), "--settings", self.pace_of("asking")(wildcards)]
        if shares := self._plan.system(wildcards.system).definition.max_memory:
            definitions = {self._plan.defined_as(wildcards.system): {"max_memory": shares}}
            words += ["--settings", settings_text(system_definitions=definitions)]
        return words

    def decoding_settings(self, wildcards: Any) -> str:
        system = self._plan.system(wildcards.system)
        shared: dict[str, Any] = {"engine": self._settings.engine, "search": self._settings.search.at(system.guidance)}
        if self._plan.is_trained(wildcards.system):
            return settings_text(**shared)

        def naming(definition: SystemDefinition) -> str:
            definitions = {
                self._plan.defined_as(wildcards.system): definition.model_dump(exclude={"label", "max_memory"})
            }
            return settings_text(**shared, probes=self._settings.probes, system_definitions=definitions)

        return stand_ins.for_secret(naming(system.definition), naming(system.definition.without_secrets()))

    def evaluation_settings(self, wildcards: Any) -> str:
        corpus, rules = self._plan.corpora[wildcards.corpus], self._settings.evaluation
        if corpus.definition.hide and corpus.languages[1] == "en":
            rules = rules.model_copy(update={"hidden_words": corpus.definition.hide})
        words = self._scored_words(with_nouns=bool(rules.hidden_words))
        return settings_text(evaluation=rules, words=words, metrics=self._settings.metrics)

    def runs_to_compare(self, wildcards: Any) -> list[str]:
        plan, runs = self._plan, list(self._plan.runs(wildcards.corpus))
        words = []
        for run in runs:
            words += ["--run", run.system, str(run.seed), run.folder]
        if external := [run.folder for run in runs if run.external]:
            words += ["--pairings", str(plan.pairings), *external]
        if text_only := [run.system for run in runs if plan.systems[run.system].needs == Needs.TRAINING]:
            words += ["--baseline", text_only[0]]
        for guidance in sorted({system.guidance for system in plan.systems.values()}):
            alike = {name: system.definition for name, system in plan.systems.items() if system.guidance == guidance}
            for kind, *pair in ablation_pairs(alike):
                words += [f"--{kind.replace('_', '-')}", *pair]
        return words


class SweepPlan:
    """Which models the sweep over ambiguous examples trains, and what they are tested on."""

    def __init__(self, plan: Plan) -> None:
        asked, corpora = plan.settings.ambiguity, plan.corpora
        self._plan = plan
        self.system = asked.system
        self.corpus = asked.corpus or max(
            corpora, key=lambda name: (corpora[name].trains, bool(corpora[name].definition.hide))
        )
        self.training = plan.settings.training.model_copy(update={"updates": asked.updates, "average_last": 1})
        counts = asked.counts or COUNTS_THAT_FIT
        self.grid = {"corpus": self.corpus, "ambiguous": counts, "share": asked.shares, "seed": asked.seeds}

    def test_folder(self, corpus: str) -> str:
        return self._plan.test_folder(corpus, self._test(corpus).name)

    def test_part(self, corpus: str) -> str:
        return self._test(corpus).part

    def _test(self, corpus: str) -> PlannedTest:
        tests = self._plan.tests(corpus, self.system)
        if Needs.FEATURES not in self._plan.system(self.system).needs or not tests:
            raise InputError(
                f"The sweep trains {self.system} on {corpus}, which takes a fusion and photos. See `ambiguity`."
            )
        return tests[0]

    def word_settings(self, corpus: str, **evaluation: Any) -> str:
        """The words that make a sentence ambiguous. Gender has an accuracy of its own, which needs no exact word."""
        settings, hide = self._plan.settings, self._plan.corpora[corpus].definition.hide
        if str(hide).lower() == "gender":
            evaluation |= {"gender_words": "pronouns_and_nouns", "hidden_words": None}
        else:
            evaluation["gender_words"] = settings.evaluation.gender_words or "pronouns"
            evaluation["hidden_words"] = hide or settings.evaluation.hidden_words
        return settings_text(words=settings.words.model_dump(include={"pronouns", "nouns"}), evaluation=evaluation)

    def scoring_settings(self, wildcards: Any) -> str:
        return self.word_settings(self.corpus, resamples=self._plan.settings.evaluation.resamples)

    def run_flags(self, cells: list[str]) -> list[str]:
        return [word for cell in cells for word in ("--run", f"{cell}/text", f"{cell}/translations")]
