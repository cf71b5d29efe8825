"""The four real corpora that `discover` is measured on, which all have Flickr8k's photos."""

import random
from collections import defaultdict
from pathlib import Path

from mmtcheck.corpora.rows import Row
from mmtcheck.discovery.reading import read_parallel_corpus

LANGUAGES = {"german": "de", "french": "fr", "turkish": "en", "chinese": "en"}


def read(name: str, data: Path) -> list[Row]:
    """German and French are the lines of Multi30k whose photos are in Flickr8k."""
    if name == "turkish":
        translations = data / "flickr8k_tr/sss-2.txt.xz"
        rows = read_parallel_corpus([data / "flickr8k/captions.tsv"], None, {}, None, translations).rows
    elif name == "chinese":
        rows = read_parallel_corpus([data / "flickr8k_cn"], None, {}).rows
    else:
        language = LANGUAGES[name]
        files = [
            data / f"multi30k/data/task1/raw/{split}.{language}.gz" for split in ("train", "val", "test_2016_flickr")
        ]
        by_id = {row.image.partition("_")[0] + ".jpg": row.image for row in read("turkish", data)}
        rows = read_parallel_corpus(files, language, {}).rows
        rows = [row._replace(image=by_id[row.image]) for row in rows if row.image in by_id]
    return [row for row in rows if row.split != "extra"]


def like(rows: list[Row], model: list[Row], seed: int) -> list[Row]:
    """One of these rows for each of the model's, with the same photo and split."""
    by_photo, rng = defaultdict[str, list[Row]](list), random.Random(seed)
    for row in rows:
        by_photo[row.image].append(row)
    return [rng.choice(by_photo[row.image])._replace(split=row.split) for row in model if row.image in by_photo]
