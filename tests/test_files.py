"""What is written, what counts as the user's, and settings as people type them."""

import os
from pathlib import Path

import pytest

from mmtcheck.alignment.bitext import split_words
from mmtcheck.errors import InputError
from mmtcheck.extensions import load_class
from mmtcheck.files import users_files, write_lines
from mmtcheck.gender import Entry, Gender, load_nouns, words_of
from mmtcheck.photos import read_photos
from mmtcheck.studies import load_settings
from mmtcheck.yaml_text import parse_yaml
from support.files import write


def test_a_pipe_is_written_to_and_a_link_stays_a_link():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_lines(Path("pipe"), ["new"])
    assert os.read(reader, 10) == b"new\n"
    os.close(reader)
    Path("link").symlink_to(write("elsewhere/file", "old"))
    write_lines(Path("link"), ["new"])
    assert Path("elsewhere/file").read_text() == "new\n"


def test_results_and_hidden_files_are_not_among_the_photos():
    for name in ("Images/1.jpg", "Images/._1.jpg", "results/table2.tsv", ".snakemake/log", "Images/results/2.jpg"):
        write(name)
    assert sorted(map(str, users_files(Path()))) == ["Images/1.jpg", "Images/results/2.jpg"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("split: {valid: 1}\nseeds: 1\nsplit: {test: 1}", "^a.yaml, line 3: 'split' is set twice"),
        ("a: &a [*a, *a]", "^a.yaml holds over 10,000 values"),
        ("a: " + "[" * 25 + "]" * 25, "over 20 deep"),
        ("a:\n\tb: 1", "line 2: not valid YAML"),
        ("a:\xa01\nb: 2", "no-break space"),
        ("- a", "should hold settings"),
    ],
)
def test_yaml_that_would_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_yaml(text, "a.yaml")


@pytest.mark.parametrize(
    "lines",
    [
        ["fiancée,female,partner"],
        ["# mine", "", "FIANCE\u0301E\tF\tPartner"],
        ["sep=;", "My nouns, 2 May", '"Neutral form";"Word";"Gender"', "partner;fiancée;female;"],
        ["word,gender,replacement", "fiancée,female,partner"],
    ],
)
def test_every_form_of_a_word_list_gives_the_same_words(lines):
    assert load_nouns(write("nouns.csv", *lines)) == {
        "fiancée": Entry(Gender.FEMALE, "partner"),
        "fiancées": Entry(Gender.FEMALE, "partners"),
    }


def test_an_accent_may_be_stored_apart_from_its_letter():
    write("photos/cafe\u0301.jpg", "a photo")
    assert list(read_photos([Path("photos")], ["café.jpg"])) == [("café.jpg", b"a photo\n")]
    assert words_of("Fiance\u0301e") == split_words("fiance\u0301e", "text", 1) == ["fiancée"]


@pytest.mark.parametrize(
    ("text", "message"), [("keep: all", "under `corpus_definitions`"), ("search: {beam:1}", "space after the colon")]
)
def test_a_misplaced_setting_gets_a_hint(text, message):
    with pytest.raises(InputError, match=message):
        load_settings(parse_yaml(text, "a.yaml"))


def test_yaml_may_share_values_by_alias():
    assert parse_yaml("a: &a {x: 1, y: 1}\nb: {<<: *a, y: 2}", "a.yaml")["b"] == {"x": 1, "y": 2}


def test_a_fault_in_a_users_module_is_shown_with_its_line(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    write("broken_fusion.py", "", "import no_such_library")
    with pytest.raises(InputError, match=r"broken_fusion.py, line 2: ModuleNotFoundError"):
        load_class("broken_fusion:Mine")
