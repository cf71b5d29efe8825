"""Random sequences of edits to a finished study. After each, it equals a fresh run, and did no needless work.

MMTCHECK_EDIT_SEEDS=10 tries more sequences.
"""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

from support.files import photo, write
from support.workflow import jobs_run, own_corpus, snakemake

FUSION = """
import parts.scale
from torch import nn

class Add(nn.Linear):
    reads = "pooled"

    def __init__(self, width, image_width):
        super().__init__(image_width, width)

    def forward(self, text, pooled):
        return text + parts.scale.SCALE * super().forward(pooled)[:, None]
"""
SETTINGS = {
    "corpus_definitions": {"c": {"captions": "captions.csv", "photos": "photos", "translator": "neutralise"}},
    "system_definitions": {"own": {"fusion": "own:Add"}},
    "systems": ["own"],
    "seeds": [1],
    "words": {"pronouns": "pronouns.csv"},
    "split": {"valid": 4, "test": 8},
    "features": {"backbone": "test_resnet", "pretrained": False, "image_size": 32},
    "model": {"encoder_layers": 1, "decoder_layers": 1, "width": 16, "feed_forward": 16},
    "training": {"max_epochs": 3, "warmup_updates": 1, "learning_rate": 0.02},
    "search": {"beam": 1, "max_length": 8},
    "wrong_images": {"draws": 1},
    "evaluation": {"resamples": 100},
}
TRAIN, DECODE, NOTHING = {"train", "decode"}, {"decode"}, set()


def replace(path, content):
    """As `rsync -a` does, and with an older date."""
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    os.utime(path, (10**9, 10**9))


def substitute(name, old, new):
    return lambda folder: replace(folder / name, (folder / name).read_text().replace(old, new))


def overwrite_photo(folder):
    path = folder / json.loads((folder / "s.yaml").read_text())["corpus_definitions"]["c"]["photos"] / "0.jpg"
    status = path.stat()
    path.write_bytes(photo("other", size=(8, 8)).ljust(status.st_size, b"\0"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def move_photos(folder):
    (folder / "photos").rename(folder / "pictures")
    write(folder / "pictures/README.txt", "Holiday.")
    substitute("s.yaml", '"photos": "photos"', '"photos": "pictures"')(folder)


def move_project(folder):
    """Without .snakemake/, and with new dates in the reverse of the order in which things were made."""
    shutil.rmtree(folder / ".snakemake", ignore_errors=True)
    shutil.copytree(folder.rename("old"), folder)
    for age, path in enumerate(sorted(folder.rglob("*"), key=os.path.getmtime)):
        os.utime(path, (10**9 - age,) * 2)


# Each with the costly stages that it gives a reason to run.
EDITS = {
    "training": (substitute("s.yaml", "0.02", "0.03"), TRAIN),
    "search": (substitute("s.yaml", '"max_length": 8', '"max_length": 5'), DECODE),
    "evaluation": (substitute("s.yaml", '"resamples": 100', '"resamples": 200'), NOTHING),
    "captions": (substitute("captions.csv", "kite", "drum"), TRAIN),
    "captions' header": (substitute("captions.csv", "image,caption", "Photo,Text"), NOTHING),
    "word list": (substitute("pronouns.csv", "their", "whose"), TRAIN),
    "imported file": (substitute("parts/scale.py", "1", "9"), TRAIN),
    "photo": (overwrite_photo, TRAIN),
    "moved photos": (move_photos, NOTHING),
    "moved project": (move_project, NOTHING),
    "deleted cache": (lambda folder: shutil.rmtree(folder / "results/cache"), NOTHING),
    "edited result": (substitute("results/s/c/evaluation.json", "bleu", "blue"), NOTHING),
}


def outcome(folder):
    """The table, and what a change too small to show in it would alter."""
    run = folder / "results/s/c/own/seed1"
    paths = [folder / "results/table2.tsv", run / "model/model.safetensors", *run.glob("translations/c/*")]
    return {path.name: path.read_bytes() for path in paths}


@pytest.mark.parametrize("seed", range(int(os.environ.get("MMTCHECK_EDIT_SEEDS", "1"))))
def test_results_follow_the_content_and_only_the_content(seed, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")  # A model this small trains faster than its kernels compile.
    folder, study = Path("project"), ["--config", "study=s.yaml"]
    own_corpus(folder, 30)
    write(folder / "own.py", FUSION)
    write(folder / "parts/scale.py", "SCALE = 1")
    write(folder / "pronouns.csv", "he,male,they", "she,female,they", "his,male,their", "her,female,their")
    write(folder / "s.yaml", json.dumps(SETTINGS))
    snakemake(folder, *study)

    # Three at a time. A costly edit would hide needless work, so the harmless ones mostly go together.
    rng, expected = random.Random(seed), outcome(folder)
    order = sorted(EDITS, key=lambda name: (EDITS[name][1] == TRAIN) + rng.gauss(0, 0.3))
    for names in rng.sample([order[at : at + 3] for at in range(0, len(order), 3)], len(order) // 3):
        for name in names:
            EDITS[name][0](folder)
        ran = jobs_run(folder, *study)
        assert TRAIN & ran.keys() == set().union(*(EDITS[name][1] for name in names)), names
        if TRAIN & ran.keys() or "evaluation" in names:
            fresh = shutil.copytree(folder, names[0], ignore=shutil.ignore_patterns("results", ".snakemake", "*.pyc"))
            snakemake(fresh, *study)
            expected = outcome(Path(fresh))
        assert outcome(folder) == expected, names
    assert "Nothing to be done" in snakemake(folder, *study)
