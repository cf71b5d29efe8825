"""Finds the translation in each answer of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mmtcheck.text import cleaning


@dataclass(frozen=True)
class Line:
    """A line of the test set, and the prompt that was sent for it. `rival` may be empty."""

    source: str
    prompt: str
    references: Sequence[str]
    rival: str


def find_translations(
    answers: Mapping[str, Sequence[str]], lines: Sequence[Line], one_language: bool
) -> dict[str, list[str | None]]:
    """`answers` is by condition. None stands for an answer that has no translation."""
    return {
        condition: [translation_in(answer, line.source) for answer, line in zip(own, lines, strict=True)]
        for condition, own in answers.items()
    }


def translation_in(answer: str, source: str) -> str | None:
    """For one answer that has no reference."""
    return cleaning.translation_in(answer, source) or None
