"""Which models the sweep over ambiguous examples trains, and what they are tested on."""

from typing import Any

from mmtcheck.errors import InputError
from mmtcheck.systems.interface import Needs
from mmtcheck.workflow.params import settings_text
from mmtcheck.workflow.plan import Plan

COUNTS_THAT_FIT = ["1of4", "1of2", "1of1"]


class SweepPlan:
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
        return self._plan.test_folder(corpus, self._test_set(corpus))

    def test_part(self, corpus: str) -> str:
        return self._plan.corpora[corpus].test_sets[self._test_set(corpus)]

    def _test_set(self, corpus: str) -> str:
        test_sets = self._plan.test_sets(corpus, self.system)
        if Needs.FEATURES not in self._plan.system(self.system).needs or not test_sets:
            raise InputError(
                f"The sweep trains {self.system} on {corpus}, which takes a fusion and photos. See `ambiguity`."
            )
        return next(iter(test_sets))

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
