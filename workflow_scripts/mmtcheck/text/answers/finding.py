"""Finds the translation in each answer of a run. No step knows under which condition an answer was given."""

from collections.abc import Mapping, Sequence

from mmtcheck.text.answers.absence import is_no_translation, speaks_of_the_source
from mmtcheck.text.answers.choice import Chooser
from mmtcheck.text.answers.frames import Frames
from mmtcheck.text.answers.reading import Reading, read
from mmtcheck.text.answers.recurrence import Recurrence
from mmtcheck.text.answers.sentence import Line, Sentence
from mmtcheck.text.answers.stock import StockAnswers
from mmtcheck.text.tokens import TOKEN

__all__ = ["Line", "find_translations", "translation_in"]

SAMPLE = 300  # lines, from which the model's habits are learnt

Found = dict[str, str]  # A line's translations, by answer. An answer that has none is absent.


def find_translations(
    answers: Mapping[str, Sequence[str]], lines: Sequence[Line], one_language: bool
) -> dict[str, list[str | None]]:
    """`answers` is by condition. None stands for an answer that has no translation."""
    if not answers:
        return {}
    answered = [(line, sorted(set(own))) for line, *own in zip(lines, *answers.values(), strict=True)]
    finder = _Finder(answered, one_language)
    found = [finder.translations(line, own) for line, own in answered]
    return {
        condition: [own.get(answer) for own, answer in zip(found, texts, strict=True)]
        for condition, texts in answers.items()
    }


def translation_in(answer: str, source: str) -> str | None:
    """For one answer that has no reference. A copy of the source may be right, as for a name."""
    if answer.strip() == source.strip():
        return answer.strip() or None
    return find_translations({"": [answer]}, [Line(source, "", [], "")], one_language=False)[""][0]


class _Finder:
    """It first learns what the whole run shows of the model. It keeps no readings, which would fill the memory."""

    def __init__(self, answered: Sequence[tuple[Line, Sequence[str]]], one_language: bool) -> None:
        self._one_language = one_language
        self._recurrence = Recurrence(len(answered), one_language)
        for line, answers in answered:
            _, readings = self._read(line, answers)
            self._recurrence.add([text for reading in readings.values() for text in reading.texts()], line)

        sample = [self._read(line, answers) for line, answers in answered[:: 1 + len(answered) // SAMPLE]]
        self._chooser = Chooser(self._recurrence)
        self._chooser.learn_habits([(sentence, list(readings.values())) for sentence, readings in sample])
        chosen = [(sentence, set(self._chosen(sentence, readings).values())) for sentence, readings in sample]
        self._frames = Frames(chosen)
        self._stock = StockAnswers(self._recurrence, chosen)

    def translations(self, line: Line, answers: Sequence[str]) -> Found:
        sentence, readings = self._read(line, answers)
        found = {
            answer: self._frames.removed_from(text, sentence)
            for answer, text in self._chosen(sentence, readings).items()
            if not self._stock.include(text, sentence)
        }
        return _spelt_alike(found)

    def _read(self, line: Line, answers: Sequence[str]) -> tuple[Sentence, dict[str, Reading]]:
        sentence = Sentence(line, self._one_language)
        return sentence, {answer: read(answer, sentence) for answer in answers}

    def _chosen(self, sentence: Sentence, readings: Mapping[str, Reading]) -> Found:
        found = {}
        for answer, reading in readings.items():
            text = reading.text
            if reading.spans:
                span = self._chooser.choose(reading, sentence, list(readings.values()))
                if speaks_of_the_source(span, sentence):
                    continue
                text = sentence.tidied(span.text)
            if not is_no_translation(text, reading.text, sentence):
                found[answer] = text
        return found


def _spelt_alike(found: Found) -> Found:
    """A full stop or a capital that went with the wrapping must not pass for an effect of the photo."""
    cut_out = [answer for answer, text in found.items() if text != answer.strip()]
    if not cut_out:
        return found
    spellings: dict[str, str] = {}
    plain_then_longest = sorted(found, key=lambda answer: (answer in cut_out, -len(found[answer])))
    for answer in plain_then_longest:
        spellings.setdefault(_without_spelling(found[answer]), found[answer])
    return found | {answer: spellings[_without_spelling(found[answer])] for answer in cut_out}


def _without_spelling(text: str) -> str:
    return " ".join(TOKEN.findall(text.lower()))
