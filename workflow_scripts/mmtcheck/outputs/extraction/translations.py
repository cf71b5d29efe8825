"""Finds the translation in each response of a run. No step knows under which condition a response was given."""

from collections.abc import Mapping, Sequence

from mmtcheck.outputs.extraction.absence import declines, is_no_translation, speaks_of_the_source
from mmtcheck.outputs.extraction.boilerplate import Affixes, Boilerplate, CannedResponses
from mmtcheck.outputs.extraction.candidates import ParsedResponse, SpanChooser, parse
from mmtcheck.outputs.extraction.expectation import Expectation, Line
from mmtcheck.text.tokens import TOKEN

__all__ = ["Line", "find_translations", "translation_in"]

SAMPLE = 300  # lines, from which layouts, affixes and canned responses are learnt

Found = dict[str, str]  # A line's translations, by response. A response that has none is absent.


def find_translations(
    responses: Mapping[str, Sequence[str]], lines: Sequence[Line], one_language: bool
) -> dict[str, list[str | None]]:
    """`responses` is by condition. None stands for a response that has no translation."""
    if not responses:
        return {}
    by_line = [(line, sorted(set(texts))) for line, *texts in zip(lines, *responses.values(), strict=True)]
    extractor = _Extractor(by_line, one_language)
    found = [extractor.translations(line, texts) for line, texts in by_line]
    return {
        condition: [translations.get(response) for translations, response in zip(found, texts, strict=True)]
        for condition, texts in responses.items()
    }


def translation_in(response: str, source: str) -> str | None:
    """For one response that has no reference. A copy of the source may be right, as for a name."""
    if response.strip() == source.strip():
        return response.strip() or None
    line = Line(source, "", [], "")
    # With no reference, nothing shows that another part of a refusal translates.
    if declines(response, Expectation(line, one_language=False)):
        return None
    return find_translations({"": [response]}, [line], one_language=False)[""][0]


class _Extractor:
    """Learns from the whole run first. It parses each response again later, as keeping all would fill the memory."""

    def __init__(self, by_line: Sequence[tuple[Line, Sequence[str]]], one_language: bool) -> None:
        self._one_language = one_language
        self._boilerplate = Boilerplate(len(by_line), one_language)
        for line, responses in by_line:
            _, parses = self._parse(line, responses)
            self._boilerplate.add([text for parsed in parses.values() for text in parsed.texts()], line)

        sample = [self._parse(line, responses) for line, responses in by_line[:: 1 + len(by_line) // SAMPLE]]
        self._chooser = SpanChooser(self._boilerplate)
        self._chooser.learn_layouts([(expected, list(parses.values())) for expected, parses in sample])
        chosen = [(expected, set(self._chosen(expected, parses).values())) for expected, parses in sample]
        self._affixes = Affixes(chosen)
        self._canned = CannedResponses(self._boilerplate, chosen)

    def translations(self, line: Line, responses: Sequence[str]) -> Found:
        expected, parses = self._parse(line, responses)
        found = {
            response: self._affixes.removed_from(text, expected)
            for response, text in self._chosen(expected, parses).items()
            if not self._canned.include(text, expected)
        }
        return _spelt_alike(found)

    def _parse(self, line: Line, responses: Sequence[str]) -> tuple[Expectation, dict[str, ParsedResponse]]:
        expected = Expectation(line, self._one_language)
        return expected, {response: parse(response, expected) for response in responses}

    def _chosen(self, expected: Expectation, parses: Mapping[str, ParsedResponse]) -> Found:
        found = {}
        for response, parsed in parses.items():
            text = parsed.text
            if parsed.spans:
                span = self._chooser.choose(parsed, expected, list(parses.values()))
                if speaks_of_the_source(span, expected):
                    continue
                text = expected.normalised(span.text)
            if not is_no_translation(text, parsed.text, expected):
                found[response] = text
        return found


def _spelt_alike(found: Found) -> Found:
    """Gives one spelling to a line's translations that differ only in case and punctuation, if they were cut out.

    Otherwise a full stop that was removed with the boilerplate would look like an effect of the photo.
    """
    cut_out = [response for response, text in found.items() if text != response.strip()]
    if not cut_out:
        return found
    spellings: dict[str, str] = {}
    plain_then_longest = sorted(found, key=lambda response: (response in cut_out, -len(found[response])))
    for response in plain_then_longest:
        spellings.setdefault(_without_spelling(found[response]), found[response])
    return found | {response: spellings[_without_spelling(found[response])] for response in cut_out}


def _without_spelling(text: str) -> str:
    return " ".join(TOKEN.findall(text.lower()))
