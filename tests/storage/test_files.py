"""What is written, and what counts as the user's."""

import os
from pathlib import Path

import pytest

from mmtcheck.errors import InputError
from mmtcheck.storage.files import users_files, write_lines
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


def test_a_link_to_a_folder_is_followed_and_a_loop_of_them_is_refused():
    write("elsewhere/1.jpg")
    Path("photos").mkdir()
    Path("photos/more").symlink_to("../elsewhere")
    assert list(users_files(Path("photos"))) == [Path("photos/more/1.jpg")]
    Path("elsewhere/back").symlink_to("../photos")
    with pytest.raises(InputError, match="photos/more/back leads back"):
        list(users_files(Path("photos")))
