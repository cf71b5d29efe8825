"""A verdict that fails a build."""

import json
from pathlib import Path

import pytest

import mmtcheck as package
from support.scoring import captions, files_for, flipped
from support.seeing import coloured_test
from support.workflow import examples_in

SETTINGS = ["--settings", "{wrong_images: {draws: 1}, evaluation: {permutations: 1000}}", "--probes"]
REFERENCES = captions(120)
HALF_FLIPPED = [*map(flipped, REFERENCES[:60]), *REFERENCES[60:]]


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--require", "uses image"], 0),
        (["--require", "Uses-Image", "--min-drop", 50], 0),
        (["--require", "uses_image", "--min-drop", 50.1], 3),
        (["--require", "ignores"], 3),
        (["--min-drop", 0], 0),
        (["--require", "sees"], 2),
        (["--min-drop", "nan"], 2),
    ],
)
def test_score_exits_with_3_if_the_result_falls_short(flags, status, mmtcheck):
    files = files_for(REFERENCES, REFERENCES, HALF_FLIPPED)
    found = mmtcheck("score", *files, "--baseline", "wrong0", *flags, "--json", status=status)
    assert status == 2 or json.loads(found.out)["gender_accuracy_drop"] == 50


def test_without_wrong_photos_nothing_passes(mmtcheck):
    files = files_for(REFERENCES, REFERENCES)
    assert "is 'no verdict'" in mmtcheck("score", *files, "--require", "uses", status=3).err
    assert "has no drop" in mmtcheck("score", *files, "--min-drop", -100, status=3).err


def test_a_check_writes_everything_and_names_each_cell_that_falls_short(mmtcheck):
    coloured_test(40)
    models = ["--model", "models:sees", "--model", "models:blind"]
    said = mmtcheck("check", "test.tsv", *models, "--min-drop", 10, "-o", "out", *SETTINGS, status=3).err
    assert said.endswith("falls short: models:blind on test has a drop of 0 in ranking accuracy, but 10 is required.\n")
    assert Path("out/report.html").exists()
    mmtcheck("check", "test.tsv", *models[:2], "--require", "uses", "--quick", *SETTINGS)


def test_a_wrong_requirement_is_refused_before_any_call(mmtcheck):
    coloured_test(40)
    for flags in (["--require", "uses photo"], ["--quick", "--min-drop", 10]):
        mmtcheck("check", "test.tsv", "--model", "models:sees", *flags, status=2)
    assert not Path("calls").exists()


def test_a_model_that_only_describes_the_photo_has_no_drop_that_counts():
    references = coloured_test(60)
    with pytest.raises(package.RequirementError, match="does not translate") as raised:
        package.check("test.tsv", lambda source, photo: references[photo.getpixel((0, 0))[1]], probes=[], min_drop=10)
    assert raised.value.result["gender_accuracy_drop"] > 30


def test_the_manual_s_training_loop_stops_once_the_model_in_memory_looks():
    """It learns for real: one weight on the photo's redness, by gradient descent."""
    import torch

    references = coloured_test(60, Path("my_valid"))
    model = torch.nn.Linear(1, 1)
    model.load_state_dict({"weight": torch.zeros(1, 1), "bias": torch.tensor([-3.0])})
    optimiser, redness = torch.optim.SGD(model.parameters(), 1.0), torch.tensor([[0.0], [1.0]])

    def train_one_epoch(model):
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(model(redness), redness).backward()
        optimiser.step()

    def generate(source, photo):
        is_female = model(torch.tensor([photo.getpixel((0, 0))[0] / 255])) > 0
        return source.replace("They", "She" if is_female else "He").replace("their", "her" if is_female else "his")

    model.generate = generate
    names = {"model": model, "train_one_epoch": train_one_epoch}
    exec(examples_in("python.md", "python")[-1], names)
    assert (names["found"]["verdict"], names["found"]["sentences"]) == ("uses image", len(references))
    drops = [found["gender_accuracy_drop"] for found in names["comparison"]["systems"].values()]
    assert drops[:-1] == [0] * names["epoch"]
    assert drops[-1] > 40
    assert Path("comparison/curve.svg").exists()
