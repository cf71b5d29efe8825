"""Three steps beside the tool that people would otherwise use, in one run.

python benchmarks/peers.py download --img2dataset PATH   # its command, in an environment of its own
python benchmarks/peers.py bootstrap --data data
python benchmarks/peers.py features --data data
"""

import io
import sys
import tarfile
import time
from argparse import ArgumentParser, Namespace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import MMTCHECK, machine, measure
from mmtcheck.settings.sections import PUBLISHED_FEATURES
from mmtcheck.storage.files import read_tsv, write_lines
from outputs import write_outputs
from photo_server import photo_server

ENCODER = PUBLISHED_FEATURES.model_copy(update={"backbone": "resnet50.a1_in1k"})


def report(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{what}: mmtcheck {ours:.1f} s, {peer} {theirs:.1f} s, ratio {theirs / ours:.2f}", flush=True)


def download(args: Namespace, folder: Path) -> None:
    """Both with 64 threads and no resizing. img2dataset has no limit for a host, so ours is lifted."""
    with photo_server(latency=0.1) as address:
        write_lines(folder / "urls.tsv", ["caption\turl", *(f"a photo\t{address}/{n}.jpg" for n in range(4000))])
        options = ["-o", folder / "ours", "--allow-private-hosts", "--threads", 64, "--per-host", 64]
        ours = measure([*MMTCHECK, "download", folder / "urls.tsv", *options])
        flags = {"input_format": "tsv", "output_folder": folder / "theirs", "thread_count": 64, "resize_mode": "no"}
        command = [args.img2dataset, folder / "urls.tsv", "--skip_reencode=True"]
        theirs = measure(["env", "NO_ALBUMENTATIONS_UPDATE=1", *command, *(f"--{k}={v}" for k, v in flags.items())])
    found = sum(row["status"] == "ok" for row in read_tsv(folder / "ours/manifest.tsv"))
    if not found == len(list(folder.glob("theirs/*/*.jpg"))) == 4000:
        sys.exit("One of the tools lost photos.")
    report("4,000 synthetic photos at 100 ms", ours.seconds, "img2dataset", theirs.seconds)


def bootstrap(args: Namespace, folder: Path) -> None:
    references, *outputs = write_outputs(folder, args.data, lines=1000, draws=25)
    sacrebleu = [sys.executable, "-m", "sacrebleu", references, "-m", "bleu", "chrf", "--paired-bs", "-f", "text"]
    for files in (outputs, outputs[:6]):
        ours = measure([*MMTCHECK, "score", "--ref", references, "--hyp", files[0], "--incongruent", *files[1:]])
        theirs = measure([*sacrebleu, "-i", *files])
        report(f"{len(files)} outputs, 1,000 resamples", ours.seconds, "sacrebleu", theirs.seconds)


def features(args: Namespace, folder: Path) -> None:
    """From JPEG bytes to features, on one thread. The plain loop goes first, since ours retunes the heap."""
    import timm
    import torch
    from PIL import Image

    from mmtcheck.runtime.hardware import set_up
    from mmtcheck.vision.backbone import Backbone
    from mmtcheck.vision.store import FeatureStore

    with tarfile.open(args.data / "flickr8k/images.tar") as tar:
        photos = [(member.name, tar.extractfile(member).read()) for member in islice(tar, 128)]
    torch.set_num_threads(1)
    network = timm.create_model(ENCODER.backbone, pretrained=True, features_only=True).eval()
    transform = timm.data.create_transform(224, crop_pct=224 / 256)
    start = time.perf_counter()
    with torch.no_grad():
        for at in range(0, len(photos), 32):
            network(torch.stack([transform(Image.open(io.BytesIO(content))) for _, content in photos[at : at + 32]]))
    theirs, backbone = time.perf_counter() - start, Backbone(ENCODER, set_up("cpu", 1))
    start = time.perf_counter()
    FeatureStore(folder).encode(photos, lambda: backbone)
    report("128 photos through ResNet-50", time.perf_counter() - start, "a plain timm loop", theirs)


if __name__ == "__main__":
    steps = {step.__name__: step for step in (download, bootstrap, features)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=steps)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--img2dataset", default="img2dataset")
    arguments = parser.parse_args()
    print(machine())
    with TemporaryDirectory() as scratch:
        steps[arguments.step](arguments, Path(scratch))
