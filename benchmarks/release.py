"""Whole commands beside those of another release, in one run. Keep the machine idle meanwhile.

python benchmarks/release.py score OTHER/bin/python --data data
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
from outputs import write_outputs


def score(args: Namespace) -> None:
    references, right, *wrong = write_outputs(Path.cwd(), args.data, args.lines)
    command = ["score", "--ref", references, "--hyp", right, "--incongruent", *wrong, "--json"]
    theirs, ours = (run.json() for run in side_by_side(f"{args.lines:,} lines", args.release, command).values())
    for name in ("bleu", "sacrebleu", "chrf", "gender_accuracy", "verdict"):
        print(f"{name}: {theirs[name]} and {ours[name]}")


def training(args: Namespace) -> None:
    """The paper's text-only model on a part of Multi30k, on one thread. So little training suffices for timing."""
    english, german = read_parallel([args.data / f"multi30k/data/task1/raw/train.{side}.gz" for side in ("en", "de")])
    splits = [TRAIN] * 2000 + [VALID] * 100
    rows = [Row(de, source=en, split=split) for en, de, split in zip(english, german, splits, strict=False)]
    write_rows(pairs := Path("pairs.tsv").resolve(), rows)
    side_by_side("tokens and BPE", args.release, ["prepare", pairs, "-o", "text", "--languages", "en", "de"])
    one_thread = ["--device", "cpu", "--threads", 1]
    recipe = "training: {max_epochs: 4, warmup_updates: 20}"
    side_by_side("training", args.release, ["train", "text", "-o", "model", "--settings", recipe, *one_thread])
    search = ["translate", "--model", "model", "--settings", "search: {max_length: 30}", *one_thread, *english[-1000:]]
    said = [[line for _, line in run.lines[-1000:]] for run in side_by_side("search", args.release, search).values()]
    print(f"{sum(map(str.__eq__, *said)):,} of 1,000 translations are the same.")


def demo(args: Namespace) -> None:
    side_by_side("make run", args.release, ["run", "--cores", "all", "results/table2.tsv"], cold=True)
    for side in SIDES:
        histories = list(Path(side).glob("results/demo/*/*/seed*/model/history.tsv"))
        epochs = [float(row["seconds"]) for path in histories for row in read_tsv(path)]
        print(f"{side}: {len(histories)} models, whose {len(epochs)} epochs take {sum(epochs):.0f} s in all")
        print(Path(side, "results/demo/table2.md").read_text())


if __name__ == "__main__":
    works = {work.__name__: work for work in (score, training, demo)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=works)
    parser.add_argument("release", type=absolute, help="the python of its environment")
    parser.add_argument("--data", type=absolute, default="data")
    parser.add_argument("--lines", type=int, default=100_000, help="for `score`")
    arguments = parser.parse_args()
    print(machine())
    with TemporaryDirectory() as scratch, chdir(scratch):
        works[arguments.work](arguments)
