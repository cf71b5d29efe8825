"""Do both engines learn alike? Validation loss after three epochs of Multi30k from scratch, for some seeds.

python benchmarks/learning.py results/multi30k/multi30k/data/text --fairseq-python PATH
"""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import MMTCHECK, machine, measure
from mmtcheck.storage.files import read_tsv

parser = ArgumentParser(description=__doc__)
parser.add_argument("text", type=Path, help="the output of `mmtcheck prepare`")
parser.add_argument("--fairseq-python", required=True)
parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
parser.add_argument("--engines", nargs="+", default=["mmtcheck", "fairseq"])
args = parser.parse_args()
print(machine())
for seed in args.seeds:
    for engine in args.engines:
        with TemporaryDirectory() as folder:
            settings = f"{{engine: {engine}, training: {{max_epochs: 3}}}}"
            options = ["--seed", seed, "--settings", settings, "--fairseq-python", args.fairseq_python, "--threads", 1]
            run = measure([*MMTCHECK, "train", args.text, "-o", folder, *options])
            losses = [f"{float(epoch['valid_loss']):.3f}" for epoch in read_tsv(Path(folder, "history.tsv"))]
        print(f"{engine}, seed {seed}: {', '.join(losses)} in {run.seconds:.0f} s", flush=True)
