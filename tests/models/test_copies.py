"""Photos with equal content are one photo, whatever their names."""

import base64
import shutil
from pathlib import Path

import pytest

from mmtcheck.models.inference import Inference
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.conditions import RIGHT, WRONG, under_conditions
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.saved import save_test
from support.asking import check_of, run_of
from support.chat_server import sees
from support.files import archive, photo, write

NAMES = [f"{number}.png" for number in range(12)]
FIRSTS = NAMES[:4] * 3
COPIES = dict(zip(NAMES[4:], FIRSTS[4:], strict=True))


@pytest.fixture(autouse=True)
def _four_photos_under_twelve_names(_in_own_folder):
    Path("images").mkdir()
    for number, name in enumerate(NAMES):
        Path("images", name).write_bytes(photo(number % 4, "PNG"))
    rows = [f"They wait at gate {name}\tHe waits at gate {name}\t{name}" for name in NAMES]
    write("test.tsv", "source\treference\timage", *rows)


def read(path="test.tsv", **given):
    return read_test(Path(path), load_settings(), **given)


def as_a_study_writes_it():
    return under_conditions(read(finds_copies=False), [RIGHT, WRONG], load_settings())


@pytest.mark.parametrize("needs_photos", [True, False])
def test_copies_get_the_first_one_s_name(needs_photos):
    assert read(needs_photos=needs_photos).photos == FIRSTS


def test_a_copy_is_never_drawn_as_the_wrong_photo():
    draws = check_of(sees, draws=9).columns[0].test.draws
    for name in filter(WRONG.covers, draws):
        assert all(shown.photo in set(FIRSTS) - {own} for shown, own in zip(draws[name], FIRSTS, strict=True))


def test_copies_are_found_in_an_archive_that_lacks_a_photo():
    archive("some.tar", {name: Path("images", name).read_bytes() for name in NAMES[:-1]})
    assert read(photos=[Path("some.tar")], needs_photos=False).photos == [*FIRSTS[:-1], NAMES[-1]]


def test_a_set_is_read_without_its_photos_and_with_a_broken_archive_of_them():
    shutil.rmtree("images")
    assert read(needs_photos=False).photos == NAMES
    assert read(photos=[write("broken.zip", "no archive")], needs_photos=False).photos == NAMES


def test_copies_inside_a_table_are_one():
    cells = [base64.b64encode(photo(number % 2)).decode() for number in range(4)]
    write("inside.tsv", "source\treference\timage", *(f"O geldi {n}\tHe came {n}\t{c}" for n, c in enumerate(cells)))
    assert len(set(read("inside.tsv", needs_photos=False).photos)) == 2


def test_a_saved_set_keeps_the_pictures_of_its_own_draws():
    saved = as_a_study_writes_it()
    save_test(saved, Path("saved"))
    found = read("saved", photos=[Path("images")])
    for name, draw in saved.draws.items():
        assert [shown.photo for shown in found.draws[name]] == [COPIES.get(s.photo, s.photo) for s in draw]
    shutil.copytree("images", "saved/images")
    assert len(run_of(sees, test="saved").translations["wrong1"]) == len(NAMES)


def test_a_run_names_the_copies_of_a_set_that_was_written_without_photos():
    check = check_of(sees)
    system = check.rows[0][0].system
    run = Inference(system, system.load(check.context), as_a_study_writes_it(), Path("cache")).run()
    assert run.metadata.same_photos == COPIES


def test_a_model_trained_here_names_them_by_its_features(smoke):
    check = check_of(str(smoke / "results/smoke/synthetic/concat/seed1/model"))
    system = check.rows[0][0].system
    run = Inference(system, system.load(check.context), as_a_study_writes_it(), Path("cache")).run()
    assert run.metadata.same_photos == COPIES
