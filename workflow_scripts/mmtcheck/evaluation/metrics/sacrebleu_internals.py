"""All that we use of sacrebleu's private API. `pyproject.toml` bounds its version."""

from collections.abc import Sequence

from sacrebleu.metrics.base import Metric


def sentence_counts(metric: Metric, references: Sequence[str], translations: Sequence[str]) -> list[list[int]]:
    """The statistics of one sentence's translations."""
    [prepared] = metric._cache_references([[reference] for reference in references])
    return [metric._compute_segment_statistics(metric._preprocess_segment(text), prepared) for text in translations]
