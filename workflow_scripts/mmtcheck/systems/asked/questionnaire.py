"""The questions that a test set puts to a model, for each line under each condition."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from mmtcheck.evaluation.conditions import OTHER_GENDER, RIGHT, WRONG
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.systems.asked.questions import Question


class Asked(NamedTuple):
    """Of one line with one photo: its translation, and the likelihoods of its reference and its rival."""

    translation: Question | None
    reference: Question | None
    rival: Question | None

    @property
    def questions(self) -> list[Question]:
        return [question for question in self if question]


@dataclass(frozen=True)
class Questionnaire:
    """The conditions are the test set's `images`. `digests` has each photo's checksum.

    A model that `ranks` is asked for likelihoods where a line has a rival. One that also `weighs_words` is asked for
    every reference's, under the right photo and the wrong ones.
    """

    test: TestSet
    template: str
    digests: Mapping[str, str]
    translates: bool
    ranks: bool
    weighs_words: bool

    def ranking(self, ranks: bool) -> Self:
        return self if ranks == self.ranks else replace(self, ranks=ranks)

    @cached_property
    def prompts(self) -> list[str]:
        return [self.template.replace("{source}", source) for source in self.test.sources]

    @cached_property
    def by_draw(self) -> dict[str, list[Asked]]:
        return {
            draw: [self._asked(draw, line, self.digests[name]) for line, name in enumerate(names)]
            for draw, names in self.test.images.items()
        }

    def _asked(self, draw: str, line: int, photo: str) -> Asked:
        question = Question(self.prompts[line], photo)
        rival = self.test.rivals[line] if self.ranks and self.test.rivals else ""
        weighs = self.ranks and self.weighs_words and (RIGHT.covers(draw) or WRONG.covers(draw))
        return Asked(
            question if self.translates else None,
            question._replace(text=self.test.references[line]) if rival or weighs else None,
            question._replace(text=rival) if rival else None,
        )

    @cached_property
    def questions(self) -> list[Question]:
        """Each once."""
        everything = (question for lines in self.by_draw.values() for asked in lines for question in asked.questions)
        return list(dict.fromkeys(everything))

    def contrasts(self) -> Iterator[tuple[Asked, Asked]]:
        """For each line, what is asked with its own photo, and with the one that is most unlike it."""
        unlike = OTHER_GENDER.name if OTHER_GENDER.name in self.by_draw else WRONG.draw(1)
        return zip(self.by_draw[RIGHT.name], self.by_draw.get(unlike, ()), strict=False)
