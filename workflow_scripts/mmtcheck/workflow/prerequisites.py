"""Before any job, one message with all that the user still has to supply."""

import shutil
import textwrap
from collections.abc import Iterator
from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.models.system import Needs
from mmtcheck.runtime.extensions import OWN_NAME
from mmtcheck.runtime.own_code import module_file
from mmtcheck.settings.languages import language_code
from mmtcheck.settings.sections import FUSIONS_READ, PUBLISHED_FILES
from mmtcheck.settings.studies import matches
from mmtcheck.text.word_lists import hidden_words
from mmtcheck.workflow.corpus_files import MAIN, CorpusFiles
from mmtcheck.workflow.plan import Plan, check_bitexts
from mmtcheck.workflow.receipts import CACHE


def check_prerequisites(plan: Plan) -> list[str]:
    """Refuses a study that lacks something it needs. Returns notes on what is left out for lack of files."""
    settings, ready = plan.settings, []
    lines = [f"  words: {name}: {path}" for name, path in settings.words if path and not matches(path)]
    for name, corpus in plan.corpora.items():
        if lacking := list(dict.fromkeys(_lacking(plan, corpus))):
            lines += [f"  {name}:", *(f"    - {item}" for item in lacking)]
            advice = textwrap.wrap(corpus.definition.how_to_get, 106, break_long_words=False, break_on_hyphens=False)
            lines += [f"    {line}" for line in advice]
        else:
            ready.append(name)
    if lines:
        free = shutil.disk_usage(".").free / 1e9
        lines.append(
            f"Paths start from the current folder, data_dir is '{settings.data_dir}', and {free:,.0f} GB are free."
        )
        if ready and len(ready) < len(plan.corpora):
            lines.append(f"To run what is at hand, add corpora=[{','.join(ready)}] to --config.")
        raise InputError("\n".join([f"The study '{settings.study}' is missing:", *lines]))
    for system in plan.systems.values():
        system.files()
    for metric in settings.metrics:
        if not OWN_NAME.fullmatch(metric) or not module_file(metric):
            raise InputError(f"A metric is written module:function, as in mine:comet, not '{metric}'.")
    for corpus in plan.corpora.values():
        _check_backbones(plan, corpus)
        if hidden_words(corpus.definition.hide, settings.words) and "en" not in map(language_code, corpus.languages):
            raise InputError(f"{corpus.name} hides English words, so its source or its target must be English.")
        if not corpus.trains and len(plan.needing(Needs.TRAINING)) == len(plan.systems):
            raise InputError(
                f"{corpus.name} has test sets only, so it needs a system with a `model` or `outputs` in `systems`."
            )
    check_bitexts(settings)
    return [note for corpus in plan.corpora.values() for note in (*_left_out(plan, corpus), *_assumed(plan, corpus))]


def _lacking(plan: Plan, corpus: CorpusFiles) -> Iterator[str]:
    definition = corpus.definition
    wanted = [definition.translations, corpus.kept_choices]
    if corpus.natural:
        features = plan.usual_features(corpus.name)
        wanted += [*features.given_files, *features.weights, *([] if features.exist else corpus.photos(MAIN))]
        if not features.exist and not corpus.photos(MAIN):
            yield "the setting `photos`, which `discover` needs"
        splits = {name: split for part in corpus.parts[:2] for name, split in corpus.splits(part).items()}
        yield from (f"the setting `images` of its {name} split" for name, split in splits.items() if not split.images)
    elif corpus.trains and any(system.definition.choice_weight != 1 for system in plan.systems.values()):
        yield "the setting `discover: true`, which a system with a `choice_weight` needs"
    if corpus.origin in ("captions", "manifest", "release", "test_set"):
        wanted.append(getattr(definition, corpus.origin))
    fusions = {plan.settings.system_definitions[system].fusion for system in plan.settings.systems}
    for part in corpus.parts:
        splits = corpus.splits(part)
        wanted += [path for split in splits.values() for path in (split.source, split.target, split.images)]
        optional = corpus.photos_are_optional(part) and (part != MAIN or "none" in fusions)
        read = [plan.features(corpus.name, part, name) for name in plan.needing(Needs.FEATURES) if corpus.trains]
        at_hand = [features.exist for features in read]
        if plan.needing(Needs.PHOTOS):
            at_hand.append(corpus.photos_exist(part))
        if not at_hand or (optional and not any(at_hand)):
            continue
        yield from (f"the setting `images` of its {name} split" for name, split in splits.items() if not split.images)
        for features in read:
            kind = FUSIONS_READ.get(features.system.fusion or "")
            wanted += [*features.given_files, *features.weights]
            wanted += [prefix + PUBLISHED_FILES[kind] for prefix in features.published.values() if kind]
        if not all(at_hand) and not optional:
            wanted += corpus.photos(part)
            if not corpus.photos(part):
                yield "the setting `photos` (or run the text-only system alone: systems=[transformer])"
    yield from (path for path in wanted if path and not path.startswith(CACHE) and not matches(path))
    if corpus.translator == "file":
        yield "the setting `translations`, for the translator `file`"
    elif corpus.translator and corpus.origin != "manifest" and not Path(corpus.pairs_table(corpus.parts[0])).exists():
        translation = plan.settings.backtranslation.model_copy(update={"translator": corpus.translator})
        try:
            translation.key()
        except InputError:
            yield f"the key for {corpus.translator}, in the variable {translation.key_variable}"


