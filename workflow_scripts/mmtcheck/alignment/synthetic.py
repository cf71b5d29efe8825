"""A made-up pair of languages whose links are known.

The target puts adjectives first, has no articles and a second word for some meanings. The source negates with
two words. The second gold file also links an article to its noun, as some annotators would.
"""

import random
from pathlib import Path
from typing import NamedTuple

from mmtcheck.storage.files import write_lines

SIZES = {"train": 2000, "dev": 40, "test": 100, "translate_dev": 40, "translate_test": 200}
VOCABULARY = {"noun": 300, "adjective": 80, "verb": 100, "preposition": 6}
# Its synonyms, the position of the source word that it translates, and those of that word's function words.
TargetWord = tuple[list[str], int, list[int]]


class Lexeme(NamedTuple):
    source: str
    targets: list[str]


class SentencePair(NamedTuple):
    source: list[str]
    target: list[TargetWord]


class Languages:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._words = {kind: [self._invent_word() for _ in range(count)] for kind, count in VOCABULARY.items()}

    def _invent_word(self) -> Lexeme:
        def spell(consonants: str) -> str:
            return "".join(self._rng.choice(consonants) + self._rng.choice("aeiou") for _ in range(3))

        return Lexeme(spell("bdlmnrv"), [spell("fhkpstz") for _ in range(self._rng.choice([1, 1, 2]))])

    def _say(self, kind: str, source: list[str], function_words: list[int]) -> TargetWord:
        words = self._words[kind]
        [word] = self._rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)])
        source.append(word.source)
        return word.targets, len(source) - 1, function_words

    def _add_noun_phrase(self, sentence: SentencePair) -> None:
        sentence.source.append(self._rng.choice(["le", "la", "un"]))
        noun = self._say("noun", sentence.source, [len(sentence.source) - 1])
        adjectives = [self._say("adjective", sentence.source, []) for _ in range(self._rng.choice([0, 1, 1, 2]))]
        sentence.target.extend([*reversed(adjectives), noun])

    def sentence(self) -> SentencePair:
        sentence = SentencePair([], [])
        self._add_noun_phrase(sentence)
        if negated := self._rng.random() < 0.3:
            sentence.source.append("ne")
            sentence.target.append((["not"], len(sentence.source) + 1, [len(sentence.source) - 1]))
        sentence.target.append(self._say("verb", sentence.source, []))
        if negated:
            sentence.source.append("pas")
        self._add_noun_phrase(sentence)
        for _ in range(self._rng.choice([0, 1, 1, 2])):
            sentence.target.append(self._say("preposition", sentence.source, []))
            self._add_noun_phrase(sentence)
        return sentence


def generate_bitext(folder: Path) -> None:
    """For each split: .source, .target, a second .target2, .gold and .gold2."""
    rng = random.Random(0)
    languages = Languages(rng)
    for split, size in SIZES.items():
        sentences = [languages.sentence() for _ in range(size)]
        targets = [sentence.target for sentence in sentences]
        write_lines(folder / f"{split}.source", (" ".join(sentence.source) for sentence in sentences))
        for name in ("target", "target2"):
            write_lines(folder / f"{split}.{name}", (" ".join(rng.choice(word[0]) for word in t) for t in targets))
        for name, links_function_words in [("gold", False), ("gold2", True)]:
            write_lines(folder / f"{split}.{name}", (_gold_line(target, links_function_words) for target in targets))


def _gold_line(target: list[TargetWord], links_function_words: bool) -> str:
    links = []
    for j, (_, head, function_words) in enumerate(target):
        links += [f"{i}-{j}" for i in ([head, *function_words] if links_function_words else [head])]
    return " ".join(links)
