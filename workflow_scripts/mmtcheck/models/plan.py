"""The requests that a test set makes of a model, for each line in each draw."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from mmtcheck.models.protocol import LineRequests, Model, Request
from mmtcheck.models.system import SOURCE
from mmtcheck.testsets.clear_sources import has_clear_sources
from mmtcheck.testsets.conditions import FIRST_WRONG, RIGHT, is_tested
from mmtcheck.testsets.probes import OTHER_GENDER
from mmtcheck.testsets.test_set import Shown, TestSet


@dataclass(frozen=True)
class RequestPlan:
    """A plan that `ranks` asks for likelihoods where a line has a rival.

    One that also `scores_all_references` asks for every reference's, with the right photo and the wrong ones.
    """

    model: Model
    test: TestSet
    template: str
    translates: bool
    ranks: bool
    scores_all_references: bool

    def ranking(self, ranks: bool) -> Self:
        return self if ranks == self.ranks else self._other_way

    @cached_property
    def _other_way(self) -> Self:
        return replace(self, ranks=not self.ranks)

    def prompt(self, source: str) -> str:
        return self.template.replace(SOURCE, source)

    def request(self, shown: Shown, line: int) -> Request:
        """For a translation."""
        return self.model.request(self.prompt(shown.source), shown, line)

    @cached_property
    def by_draw(self) -> dict[str, list[LineRequests]]:
        return {name: list(self._of_draw(name)) for name in self.test.draws}

    def _of_draw(self, name: str) -> Iterator[LineRequests]:
        scores_all = self.ranks and self.scores_all_references and is_tested(name)
        # A clear source is judged by its translation, where there is one.
        ranks = self.ranks and not (self.translates and has_clear_sources(name))
        for line, shown in enumerate(self.test.draws[name]):
            request = self.request(shown, line)
            rival = self.test.rivals[line] if ranks and self.test.rivals else ""
            yield LineRequests(
                request if self.translates else None,
                request._replace(text=self.test.references[line]) if rival or scores_all else None,
                request._replace(text=rival) if rival else None,
            )

    @cached_property
    def requests(self) -> list[Request]:
        """Each once."""
        return list(dict.fromkeys(request for draw in self.by_draw.values() for line in draw for request in line.all))

    def contrasting_pairs(self) -> Iterator[tuple[LineRequests, LineRequests]]:
        """Each line's requests with its own photo, and with the one that is most unlike it."""
        unlike = OTHER_GENDER.name if OTHER_GENDER.name in self.by_draw else FIRST_WRONG
        return zip(self.by_draw[RIGHT.name], self.by_draw.get(unlike, ()), strict=False)
