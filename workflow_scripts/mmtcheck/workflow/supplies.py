"""Before any job, one message with all that the user still has to supply."""

from collections.abc import Iterator

from mmtcheck.errors import InputError
from mmtcheck.studies import matches
from mmtcheck.workflow.plan import MAIN, Plan


def check_supplies(plan: Plan) -> list[str]:
    """Refuses a study that lacks something it needs. Returns notes on what is left out for lack of files."""
    lines = []
    for name, path in plan.settings.words:
        if path and not matches(path):
            lines.append(f"  words: {name}: {path}")
    ready = []
    for corpus, definition in plan.corpora.items():
        if lacking := list(dict.fromkeys(_lacking(plan, corpus))):
            lines += [f"  {corpus}:", *(f"    - {item}" for item in lacking)]
            lines += [f"    {definition.how_to_get}"] if definition.how_to_get else []
        else:
            ready.append(corpus)
    if lines:
        advice = f"Paths start from the current folder, and data_dir is '{plan.settings.data_dir}'."
        if ready and len(ready) < len(plan.corpora):
            advice += f" To run what is at hand, add corpora=[{','.join(ready)}] to --config."
        raise InputError("\n".join([f"The study '{plan.settings.study}' is missing:", *lines, advice]))
    return [note for corpus in plan.corpora for note in _left_out(plan, corpus)]


def _lacking(plan: Plan, corpus: str) -> Iterator[str]:
    definition = plan.corpora[corpus]
    wanted = [definition.captions, definition.translations]
    with_images = any(map(plan.reads_images, plan.settings.systems))
    for part in plan.parts(corpus):
        splits = plan.splits(corpus, part)
        wanted += [path for split in splits.values() for path in (split.source, split.target, split.images)]
        required = not plan.photos_are_optional(corpus, part) or not plan.systems(corpus)
        if with_images and required and not definition.synthetic:
            wanted += plan.photos(corpus, part)
            if not plan.photos(corpus, part):
                yield "the setting `photos` (or run the text-only system alone: systems=[transformer])"
            yield from (
                f"the setting `images` of {name}" for name, split in splits.items() if not split.images
            )
    yield from (path for path in wanted if path and not matches(path))
    if plan.translator(corpus) == "file":
        yield "the setting `translations`, for the translator `file`"


def _left_out(plan: Plan, corpus: str) -> Iterator[str]:
    for name, split in (plan.corpora[corpus].parallel or {}).items():
        if split.optional and name not in plan.parts(corpus):
            yield f"{corpus} is not tested on {name}, as there is no {split.target}."
    if any(map(plan.reads_images, plan.settings.systems)):
        for part in plan.parts(corpus):
            if not plan.has_photos(corpus, part):
                where = " or ".join(plan.photos(corpus, part)) or "the settings"
                yield f"{corpus if part == MAIN else part} is text-only, as there are no photos in {where}."
                if part == MAIN:
                    break
