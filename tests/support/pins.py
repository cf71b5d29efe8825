"""Each rule's output on a small study is pinned to the rule's version, so that no change to our code goes unseen.

A pin has three parts. `words` and `numbers` hold on any machine, the latter within a tolerance. `bytes` holds only on
the machine that made the pin, for training's floats differ between CPUs.
"""

import hashlib
import io
import json
import os
import re
import shutil
import tarfile
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

from mmtcheck.storage.files import fingerprint
from mmtcheck.workflow.receipts import Receipt
from support.files import ROOT, table

PINS = ROOT / "tests/workflow/pins"
IS_PINNING = bool(os.environ.get("MMTCHECK_PIN"))
FLOAT = re.compile(r"-?\d+(?:\.\d+)?e[-+]?\d+\b|-?\d+\.\d+")
# What differs from run to run, or with a library's release.
INCIDENTAL = re.compile(
    r"127\.0\.0\.1:\d+|<svg.*?</svg>|base64,[^\"]*|<summary>(?:Command|Settings|Versions)<.*?</details>"
    r"|version:[\d.]+|\b[0-9a-f]{64}\b",
    re.DOTALL,
)
INCIDENTAL_KEYS = {"libraries", "provenance", "fingerprints"}
# Rules that run the same command, and so share its fate.
VARIANTS = {"train": ["train_on_sample"], "decode": ["decode_sample"], "dictionary": ["unseen_dictionary"]}
DICTIONARY = "dictionary.safetensors"
LOOSE, TIGHT = 0.05, 1e-4


def machine():
    cpu = re.findall(r"^(?:model name|flags|Features)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[:2]
    libraries = [version(name) for name in ("torch", "timm", "numpy", "numba", "scipy", "pillow", "sacrebleu")]
    return fingerprint([cpu, libraries, bool(shutil.which(os.environ.get("CC", "cc")))])


def files_of(folder, rule):
    """The rule's version, and the files that its jobs made."""
    receipts = [Receipt.load(path) for path in Path(folder, "results").rglob("*.receipt.json")]
    [rule_version] = {receipt.version for receipt in receipts if receipt.rule == rule}
    outputs = {Path(folder, path) for receipt in receipts if receipt.rule == rule for path in receipt.outputs}
    files = [file for path in outputs for file in (path.rglob("[!.]*.*") if path.is_dir() else [path])]
    return rule_version, sorted(file for file in files if file.suffix not in (".svg", ".pdf"))


def _text(path):
    """Without a JSON file's record of the command and the libraries that made it."""
    text = path.read_text(errors="replace")
    if path.suffix != ".json" or not any(f'"{key}"' in text for key in INCIDENTAL_KEYS):
        return text
    kept = json.loads(text, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if k not in INCIDENTAL_KEYS})
    return json.dumps(kept, indent=1, ensure_ascii=False) + "\n"


def whole(path):
    """All of a file that no floating-point hardware has shaped."""
    if path.suffix == ".tar":
        with tarfile.open(path) as tar:
            pictures = [Image.open(io.BytesIO(tar.extractfile(member).read())) for member in tar]
            return tar.getnames(), [255 - np.mean(picture) for picture in pictures]
    text = INCIDENTAL.sub("", _text(path)) if path.suffix not in (".bmp", ".png") else ""
    if path.suffix == ".html":  # Its numbers are those of the tables.
        return re.sub(r"[\d.+]+\w*", "", text), []
    return FLOAT.sub("", text), [abs(float(number)) for number in FLOAT.findall(text)]


def outline(path):
    """What is the same on every CPU, of a file that comes from a network's floats."""
    if path.name == "history.tsv":
        first = table(path)[0]
        return list(first), [float(first["valid_loss"])]
    if path.name == DICTIONARY:
        arrays = load_file(path)
        return sorted(arrays), [np.square(array).sum() for array in arrays.values() if array.dtype.kind == "f"]
    if path.suffix == ".safetensors":
        content = path.read_bytes()
        return sorted(json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])), []
    if path.parent.name == "features":
        arrays = [np.load(file).astype(float) for file in sorted(path.parent.glob("*/*.npy"))]
        return sorted({array.shape[1:] for array in arrays}), [np.abs(array).sum() for array in arrays]
    if path.suffix == ".json":
        return sorted(json.loads(_text(path))), []
    return path.read_text().partition("\n")[0] if path.suffix == ".tsv" else "", []


def exact_bytes(path):
    if path.name == "history.tsv" or path.suffix == ".html":  # They hold times.
        return b""
    if path.name == DICTIONARY:  # Its last digits differ between set-ups of one machine.
        return b""
    if path.parent.name == "features":
        return b"".join(file.read_bytes() for file in sorted(path.parent.glob("*/*.npy")))
    return re.sub(rb"127\.0\.0\.1:\d+", b"", _text(path).encode() if path.suffix == ".json" else path.read_bytes())


def check_pins(folder, in_whole=(), in_outline=()):
    """With MMTCHECK_PIN=1, raises the version of each rule whose output has changed, and pins it anew."""
    changed = []
    for rule in [*in_whole, *in_outline]:
        rule_version, files = files_of(folder, rule)
        words, numbers = zip(*map(whole if rule in in_whole else outline, files), strict=True)
        pin = {
            "version": rule_version,
            "words": fingerprint([[file.name for file in files], words]),
            "numbers": round(float(sum(map(sum, numbers))), 4),
        }
        if rule in in_outline:
            pin |= {"machine": machine(), "bytes": hashlib.sha256(b"".join(map(exact_bytes, files))).hexdigest()[:16]}
        place = PINS / f"{rule}.json"
        old = json.loads(place.read_text()) if place.exists() else defaultdict(int)
        differs = _differs(old, pin, TIGHT if rule in in_whole else LOOSE)
        if not differs and old["version"] == rule_version:
            continue
        changed.append(rule)
        if IS_PINNING:
            if old["version"] == rule_version:
                pin["version"] += 1
                _raise_version(rule)
            place.write_text(json.dumps(pin) + "\n")
    if changed and not IS_PINNING:
        pytest.fail(f"The output or the version of {', '.join(changed)} has changed. If that is meant: make pins")


def _differs(old, new, tolerance):
    if old["words"] != new["words"] or old["numbers"] != pytest.approx(new["numbers"], rel=tolerance):
        return True
    return "bytes" in new and old["machine"] == new["machine"] and old["bytes"] != new["bytes"]


def _raise_version(rule):
    names = "|".join([rule, *VARIANTS.get(rule, [])])
    for path in ROOT.glob("rules/*.smk"):
        raised = re.sub(rf'(watch\("(?:{names})", version=)(\d+)', lambda m: f"{m[1]}{int(m[2]) + 1}", path.read_text())
        path.write_text(raised)
    print(f"\nRaised the version of {rule}, so studies will do it again.")
