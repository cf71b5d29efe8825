"""A model's run and verdict on the coloured test set, without the report, which takes most of a small check's time."""

import json
from pathlib import Path

from mmtcheck.checking.cells import Grid
from mmtcheck.checking.outcome import Outcome
from mmtcheck.checking.rows import rows_by_model
from mmtcheck.checking.sets import read_sets
from mmtcheck.settings.studies import load_settings
from support.files import write


def grid_of(model, draws=2, asking=None, cache="cache", test="test.tsv", quick=False, **flags):
    changes = {"wrong_images": {"draws": draws}, "asking": asking or {}}
    settings = load_settings(changes | {"evaluation": {"resamples": 200, "permutations": 1000, "min_photos": 30}})
    if not isinstance(model, str) and hasattr(model, "url"):
        model, flags = "seer", {"url": f"{model.url}/v1", **flags}
    rows = rows_by_model([model], [], flags, settings)
    return Grid(rows, read_sets([Path(test)], settings), Path(cache), is_quick=quick), settings


def run_of(model, **options):
    """`model` is a server, a function, or a function's name."""
    return grid_of(model, **options)[0].cells()[0].run


def result_of(model, **options):
    grid, settings = grid_of(model, **options)
    return Outcome(grid.cells(), settings).records


def as_version_1(cache="cache"):
    """Rewrites a cache as release 0.2.0 kept it, with no record of the model, of repeats or of tokens."""
    for path in Path(cache).rglob("*.jsonl"):
        records = [record for record in map(json.loads, path.read_text().splitlines()) if "answer" in record]
        kept = [{"format": 1, "question": record["question"], "answer": record["answer"][:3]} for record in records]
        write(path, *map(json.dumps, kept))
