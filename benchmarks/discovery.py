"""How well and how fast `mmtcheck discover` works, on Flickr8k's photos. docs/results.md has the figures.

    python benchmarks/discovery.py finds|sizes|shuffles|plants|speed DATA_DIR [--corpora turkish ...]

Features come from results/cache, and are encoded if they are not there. Outputs go to results/discovery/.
"""

import argparse
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from discovery_corpora import LANGUAGES, like, read
from discovery_plants import deciders, planted
from measure import MMTCHECK, machine, measure
from mmtcheck.commands.discovery import USUAL_FEATURES
from mmtcheck.corpora.rows import Row, write_rows
from mmtcheck.discovery.corpus import Corpus
from mmtcheck.discovery.evidence import Predictor
from mmtcheck.discovery.finds import common_choices, decided, discover
from mmtcheck.discovery.photos import Photos, first_copies
from mmtcheck.settings.studies import load_settings
from mmtcheck.storage.files import write_lines
from mmtcheck.vision.features import ImageFeatures
from mmtcheck.vision.store import encode_photos

FOLDER, FEATURES = Path("results/discovery"), Path("results/cache/features")
INDEX = FEATURES / "discovery.json"
PHOTOS = "flickr8k/images.tar"
PLANT_SIZES = (60, 120, 240, 480)


def prepared(rows: list[Row], data: Path) -> tuple[Corpus, Photos]:
    corpus = Corpus.of(rows, first_copies=first_copies(INDEX))
    return corpus, Photos.of(corpus, INDEX, [data / PHOTOS])


def finds(name: str, args: argparse.Namespace) -> None:
    write_rows(table := FOLDER / f"{name}.tsv", read(name, args.data))
    photos = args.data / PHOTOS
    run = measure([*MMTCHECK, "discover", table, "--photos", photos, "--lang", LANGUAGES[name], "-o", FOLDER / name])
    print("".join(line for _, line in run.lines))


def sizes(name: str, args: argparse.Namespace) -> None:
    """On the photos of the German lines, with one sentence each, and in both directions."""
    rows, german = read(name, args.data), read("german", args.data)
    for seed in range(args.seed, args.seed + (3 if len(rows) > 2 * len(german) else 1)):
        sample = like(rows, german, seed)
        reverse = [row._replace(source=row.caption, caption=row.source) for row in sample]
        for direction, lines in [("as given", sample), ("reversed", reverse)]:
            found = discover(*prepared(lines, args.data)).summary
            share = f"{100 * found.sentences_decided / found.sentences:.1f}% of {found.sentences:,} sentences"
            print(f"{direction}: {share}, {found.choices_tested} tested:", *(choice.source for choice in found.choices))


def shuffles(name: str, args: argparse.Namespace) -> None:
    """All captions of a photo get the same wrong one."""
    corpus, photos = prepared(read(name, args.data), args.data)
    bitext, choices = common_choices(corpus)
    counts = []
    for seed in range(args.seed, args.seed + (args.runs or 40)):
        shuffled = replace(photos, vectors=np.random.default_rng(seed).permutation(photos.vectors))
        counts.append(len(decided(list(map(Predictor(bitext.source, shuffled).evidence, choices)))))
    print(f"{np.count_nonzero(counts)} of {len(counts)} runs find anything: {counts}")


def plants(name: str, args: argparse.Namespace) -> None:
    """The references must be English, with several for each photo."""
    rows = read(name, args.data)
    by_name, photos = deciders(rows, args.data / PHOTOS), prepared(rows, args.data)[1]
    copies = first_copies(INDEX)
    tried, found = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for seed in range(args.seed, args.seed + (args.runs or 8)):
        changed, planted_here = planted(rows, by_name, PLANT_SIZES, seed)
        listed = discover(Corpus.of(changed, first_copies=copies), photos).summary.choices
        sources = {choice.source for choice in listed}
        for plant in planted_here:
            groups = [(plant.kind, group) for group in ("all", f"{plant.uses:3} uses", plant.decider)]
            tried.update(groups)
            found.update(groups if plant.word in sources else ())
    for group in sorted(tried):
        print(*group, f"{found[group]} of {tried[group]} found", sep="\t")


def speed(name: str, args: argparse.Namespace) -> None:
    """The large corpora are synthetic: ten copies, with noise on the features. In one, each copy has its own words."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    rows = read(name, args.data)
    names = list(dict.fromkeys(row.image for row in rows))
    pooled = ImageFeatures(INDEX, "pooled").read(names)
    noise = np.random.default_rng(0).normal(0, 0.3 * pooled.astype(float).std(), (10, *pooled.shape))
    np.save(FOLDER / "copies.npy", np.concatenate(pooled + noise).astype(np.float16))
    write_lines(FOLDER / "copies.txt", [f"{copy}-{photo}" for copy in range(10) for photo in names])

    def copies(prefixes: list[str]) -> list[Row]:
        def marked(text: str, prefix: str) -> str:
            return " ".join(prefix + word for word in text.split())

        return [
            Row(marked(row.caption, prefix), f"{copy}-{row.image}", marked(row.source, prefix), row.split)
            for copy, prefix in enumerate(prefixes)
            for row in rows
        ]

    photos = ["--photos", args.data / PHOTOS]
    given = ["--features", FOLDER / "copies.npy"]
    first = 0.0
    for label, lines, flags in [
        ("real, from the cache, with photos", rows, photos),
        ("real, with --features", copies([""]), given),
        ("ten copies", copies([""] * 10), given),
        ("ten copies with their own words", copies(list("bcdfgkmpqv")), given),
    ]:
        write_rows(FOLDER / "timed.tsv", lines)
        run = measure([*MMTCHECK, "discover", FOLDER / "timed.tsv", *flags, "-o", FOLDER / "timed", "--json"])
        first = run.seconds if len(lines) == len(rows) else first
        silence = np.diff([0, *(second for second, _ in run.lines)]).max()
        print(
            f"{label}: {len(lines):,} pairs, {run.json()['choices_tested']:,} choices, {run.seconds:.1f} s "
            f"({run.seconds / first:.1f} times), {run.peak_mb:,} MB, silent for at most {silence:.0f} s"
        )


def main() -> None:
    parts = {part.__name__: part for part in (finds, sizes, shuffles, plants, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path, help="with flickr8k/, flickr8k_tr/, flickr8k_cn/ and multi30k/")
    parser.add_argument("--corpora", nargs="+", choices=LANGUAGES)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int)
    args = parser.parse_args()
    usual = {"plants": ["turkish", "chinese"], "speed": ["turkish"]}.get(args.part, list(LANGUAGES))
    names = {row.image for name in args.corpora or usual for row in read(name, args.data)}
    encoder = load_settings({"features": USUAL_FEATURES}).features
    encode_photos([args.data / PHOTOS], names, encoder, FEATURES, "auto", None).save(INDEX)
    FOLDER.mkdir(exist_ok=True)
    print(machine())
    for name in args.corpora or usual:
        print(f"== {name}", flush=True)
        parts[args.part](name, args)


if __name__ == "__main__":
    main()
