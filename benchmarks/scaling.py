"""Time and peak memory of the data steps, at one size and at ten times it. The inputs are synthetic or repeated.

python benchmarks/scaling.py photos
python benchmarks/scaling.py text --data data
python benchmarks/scaling.py filter --data data
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import MMTCHECK, machine, measure
from mmtcheck.corpora.rows import Row, write_rows
from mmtcheck.storage.files import read_lines, read_parallel, write_lines
from photo_server import photo_server

TINY = (
    "{features: {backbone: test_resnet, pretrained: false, image_size: 64}, split: {valid: 100, test: 100},"
    " model: {encoder_layers: 1, decoder_layers: 1, width: 16, feed_forward: 16}, training: {max_epochs: 1}}"
)


def spelt(number: int) -> str:
    """Captions that differ only in digits would count as one."""
    return str(number).translate(str.maketrans("0123456789", "abcdefghij"))


def photos(size: int, data: Path) -> Iterator[list[object]]:
    with photo_server(latency=0, side=64) as address:
        write_lines(Path("urls.tsv"), (f"She holds her ball {spelt(n)}.\t{address}/{n}.jpg" for n in range(size)))
        yield ["download", "urls.tsv", "-o", "web", "--allow-private-hosts"]
    yield ["split", "web/manifest.tsv", "-o", "split.tsv", "--settings", TINY]
    yield ["features", "split.tsv", "--photos", "web", "-o", "index.json", "--settings", TINY, "--threads", 1]
    yield ["backtranslate", "split.tsv", "--table", "--translator", "neutralise", "-o", "pairs.tsv"]
    yield ["prepare", "pairs.tsv", "-o", "text", "--languages", "en", "en", "--settings", "text: {bpe_merges: 40}"]
    yield ["train", "text", "--system", "concat", "--features", "index.json", "-o", "model", "--settings", TINY]


def text(size: int, data: Path) -> Iterator[list[object]]:
    """Multi30k's pairs over and over, each with a word of its own."""
    pairs = zip(*read_parallel([data / f"multi30k/data/task1/raw/train.{s}.gz" for s in ("en", "de")]), strict=True)
    rows = [
        Row(f"{en} {spelt(n)}", f"{n}.jpg", f"{de} {spelt(n)}") for n, (en, de) in enumerate(islice(cycle(pairs), size))
    ]
    write_rows(Path("kept.tsv"), rows)
    write_lines(Path("captions.en"), (row.caption for row in rows))
    yield ["split", "kept.tsv", "-o", "pairs.tsv"]
    yield ["backtranslate", "captions.en", "--translator", "neutralise", "-o", "neutral.en"]
    yield ["audit", "pairs.tsv", "-o", "audit.json"]
    yield ["prepare", "pairs.tsv", "-o", "text", "--languages", "de", "en"]


def filtering(size: int, data: Path) -> Iterator[list[object]]:
    """Conceptual Captions' validation rows over and over."""
    write_lines(Path("captions.tsv"), islice(cycle(read_lines(data / "cc3m/validation.tsv.gz")), size))
    yield ["filter", "captions.tsv", "-o", "kept.tsv"]


WORK = {"photos": (photos, 2000), "text": (text, 29_000), "filter": (filtering, 330_000)}

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=WORK)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--size", type=int, help="the smaller size")
    args = parser.parse_args()
    (commands, usual), data_dir = WORK[args.work], args.data.resolve()
    print(machine())
    for rows in (args.size or usual, 10 * (args.size or usual)):
        with TemporaryDirectory() as scratch, chdir(scratch):
            for command in commands(rows, data_dir):
                run = measure([*MMTCHECK, *command])
                print(f"{command[0]:<14} {rows:>11,} rows {run.seconds:>7.1f} s {run.peak_mb:>6,} MB", flush=True)
