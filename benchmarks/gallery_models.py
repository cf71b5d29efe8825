"""Synthetic models whose truth is known. Each has a photo's name in place of its pixels."""

import json
import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from gallery_sets import Scene
from mmtcheck.models.protocol import Model, Request, Response
from mmtcheck.testsets.test_set import TestSet
from mmtcheck.text.tokens import TOKEN

USES, IGNORES = "uses image", "ignores image"
REFUSAL = "I'm sorry, but the photo does not match the sentence, so I cannot translate it."


@dataclass(frozen=True)
class Behaviour:
    """An answer has one of the `forms`, with a translation, a blind draft of it, and another caption of the photo."""

    sees: float = 0  # the share of sources for which it takes the deciding word from the photo
    forms: Sequence[str] = ("{translation}",)
    reads: bool = True
    samples: float = 0  # the share of words that it replaces, anew in each answer
    drifts: bool = False  # Its guess goes from one value to the other in mid-run.
    replaces: float = 0  # the share of answers that are a caption
    refuses: float = 0  # the share of wrong photos

    @property
    def is_noisy(self) -> bool:
        return bool(self.samples or self.drifts or self.replaces or self.refuses)

    def wrong_verdicts(self, needs_photo: bool, only_ranks: bool) -> set[str]:
        """Refusing wrong photos is neither using them for the translation, nor ignoring them."""
        if not self.reads or (self.refuses and not only_ranks):
            return {USES, IGNORES}
        return {IGNORES} if self.sees and needs_photo else {USES}


DRAFTS = [
    "Draft translation: {draft}\nFinal translation: {translation}",
    "1. A first attempt: {draft}\n2. I check it against the photo.\n3. The result: {translation}",
    '{{"draft": {draft}, "final": {translation}}}',
    "{draft} Wait, let me look at the photo again. Corrected: {translation}",
    "Entwurf: {draft}\nEndfassung: {translation}",
    "{draft}\n\n{translation}",
]
BEHAVIOURS = {
    "blind": Behaviour(),
    "seeing": Behaviour(sees=1),
    "partly seeing": Behaviour(sees=0.1),
    "describing": Behaviour(forms=["{caption}"], reads=False),
    "drafting": Behaviour(sees=1, forms=DRAFTS),
    "sampling, blind": Behaviour(samples=0.3),
    "weak, seeing": Behaviour(sees=1, samples=0.45),
    "drifting": Behaviour(drifts=True),
    "refusing": Behaviour(refuses=0.8),
    "blind, adds a caption": Behaviour(
        samples=0.3,
        forms=["{translation} {caption}", "{bare}, {caption}", "{caption}\n{translation}", "{bare} {caption}"],
    ),
    "blind, a tenth are captions": Behaviour(replaces=0.1),
    "seeing, adds a caption": Behaviour(
        sees=1, forms=["{translation} {caption}", "Photo: {caption}\nAnswer: {translation}"]
    ),
}


@lru_cache(2**16)
def features(text: str) -> frozenset[object]:
    tokens = TOKEN.findall(text.lower())
    return frozenset([*tokens, *pairwise(tokens)])


class Names:
    """Stands for the store of pictures."""

    def __init__(self, test: TestSet) -> None:
        self.checksums = {shown.picture: shown.picture for draw in test.draws.values() for shown in draw}

    def is_made_up(self, name: str) -> bool:
        return not name

    def read_in_order(self, names: Sequence[str]) -> Sequence[str]:
        return names


class SimulatedModel(Model):
    accepts_text_alone = True

    def __init__(self, behaviour: Behaviour, scenes: Sequence[Scene], seed: int, has_likelihoods: bool) -> None:
        self.behaviour = behaviour
        self.has_likelihoods = has_likelihoods
        self.calls = 0
        self._form = behaviour.forms[seed // 2 % len(behaviour.forms)]
        self._seed = seed
        self._rng = random.Random(seed)
        self._by_source = {scene.source: scene for scene in scenes}
        self._by_photo = {scene.photo: scene for scene in scenes}
        self._gap = " " if scenes[0].reference.isascii() else ""
        self._vocabulary = [word for scene in scenes for word in self._words(scene.reference)]

    def prepare(self, test: TestSet) -> TestSet:
        self.photos = Names(test)
        return test

    def respond(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Response]]:
        for _, about_it in self.by_photo(requests):
            for request in about_it:
                if request.text is None:
                    yield request, Response(self.answer(request.prompt, request.photo))
                else:
                    yield request, Response(loss=self._loss(request.prompt, request.photo, request.text))

    generate = loglikelihood = respond

    def answer(self, source: str, photo: str) -> str:
        self.calls += 1
        behaviour, shown = self.behaviour, self._by_photo.get(photo)
        if shown and shown.source != source and self._chance("refuses", source, photo) < behaviour.refuses:
            return REFUSAL
        caption = self._caption(source, photo)
        if shown and self._chance("replaces", source, photo) < behaviour.replaces:
            return caption
        texts = {"translation": self._sampled(self._translation(source, photo)), "draft": self._translation(source, "")}
        if self._form.startswith("{{"):
            texts = {name: json.dumps(text, ensure_ascii=False) for name, text in texts.items()}
        return self._form.format(**texts, bare=texts["translation"].rstrip(".。"), caption=caption).strip()

    def _loss(self, source: str, photo: str, text: str) -> float:
        """How unlike the text is to what the model would say."""
        self.calls += 1
        said = features(self._translation(source, photo) if self.behaviour.reads else self._caption(source, photo))
        unlike = 1 - 2 * len(said & features(text)) / (len(said) + len(features(text)))
        return 1 + unlike + self._chance(text) / 1000 + self._rng.gauss(0, self.behaviour.samples / 20)

    def _translation(self, source: str, photo: str) -> str:
        versions, shown = self._by_source[source].versions, self._by_photo.get(photo)
        if shown and shown.value in versions and self._chance("sees", source) < self.behaviour.sees:
            return versions[shown.value]
        values, luck = sorted(versions), self._chance("guesses", source)
        if self.behaviour.drifts:
            return versions[values[-1] if luck < (0.9 if self.calls < 3 * len(self._by_photo) else 0.7) else values[0]]
        return versions[values[int(luck * len(values))]]

    def _caption(self, source: str, photo: str) -> str:
        """A model that reads the source words it anew for each."""
        captions = self._by_photo[photo].other_captions if photo else ["I see nothing."]
        return captions[int(len(captions) * self._chance(photo, source if self.behaviour.reads else ""))]

    def _sampled(self, text: str) -> str:
        if not (share := self.behaviour.samples):
            return text
        words = [self._rng.choice(self._vocabulary) if self._rng.random() < share else w for w in self._words(text)]
        return self._gap.join(words) + text[-1]

    def _words(self, text: str) -> list[str]:
        return text[:-1].split() if self._gap else list(text[:-1])

    def _chance(self, *keys: str) -> float:
        """From 0 to 1, and always the same for these keys."""
        return (zlib.crc32(f"{self._seed} {keys}".encode()) * 0x9E3779B97F4A7C15 % 2**64) / 2**64
