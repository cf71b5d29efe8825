"""From a corpus and its photos to the choices that the photo decides."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.training import train_dictionary
from mmtcheck.discovery.choices import Choice, choices_among
from mmtcheck.discovery.corpus import Corpus
from mmtcheck.discovery.evidence import Evidence, Predictor
from mmtcheck.discovery.lines import Lines, lines_to_test
from mmtcheck.discovery.photos import Photos
from mmtcheck.discovery.results import STRONG_BITS, Discovery, Found, Summary, list_id
from mmtcheck.discovery.uses import find_uses
from mmtcheck.runtime.progress import log, progress
from mmtcheck.stats.significance import discoveries
from mmtcheck.wording import counted

# For a choice that is not strong. Meaning that the model of the text misses can be significant, but is worth less.
LEAST_BITS_IN_ALL = 40
SETTLED = 0.95  # The source settles a use if it gives its translation this probability.
LEFT_OPEN = 10


def sizes_of(corpus: Corpus) -> Summary:
    return Summary(
        sentences=len(corpus.rows),
        sentences_choosing=corpus.choosing,
        photos=corpus.photo_count,
        too_small=corpus.is_too_small,
        test_split=corpus.tested,
    )


def common_choices(corpus: Corpus) -> tuple[Bitext, list[Choice]]:
    """All that are used often enough to test, whatever decides them."""
    choosing, bitext = corpus.bitexts()
    uses = find_uses(bitext, train_dictionary(choosing), corpus.choosing)
    by_word = (choices_among(of_a_word, bitext.target, corpus.choosing) for of_a_word in progress(uses, "words"))
    return bitext, [choice for choices in by_word for choice in choices]


def decided(evidence: Sequence[Evidence]) -> list[int]:
    """The numbers of the choices of which the photo tells more than chance would, and enough to matter."""
    significant = map(int, discoveries({str(number): found.p_value for number, found in enumerate(evidence)}))
    return [
        number
        for number in sorted(significant)
        if evidence[number].bits >= min(STRONG_BITS, LEAST_BITS_IN_ALL / evidence[number].uses)
    ]


def discover(corpus: Corpus, photos: Photos, strike: Callable[[list[Found]], list[str]] | None = None) -> Discovery:
    """`strike` is shown the finds, and gives the sources of those to leave out."""
    bitext, choices = common_choices(corpus)
    log.info(f"Testing {counted(len(choices), 'choice')} between translations.")
    predictor = Predictor(bitext.source, photos)
    evidence = [predictor.evidence(choice) for choice in progress(choices, "choices tested", len(choices))]
    by_source = defaultdict[str, dict[int, Choice]](dict)
    for number in (numbers := decided(evidence)):
        by_source[Lines(corpus, bitext, choices[number]).source][number] = choices[number]

    finds: list[tuple[Found, Lines]] = []
    for parts in by_source.values():
        choice = _as_one(list(parts.values()))
        of_all_parts = predictor.evidence(choice)._replace(p_value=min(evidence[number].p_value for number in parts))
        lines = Lines(corpus, bitext, choice, is_open=predictor.likelihoods_by_text(choice) < SETTLED)
        finds.append((_described(lines, of_all_parts), lines))
    finds.sort(key=lambda find: (-find[0].bits, find[0].source))
    offered = [found for found, _ in finds]
    struck = strike(offered) if strike else []
    finds = [(found, lines) for found, lines in finds if found.source not in struck]
    strong = [lines for found, lines in finds if found.is_strong]
    test = lines_to_test(strong)
    tested = [line.choice for line in test]

    undecided = sorted(set(range(len(choices))) - set(numbers), key=lambda n: -evidence[n].open_bits * evidence[n].uses)
    details = {
        "sentences_decided": len({line for lines in strong for line in lines.open_lines.tolist()}),
        "choices": [found.model_copy(update={"test_lines": tested.count(found.source)}) for found, _ in finds],
        "too_long": int((bitext.shapes().min(axis=1) == 0).sum()),
        "choices_tested": len(choices),
        "struck": struck,
        "list_id": list_id(offered),
        "left_open": [_described(Lines(corpus, bitext, choices[n]), evidence[n]) for n in undecided[:LEFT_OPEN]],
        "test_lines": len(test),
        "features": photos.backbone,
    }
    return Discovery(sizes_of(corpus).model_copy(update=details), [lines.examples() for _, lines in finds], test)


def _as_one(parts: Sequence[Choice]) -> Choice:
    """The first part may be between words. Each later one is between a word's forms, which take that word's place."""
    translations = list(parts[0].translations)
    for part in parts[1:]:
        forms = {form for [form] in part.translations}
        translations = [other for other in translations if forms.isdisjoint(other)] + list(part.translations)
    return parts[0].whole.between(translations)


def _described(lines: Lines, evidence: Evidence) -> Found:
    counts = np.bincount(lines.choice.labels[lines.choice.uses.lines < lines.corpus.choosing]).tolist()
    return Found(
        source=lines.source,
        translations=[lines.spelling(forms[0]) for forms in lines.choice.translations],
        bits=round(evidence.bits, 4),
        count=sum(counts),
        p_value=float(f"{evidence.p_value:.3g}"),
        counts=counts,
        open_bits=round(evidence.open_bits, 4),
    )
