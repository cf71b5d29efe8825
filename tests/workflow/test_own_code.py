"""A user's code and inputs that are edited between runs, and in the middle of one."""

import json
import subprocess
from pathlib import Path

import pytest

from support.files import photo, write
from support.processes import wait_until
from support.workflow import RUN, jobs_run, own_corpus, planned, snakemake

FUSION = """
import sys, time
from pathlib import Path
from torch import nn

sys.path.append(str(Path(__file__).parent / "src"))

class Add(nn.Linear):
    reads = "pooled"

    def __init__(self, width, image_width):
        super().__init__(image_width, width)
        Path("building").touch()
        while Path("wait").exists():
            time.sleep(0.01)

    def forward(self, text, pooled):
        import scale
        return text + scale.SCALE * super().forward(pooled)[:, None]
"""
SETTINGS = {
    "corpus_definitions": {"c": {"captions": "captions.csv", "photos": ".", "translator": "neutralise"}},
    "system_definitions": {"own": {"fusion": "own:Add"}},
    "systems": ["own"],
    "seeds": [1],
    "split": {"valid": 4, "test": 8},
    "features": {"backbone": "test_resnet", "pretrained": False, "image_size": 32},
    "model": {"encoder_layers": 1, "decoder_layers": 1, "width": 16, "feed_forward": 16},
    "training": {"max_epochs": 2, "warmup_updates": 1, "learning_rate": 0.02},
    "search": {"beam": 1, "max_length": 4},
    "wrong_images": {"draws": 1},
}
MODEL = Path("results/s/c/own/seed1/model/model.safetensors")
STUDY = ["--config", "study=s.yaml"]


@pytest.fixture(autouse=True)
def _study(_in_own_folder, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")  # A model this small trains faster than its kernels compile.
    own_corpus(Path(), 30)
    write("own.py", FUSION)
    write("src/scale.py", "SCALE = 1")
    write("s.yaml", json.dumps(SETTINGS))


def test_a_helper_that_the_code_finds_by_itself_trains_the_system_again():
    snakemake(".", MODEL, *STUDY)
    first = MODEL.read_bytes()
    Path("src/scale.py").touch()
    write("src/unused.py", "")
    assert "train" not in jobs_run(".", MODEL, *STUDY)
    write("src/scale.py", "SCALE = 10")
    assert "train" in jobs_run(".", MODEL, *STUDY)
    assert MODEL.read_bytes() != first

    receipt = MODEL.with_name(f".{MODEL.name}.receipt.json")
    as_first_version = {key: value for key, value in json.loads(receipt.read_text()).items() if key != "code"}
    write(receipt, json.dumps(as_first_version | {"format": 1}))
    assert "train" in planned(".", MODEL, *STUDY)


@pytest.mark.parametrize(
    ("name", "edit"),
    [("own.py", lambda code: code.replace(b"text + ", b"text - ")), ("src/scale.py", lambda code: b"SCALE = 10")],
)
def test_code_that_is_edited_while_it_trains_gives_no_table_until_the_next_run(name, edit):
    Path("wait").touch()
    with Path("said").open("w") as said, subprocess.Popen([*RUN, *STUDY], stderr=said) as run:
        wait_until(Path("building").exists)
        Path(name).write_bytes(edit(Path(name).read_bytes()))
        Path("wait").unlink()
    assert run.returncode == 1
    assert f"{name} changed during the run" in Path("said").read_text()
    assert not Path("results/table2.tsv").exists()
    assert {"train", "decode"} <= jobs_run(".", *STUDY).keys()


def test_a_photo_that_is_replaced_and_put_back_stops_a_later_job_that_shows_it():
    Path("wait").touch()
    with Path("said").open("w") as said, subprocess.Popen([*RUN, *STUDY], stderr=said) as run:
        wait_until(Path("building").exists)
        for seed in ("other", 3):
            Path("photos/3.jpg").write_bytes(photo(seed))
        Path("wait").unlink()
    assert run.returncode == 1
    assert "changed during the run" in Path("said").read_text()
