"""A synthetic parallel corpus in which it is known what decides each translation."""

import io
import random
from pathlib import Path

import numpy as np
from PIL import Image

from mmtcheck.corpora.rows import Row
from mmtcheck.storage.files import write_tsv

VISIBLE = {
    "duvar": ["wall", "fence"],
    "yol": ["road", "path", "track"],
    "kuzu": ["lamb", "lambs"],
    "buz dolap": ["fridge", "freezer"],
}
COIN = {"iri": ["big", "large"], "atlar": ["jumps", "jumping"]}
# The source's "iki" decides it, and the photo shows that too.
MEANING = "kosar"
FIXED = {"futbolcu": "football player", "kedi": "cat", "kum": "sand", "su": "water", "top": "ball", "ev": "house"}
FIXED |= {"mavi": "blue", "sari": "yellow", "gece": "night", "kar": "snow", "bir": "the", "ve": "and", "ile": "with"}
WIDTH = 24


def make(photos=700, seed=0):
    """Two rows for each photo, and each photo's features. The last seventh is the test split."""
    rng, rows = random.Random(seed), []
    features = np.random.default_rng(seed).normal(size=(photos, WIDTH))
    for number in range(photos):
        shown = [rng.randrange(len(words)) for words in VISIBLE.values()]
        is_pair = rng.random() < 0.5
        for place, value in enumerate([*shown, is_pair]):
            features[number, 3 * place + value] += 3
        for _ in range(2):
            pairs = rng.sample(sorted(FIXED.items()), 4)
            pairs += rng.sample([(word, VISIBLE[word][value]) for word, value in zip(VISIBLE, shown, strict=True)], 1)
            pairs += [(word, rng.choice(words)) for word, words in COIN.items() if rng.random() < 0.3]
            pairs += [("iki", "two"), (MEANING, "sprint")] if is_pair else [("tek", "one"), (MEANING, "dashes")]
            rng.shuffle(pairs)
            source, reference = (" ".join(side) for side in zip(*pairs, strict=True))
            rows.append(Row(reference, f"{number}.png", source, "test" if 7 * number >= 6 * photos else "train"))
    return rows, {f"{number}.png": vector for number, vector in enumerate(features)}


def save(rows, features, with_photos=False):
    """As corpus.tsv, features.npz and photos/. Returns the arguments of `discover`."""
    table = [(row.source, row.caption, row.image, row.split) for row in rows]
    write_tsv(Path("corpus.tsv"), ["source", "reference", "image", "split"], table)
    np.savez("features.npz", **features)
    if with_photos:
        Path("photos").mkdir()
        for name, vector in features.items():
            Path("photos", name).write_bytes(picture(vector))
    return [
        "discover",
        "corpus.tsv",
        "--features",
        "features.npz",
        "-o",
        "found",
        *(["--photos", "photos"] * with_photos),
    ]


def picture(vector):
    """Its pixels are the features."""
    buffer = io.BytesIO()
    Image.fromarray((100 + 25 * vector).clip(0, 255).astype(np.uint8).reshape(2, 4, 3)).save(buffer, "PNG")
    return buffer.getvalue()
