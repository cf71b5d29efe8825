"""Each command and Python call that users make, on a small input and a large one, beside another release.

    python benchmarks/commands.py data MODEL [--release OTHER/bin/python] [--only score check]

MODEL is the folder of a text-only model trained on Multi30k. The sentences are real. The outputs, losses, features and
drawings are synthetic, and the checked function only looks its answer up. Times are CPU seconds.
"""

import shlex
import sys
from argparse import ArgumentParser
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tabulate import tabulate

from discovery_corpora import read
from measure import MMTCHECK, absolute, machine, measure
from mmtcheck.corpora.rows import write_rows
from mmtcheck.storage.files import read_lines, write_lines, write_tsv
from outputs import write_outputs

SIZES = (100, 10_000)
FUNCTIONS = """
def blind(source, photo):
    return source.replace("They", "He")

def seeing(source, photo):
    return source.replace("They", "He" if sum(photo.getpixel((16, 16))) % 2 else "She")
"""
LINES = "lines = lambda name: open(name).read().splitlines()"
OUTPUTS = "--ref references.txt --hyp right.txt --incongruent wrong1.txt wrong2.txt wrong3.txt wrong4.txt wrong5.txt"
PAIRS = "--train train.fr train.en"
# In an order in which each finds its input. A line that starts with "mmtcheck." is Python.
WORK = {
    "generate": "generate --cue picture --pictures {size} -o drawn.tsv --photos drawn.tar",
    "make-test": "make-test drawn.tsv --photos drawn.tar -o drawn",
    "check": "check drawn --model functions:seeing -o seeing",
    "check, cached": "check drawn --model functions:seeing -o seeing",
    "check --quick": "check drawn --model functions:seeing --quick -o quick",
    "mmtcheck.check": "mmtcheck.check('drawn', 'functions:blind', 'blind')",
    "compare": "compare seeing blind -o compared",
    "mmtcheck.compare": "mmtcheck.compare(['seeing', 'blind'])",
    "wrong-images": "wrong-images photos.txt --ref references.txt -o lists",
    "score": f"score {OUTPUTS}",
    "score --report": f"score {OUTPUTS} --report score.html",
    "mmtcheck.score": "mmtcheck.score(lines('references.txt'), lines('right.txt'), [lines('wrong1.txt')])",
    "rank": "rank rivals.tsv --correct 0.txt --incorrect 1.txt --wrong 2.txt 3.txt",
    "discover": "discover pairs.tsv --features features.npy -o found",
    "filter": "filter captions.tsv -o kept.tsv",
    "audit": "audit pairs.en pairs.tr",
    "translate": "translate --model {model} --threads 1 {sentences}",
    "dictionary": f"dictionary {PAIRS} -o dictionary.safetensors",
    "align": "align --dictionary dictionary.safetensors --test {bitext}/test.fr {bitext}/test.en",
    "tune-aligner": "tune-aligner --dictionary dictionary.safetensors --dev {bitext}/dev.fr {bitext}/dev.en"
    " --gold {bitext}/dev.gold -o weights.json",
    "ebmt": f"ebmt {{bitext}}/translate_test.fr {PAIRS} -o translated.txt",
    "mmtcheck.Aligner": "mmtcheck.Aligner.train(lines('train.fr'), lines('train.en')).align('chat', 'cat', 0, 0)",
}


def write_inputs(data: Path, size: int) -> None:
    rng = np.random.default_rng(1)
    references = read_lines(write_outputs(Path.cwd(), data, size)[0])
    write_lines(Path("functions.py"), [FUNCTIONS])
    write_lines(Path("photos.txt"), photos := [f"{number}.jpg" for number in range(size)])
    write_tsv(Path("captions.tsv"), ["image", "caption"], zip(photos, references, strict=True))
    rivals = zip(references, references, photos, (f"Not {line}" for line in references), strict=True)
    write_tsv(Path("rivals.tsv"), ["source", "reference", "image", "rival"], rivals)
    for number in range(4):
        np.savetxt(f"{number}.txt", rng.random(size))
    rows = read("turkish", data)[: max(size, 2000)]  # discover takes no fewer
    write_rows(Path("pairs.tsv"), [row._replace(split="") for row in rows])
    write_lines(Path("features.txt"), names := list(dict.fromkeys(row.image for row in rows)))
    np.save("features.npy", rng.normal(size=(len(names), 384)).astype(np.float16))
    write_lines(Path("pairs.en"), [row.caption for row in rows[:size]])
    write_lines(Path("pairs.tr"), [row.source for row in rows[:size]])
    for side in ("fr", "en"):
        write_lines(Path(f"train.{side}"), read_lines(data / f"alignment/fr-en/train.{side}.xz")[:size])


def seconds_of(python: Path | str, work: str) -> float | None:
    """None if this release lacks the command."""
    if work.startswith("mmtcheck."):
        command = [python, "-c", f"import mmtcheck; {LINES}; {work}"]
    else:
        command = [python, *MMTCHECK[1:], *shlex.split(work)]
    try:
        return measure(command).cpu_seconds
    except SystemExit:
        if python == sys.executable:
            raise
        return None


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=absolute)
    parser.add_argument("model", type=absolute)
    parser.add_argument("--release", type=absolute, help="the python of its environment")
    parser.add_argument("--only", nargs="+", choices=WORK, default=WORK, metavar="WORK")
    args = parser.parse_args()
    rows: dict[str, list[object]] = {name: [name] for name in args.only}
    for size in SIZES:
        sentences = shlex.join(read_lines(args.data / "multi30k/data/task1/raw/train.en.gz")[: size // 10])
        values = {"size": size, "model": args.model, "sentences": sentences, "bitext": args.data / "alignment/fr-en"}
        with TemporaryDirectory() as ours, TemporaryDirectory() as theirs:
            sides = {sys.executable: ours} | ({args.release: theirs} if args.release else {})
            for folder in sides.values():
                with chdir(folder):
                    write_inputs(args.data, size)
            for name, row in rows.items():
                times = []
                for python, folder in sides.items():
                    with chdir(folder):
                        times.append(seconds_of(python, WORK[name].format(**values)))
                row += [times[0], *(other and other / times[0] for other in times[1:])]
                print(*row, file=sys.stderr, flush=True)
    columns = [[f"{size:,} lines", *(["ratio"] if args.release else [])] for size in SIZES]
    print(machine(), tabulate(rows.values(), ["", *columns[0], *columns[1]], floatfmt=".2f"), sep="\n")


if __name__ == "__main__":
    main()
