"""Synthetic test sets, and models whose use of the photo is known."""

import random
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from mmtcheck.outputs.run import Run
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.conditions import RIGHT, WRONG
from mmtcheck.testsets.test_set import TestSet

SETTINGS = load_settings()
VERBS = ["holds", "carries", "finds", "drops"]
THINGS = ["kite", "bicycle", "old book", "red umbrella", "dog"]
PLACES = ["in the park", "on a sandy beach", "near the river bank", "at home"]
COLOURS = ["", "blue ", "green ", "yellow ", "white "]
FEMALE, MALE, HEDGE = range(3)
PRONOUNS = {FEMALE: ("She", "her"), MALE: ("He", "his"), HEDGE: ("He or she", "his or her")}


@dataclass(frozen=True)
class Scenario:
    """A model `knows` that share of the genders from the text, or always `says_he`."""

    name: str
    photos: int = 120
    captions: int = 1
    ragged: bool = False  # A fifth of the photos lose some captions, so that runs start anywhere.
    pairs: bool = False  # Two neighbours share a source and differ in gender, and get each other's photo.
    male: float = 0.6
    language: str = "en"
    drawn_by_sentence: bool = False
    photos_known: bool = True
    sources_known: bool = True  # Only pairs have any.
    seeds: int = 1
    likelihoods: bool = False
    knows: float = 0.7
    says_he: bool = False
    # What any photo does, right or wrong, to that share of the lines:
    flips: float = 0.02
    together: bool = False  # It flips all captions of a photo at once.
    rewords: float = 0.05
    hedges: float = 0
    pushes: float = 0  # That share of the photos forces a gender on every sentence, whoever is in them.
    # What tells the right photo from a wrong one:
    hedges_if_wrong: float = 0
    colours: float = 0  # That share of the lines has a colour, which the model takes from the photo.
    drop: float = 0  # in gender accuracy, or with `women_only` in balanced accuracy
    seed_sd: float = 0
    women_only: bool = False


@cache
def sentence(frame: int, gender: int, style: int = 0, colour: int = 0) -> str:
    """Style 0 is the reference's wording, and the others are ways to miss it."""
    verb, thing, place = random.Random(frame).choice(VERBS), THINGS[frame % 5], PLACES[frame % 4]
    verb, place = [(verb, place), ("has", place), (verb, "outside"), ("takes", f"{place} today")][style]
    subject, possessive = PRONOUNS[gender]
    return f"{subject} {verb} {possessive} {COLOURS[colour]}{thing} {place}."


def sentences(*columns: np.ndarray) -> list[str]:
    return list(map(sentence, *(column.astype(int).tolist() for column in columns)))


class World:
    """One test set. `own` has each line's photo, and `shown` the photo that it gets in each draw."""

    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        self.scenario = scenario
        self.rng = rng
        count = scenario.photos
        captions = np.full(count, scenario.captions)
        if scenario.ragged:
            captions -= (rng.random(count) < 0.2) * rng.integers(1, scenario.captions, count)
        self.own = own = np.arange(count).repeat(captions)
        self.is_male = rng.random(count) < scenario.male
        self.frames = rng.integers(60, size=len(own))
        if scenario.pairs:
            self.is_male[1::2] = ~self.is_male[::2]
            self.frames[1::2] = self.frames[::2]
        draws = SETTINGS.wrong_images.model_copy(update={"seed": int(rng.integers(2**30))})
        self.settings = SETTINGS.model_copy(update={"wrong_images": draws})
        self.shown = self._draws()
        self.colour = rng.integers(1, len(COLOURS), count) if scenario.colours else np.zeros(count, int)
        self.has_colour = self._some(scenario.colours)
        self.test = self._test_set()

    def _some(self, share: float) -> np.ndarray:
        return self.rng.random(len(self.own)) < share if share else np.zeros(len(self.own), bool)

    def _draws(self) -> dict[str, np.ndarray]:
        own, count = self.own, self.scenario.photos
        if self.scenario.pairs:
            return {RIGHT.name: own, WRONG.draw(1): own ^ 1}
        only_photos = TestSet(Path(), [], [""] * len(own), list(map(str, own.tolist())))
        shown = {RIGHT.name: own}
        for draw, lines in WRONG.draws(only_photos, self.settings).items():
            if self.scenario.drawn_by_sentence:
                shown[draw] = (own + self.rng.integers(1, count, len(own))) % count
            else:
                shown[draw] = np.array([line.photo for line in lines], int)
        return shown

    def _test_set(self) -> TestSet:
        scenario, male = self.scenario, self.is_male[self.own]
        plain, colours = np.zeros(len(male)), self.has_colour * self.colour[self.own]
        sources = []
        if scenario.pairs and scenario.sources_known:
            sources = [f"Cümle {line // 2}" for line in range(len(male))]
        images = {draw: list(map(str, photos.tolist())) for draw, photos in self.shown.items()}
        rivals = sentences(self.frames, ~male, plain, colours) if scenario.likelihoods else ()
        references = sentences(self.frames, male, plain, colours)
        test = TestSet(Path(), sources, references, images[RIGHT.name], rivals=rivals, language=scenario.language)
        return replace(test, draws={draw: test.showing(photos) for draw, photos in images.items()})

    def run(self, scenario: Scenario | None = None) -> Run:
        """Of a new model, such as another seed's. It may be another scenario's, on the same test set."""
        scenario, rng, own = scenario or self.scenario, self.rng, self.own
        count, male = scenario.photos, self.is_male[self.own]
        # A model that reads the gender off a wrong photo errs when that shows the other one.
        errs = scenario.male / 2 if scenario.women_only else 2 * scenario.male * (1 - scenario.male)
        share = rng.normal(scenario.drop, scenario.seed_sd) / 100 / errs
        sees = (rng.random(count) < share)[own] & ~(male & scenario.women_only)
        guess = (male ^ (rng.random(len(own)) >= scenario.knows)) | scenario.says_he
        styles = rng.integers(4, size=len(own))
        if scenario.pairs:
            guess[1::2] = guess[::2]
            styles[1::2] = styles[::2]
        by_pair = rng.random((count, count)) if scenario.together else None
        push = rng.random(count) if scenario.pushes else np.ones(count)

        translations, losses = {}, {}
        for draw, photos in self.shown.items():
            chance = rng.random(len(own)) if by_pair is None else by_pair[own, photos]
            style = np.where(rng.random(len(own)) < scenario.rewords, rng.integers(4, size=len(own)), styles)
            said = np.where(sees, self.is_male[photos], guess) ^ (chance < scenario.flips)
            said = np.where(push[photos] < scenario.pushes, push[photos] < scenario.pushes / 2, said)
            hedges = self._some(scenario.hedges if draw == RIGHT.name else scenario.hedges + scenario.hedges_if_wrong)
            colours = self.has_colour * self.colour[photos]
            translations[draw] = sentences(self.frames, np.where(hedges, HEDGE, said), style, colours)
            if scenario.likelihoods:
                lead = np.where(said == male, 1, -1) * rng.exponential(0.1, len(own))
                losses[draw] = np.c_[2 - lead, 2 + lead]
        if scenario.pairs:  # One source with one photo has one translation, whichever line asks.
            right = translations[RIGHT.name]
            translations[WRONG.draw(1)] = [right[line ^ 1] for line in range(len(own))]
        return Run(translations, losses=losses, made_here=True)