def _check_backbones(plan: Plan, corpus: CorpusFiles) -> None:
    for system in plan.needing(Needs.FEATURES):
        read = [plan.features(corpus.name, part, system) for part in corpus.parts]
        encoders = {features.part: features.encoder for features in read if features.exist}
        for part, encoder in encoders.items():
            if encoder != encoders.get(MAIN, encoder):
                raise InputError(
                    f"The features of {corpus.name}'s test set '{part}' would come from {encoder.name}, but its "
                    f"training features from {encoders[MAIN].name}. Set `features` to match the published files, "
                    "or give photos for every split."
                )


def _left_out(plan: Plan, corpus: CorpusFiles) -> Iterator[str]:
    if not corpus.trains and (untrained := plan.needing(Needs.TRAINING)):
        yield f"{corpus.name} has no training split, so it is not tried with {', '.join(untrained)}."
    for name, split in (corpus.definition.parallel or {}).items():
        if split.optional and name not in corpus.parts:
            yield f"{corpus.name} is not tested on {name}, as there is no {split.target}."
    seeing = plan.needing(Needs.FEATURES)
    blind = {
        part: [name for name in seeing if not plan.features(corpus.name, part, name).exist] for part in corpus.parts
    }
    for part in [MAIN] if blind.get(MAIN) else [part for part in blind if blind[part]]:
        where = " or ".join(corpus.photos(part)) or "the settings"
        effect = "is text-only" if blind[part] == seeing else f"goes without {', '.join(blind[part])}"
        yield f"{corpus.name if part == MAIN else part} {effect}, as there are no photos in {where}."
    if plan.photo_transforms and corpus.trains:
        tested = [name for name in seeing if plan.tests(corpus.name, name)]
        if given := [name for name in tested if not plan.can_transform_photos(corpus.name, name)]:
            probes = ", ".join(plan.photo_transforms)
            yield f"On {corpus.name}, the features of {', '.join(given)} were made elsewhere, so {probes} is left out."
    running = {(run.system, run.seed) for run in plan.runs(corpus.name)}
    for name, system in plan.systems.items():
        for seed, folder in system.finished_runs().items():
            if (name, seed) not in running:
                yield (
                    f"{name} has no output for {corpus.name} in {folder}/{next(iter(corpus.test_sets))}/, "
                    "so that is left out. The target `test_sets` writes what it has to translate."
                )


def _assumed(plan: Plan, corpus: CorpusFiles) -> Iterator[str]:
    if corpus.definition.keep == "one_gender" and plan.settings.evaluation.gender_words != "pronouns_and_nouns":
        yield (
            f"{corpus.name} keeps captions with a gendered noun, but only pronouns are scored. "
            "To score both, set `evaluation: {gender_words: pronouns_and_nouns}`."
        )
    if corpus.trains and corpus.definition.brings_source and not corpus.definition.source_language:
        yield f"{corpus.name} names no `source_language`, so its source is tokenised as '{corpus.languages[0]}'."
