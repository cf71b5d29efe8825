"""Tuning a few numbers for a score that has no gradient."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

MAX_SWEEPS = 3


def climb(
    score: Callable[[dict[str, float]], float], start: Mapping[str, float], choices: Mapping[str, Sequence[float]]
) -> dict[str, float]:
    """Coordinate ascent: each number in turn takes the best of its choices. A tie keeps what it had."""

    @cache
    def score_once(values: tuple[float, ...]) -> float:
        return score(dict(zip(start, values, strict=True)))

    best = dict(start)
    for _ in range(MAX_SWEEPS):
        for name, values in choices.items():
            candidates = [best, *(best | {name: value} for value in values)]
            best = max(candidates, key=lambda candidate: score_once(tuple(candidate.values())))
    return best
