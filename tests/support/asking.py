"""A model's run and verdict on the coloured test set, without the report, which takes most of a small check's time."""

import json
from pathlib import Path

from mmtcheck.models.system import Context
from mmtcheck.runner.check import Check
from mmtcheck.settings.studies import load_settings
from support.files import write


def check_of(model, draws=2, asking=None, cache="cache", test="test.tsv", quick=False, seed=None, **flags):
    """`model` is a server, a function, or a function's name."""
    changes = {"wrong_images": {"draws": draws} | ({} if seed is None else {"seed": seed}), "asking": asking or {}}
    settings = load_settings(changes | {"evaluation": {"resamples": 200, "permutations": 1000, "min_photos": 30}})
    if not isinstance(model, str) and hasattr(model, "url"):
        model, flags = "seer", {"url": f"{model.url}/v1", **flags}
    context = Context("auto", cache=Path(cache))
    return Check.of([Path(test)], [model], settings, context, "mmtcheck check", model_options=flags, quick=quick)


def run_of(model, **options):
    return check_of(model, **options).run_cells()[0].run


def result_of(model, **options):
    check = check_of(model, **options)
    return check.evaluate(check.run_cells())[1]


def without_provenance(result):
    """All that two calls have in common if they differ only in how they were made."""
    return {key: value for key, value in result.items() if key != "provenance"}


def as_version_1(cache="cache"):
    """Rewrites a cache as release 0.2.0 kept it, with no record of the model, of repeats or of tokens."""
    for path in Path(cache).rglob("*.jsonl"):
        records = [record for record in map(json.loads, path.read_text().splitlines()) if "answer" in record]
        kept = [{"format": 1, "question": record["question"], "answer": record["answer"][:3]} for record in records]
        write(path, *map(json.dumps, kept))
