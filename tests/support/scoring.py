"""Sentences to score, each unlike the others, and the command that scores them."""

import json
import random
import re

from support.files import write

WORDS = {
    "colour": ["red", "blue", "green", "yellow", "black", "white"],
    "thing": ["kite", "bicycle", "basket", "guitar", "ladder", "puppy", "camera", "blanket", "drum", "sledge", "lamp"],
    "verb": ["carries", "paints", "repairs", "borrows", "hides", "washes", "sells"],
    "place": ["harbour", "market", "station", "garden", "bridge", "school", "stadium", "forest", "tunnel"],
    "time": ["at dawn", "after lunch", "in winter", "every Monday", "before dark"],
}


def captions(count, male=0.5):
    rng = random.Random(count)
    return [
        ("He {verb} his" if number < male * count else "She {verb} her").format(**words)
        + " {colour} {thing} near the {place} {time}.".format(**words)
        for number in rng.sample(range(count), count)
        for words in [{slot: rng.choice(choices) for slot, choices in WORDS.items()}]
    ]


def flipped(line):
    return re.sub(r"\b(He|She|his|her)\b", lambda m: {"He": "She", "She": "He", "his": "her", "her": "his"}[m[0]], line)


def sometimes(change, lines, share, seed):
    rng = random.Random(seed)
    return [change(line) if rng.random() < share else line for line in lines]


def files_for(references, translations, *wrong):
    files = ["--ref", write("ref", *references), "--hyp", write("hyp", *translations)]
    return files + [word for n, lines in enumerate(wrong) for word in ("--incongruent", write(f"wrong{n}", *lines))]


def score(mmtcheck, references, translations, *wrong, flags=()):
    return json.loads(mmtcheck("score", *files_for(references, translations, *wrong), *flags, "--json").out)
