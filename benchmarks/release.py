"""Whole commands beside those of another release, in one run. Keep the machine idle meanwhile.

python benchmarks/release.py training OTHER/bin/python --data data
python benchmarks/release.py demo OTHER/bin/python
"""

from argparse import ArgumentParser, Namespace
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import SIDES, absolute, machine, side_by_side
from mmtcheck.corpora.rows import TRAIN, VALID, Row, write_rows
from mmtcheck.storage.files import read_parallel, read_tsv


def training(args: Namespace) -> None:
    """The first updates of the paper's text-only model on Multi30k, on one thread."""
    english, german = read_parallel([args.data / f"multi30k/data/task1/raw/train.{side}.gz" for side in ("en", "de")])
    splits = [VALID] * 100 + [TRAIN] * len(english)
    rows = [Row(de, source=en, split=split) for en, de, split in zip(english, german, splits, strict=False)]
    write_rows(pairs := Path("pairs.tsv").resolve(), rows)
    side_by_side("tokens and BPE", args.release, ["prepare", pairs, "-o", "text", "--languages", "en", "de"])
    recipe = ["--settings", "training: {updates: 60}", "--device", "cpu", "--threads", 1]
    side_by_side("training", args.release, ["train", "text", "-o", "model", *recipe])


def demo(args: Namespace) -> None:
    side_by_side("make run", args.release, ["run", "--cores", "all", "results/table2.tsv"], cold=True)
    for side in SIDES:
        histories = list(Path(side).glob("results/demo/*/*/seed*/model/history.tsv"))
        epochs = [float(row["seconds"]) for path in histories for row in read_tsv(path)]
        print(f"{side}: {len(histories)} models, whose {len(epochs)} epochs take {sum(epochs):.0f} s in all")
        print(Path(side, "results/demo/table2.md").read_text())


if __name__ == "__main__":
    works = {work.__name__: work for work in (training, demo)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=works)
    parser.add_argument("release", type=absolute, help="the python of its environment")
    parser.add_argument("--data", type=absolute, default="data")
    arguments = parser.parse_args()
    print(machine())
    with TemporaryDirectory() as scratch, chdir(scratch):
        works[arguments.work](arguments)
