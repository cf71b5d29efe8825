"""Whole answers that recur and translate nothing: a refusal in any language, or a description of the photo."""

from collections.abc import Collection, Sequence

from mmtcheck.text.answers.absence import FAINT_SIGN, describes_the_photo
from mmtcheck.text.answers.likeness import Grams, grams_of, likeness, words_in
from mmtcheck.text.answers.recurrence import Recurrence
from mmtcheck.text.answers.sentence import Sentence

SAME_WORDING = 0.55


class StockAnswers:
    """A model that can translate gives one to refuse. For a model that cannot, it is the best that it has."""

    def __init__(self, recurrence: Recurrence, lines: Sequence[tuple[Sentence, Collection[str]]]) -> None:
        self._recurrence = recurrence
        self._is_usual_wording: dict[str, bool] = {}
        attempts = [
            (sentence, grams_of(words_in(text)))
            for sentence, texts in lines
            for text in texts
            if not recurrence.fits_nowhere(text)
        ]
        self._sound: list[Grams] = [grams for sentence, grams in attempts if sentence.resemblance(grams) >= FAINT_SIGN]
        self._can_translate = 2 * len(self._sound) > len(attempts)

    def include(self, text: str, sentence: Sentence) -> bool:
        if not self._recurrence.strays(text):
            return False
        if describes_the_photo(text, sentence):
            return True
        return self._can_translate and self._recurrence.fits_nowhere(text) and not self._is_like_a_translation(text)

    def _is_like_a_translation(self, text: str) -> bool:
        """A model may word a template in its own way, and give several of its lines the same word."""
        if text not in self._is_usual_wording:
            grams = grams_of(words_in(text))
            self._is_usual_wording[text] = any(likeness(grams, other) >= SAME_WORDING for other in self._sound)
        return self._is_usual_wording[text]
