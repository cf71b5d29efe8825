"""The output folder after a kill, a full disk, and a second run at the same time."""

import errno
from pathlib import Path

import pytest

from mmtcheck import InputError
from mmtcheck.runner.folder import OWN_NAMES, held, replacing_results, require_own
from support.files import write
from support.seeing import coloured_test

COMMAND = ["check", "test.tsv", "--model", "models:sees", "-o", "out"]


def write_results(text):
    with replacing_results(Path("out")) as new:
        for name in ["translations/mmtcheck.json", "test/source.txt", *OWN_NAMES[2:]]:
            write(new / name, text)


@pytest.mark.parametrize("renames", range(2 * len(OWN_NAMES)))
def test_a_kill_between_any_two_renames_leaves_one_run_s_files_and_a_folder_that_is_ours(renames, monkeypatch):
    write_results("first")
    rename, left = Path.rename, iter(range(renames))

    def until_killed(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        rename(path, target)

    with monkeypatch.context() as killed, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        killed.setattr(Path, "rename", until_killed)
        killed.setattr("mmtcheck.runner.folder._remove", lambda *_: None)
        write_results("second")
    assert (
        len(
            {path.read_text() for path in Path("out").glob("[!.]*/**/*.*") if path.is_file()}
            | {path.read_text() for path in Path("out").glob("[!.]*.*")}
        )
        <= 1
    )
    require_own(Path("out"), [])
    write_results("third")
    assert {path.read_text() for path in Path("out").rglob("*") if path.is_file()} == {"third\n"}


def test_after_a_full_disk_the_same_command_finishes(mmtcheck, monkeypatch):
    references = coloured_test(4)
    room = iter(range(3))

    def until_full(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr("os.fsync", until_full)
        assert "No space left" in mmtcheck(*COMMAND, status=1).err
    mmtcheck(*COMMAND)
    assert Path("out/translations/right.txt").read_text().splitlines() == references


def test_a_second_run_in_one_folder_is_refused_before_any_call(mmtcheck):
    coloured_test(4)
    with held(Path("out")):
        assert "Another check is writing" in mmtcheck(*COMMAND, status=2).err
    assert not Path("calls").exists()


def test_a_user_s_own_files_are_not_replaced():
    write("mine/table.tsv", "kept")
    with pytest.raises(InputError, match="not ours"):
        require_own(Path("mine"), [])
    write_results("first")
    with pytest.raises(InputError, match="which they are made from"):
        require_own(Path("out"), [Path("out/test/source.txt")])
