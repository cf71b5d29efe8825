"""An output folder beside a user's own files, after an earlier release, a kill, a full disk, and a second run."""

import errno
import shutil
from pathlib import Path

import pytest

from mmtcheck.storage.folders import PRIVATE, output_folder
from support.files import ROOT, write
from support.seeing import coloured_test

CHECK = ["check", "test.tsv", "--model", "models:sees", "-o", "out"]
COMPARE = ["compare", "--ref", "ref.txt", "a=ref.txt", "-o", "out"]
DOWNLOAD = ["download", "urls.tsv", "-o", "out"]
NAMES = ["runs", "table.tsv"]
FILES = ["runs/a/right.txt", "runs/a/wrong1.txt", "table.tsv"]


@pytest.fixture(autouse=True)
def _inputs(_in_own_folder):
    write("ref.txt", *coloured_test(4))
    write("urls.tsv", "He naps.\thttp://127.0.0.1:9/1.jpg")  # The guard refuses it, and opens no connection.


def contents(folder="out"):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and PRIVATE not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def write_run(text, files=FILES, reserved=True):
    with output_folder(Path("out"), NAMES, lambda folder: [], reserved=reserved) as new:
        for name in files:
            write(new / name, text)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *((CHECK, name) for name in ["report.html", "result.json", "table2.tex", "awareness.pdf", "test/source.txt"]),
        (CHECK, "translations/right.txt"),
        (COMPARE, "scores.tsv"),
        (COMPARE, "table2.md"),
        (DOWNLOAD, "manifest.tsv"),
    ],
)
def test_a_user_s_file_under_one_of_our_names_is_refused_before_any_work(mmtcheck, command, name):
    write(f"out/{name}", "mine")
    assert f"out/{Path(name).parts[0]}" in mmtcheck(*command, status=2).err
    assert [path.name for path in Path("out").iterdir()] == [Path(name).parts[0]]
    assert contents() == {name: b"mine\n"}
    assert not Path("calls").exists()


def test_a_user_s_other_files_outlive_any_number_of_runs(mmtcheck):
    theirs = [".old/a.txt", ".new/b.txt", ".lock", "notes.md"]
    for name in theirs:
        write(f"out/{name}", "mine")
    mmtcheck(*CHECK)
    for name in ["translations/by_hand.txt", "test/notes/c.txt"]:
        theirs.append(name)
        write(f"out/{name}", "mine")
    mmtcheck(*CHECK, "--probes")
    assert {contents()[name] for name in theirs} == {b"mine\n"}
    assert "translations/blank.txt" not in contents()


def test_a_result_that_the_user_has_edited_is_theirs(mmtcheck):
    mmtcheck(*CHECK)
    table = Path("out/table2.tex")
    table.write_text(table.read_text() + "% for the camera-ready\n")
    before = contents()
    assert "out/table2.tex" in mmtcheck(*CHECK, status=2).err
    assert contents() == before
    table.unlink()
    mmtcheck(*CHECK)


def test_a_comparison_may_share_the_folder_of_the_check_that_it_reads(mmtcheck):
    mmtcheck(*CHECK)
    mmtcheck("compare", "--test", "out/test", "a=out/translations", "b=out/translations", "-o", "out")
    assert {"awareness.pdf", "translations/right.txt"} <= contents().keys()
    mmtcheck(*CHECK)
    assert "awareness.pdf" not in contents()


def test_results_are_not_replaced_by_those_made_from_them(mmtcheck):
    mmtcheck(*CHECK)
    command = ["check", "out/test", "--photos", "images", "--model", "models:sees", "--limit", 2, "-o", "out"]
    assert "which they are made from" in mmtcheck(*command, status=2).err


@pytest.mark.parametrize("command", [["filter", "test.tsv", "-o"], ["audit", "ref.txt", "test.tsv", "-o"]])
def test_an_output_file_is_never_one_of_the_inputs(mmtcheck, command):
    Path("link.tsv").symlink_to("test.tsv")
    before = Path("test.tsv").read_bytes()
    assert "which it is made from" in mmtcheck(*command, "link.tsv", status=2).err
    assert Path("test.tsv").read_bytes() == before


@pytest.mark.parametrize("command", [CHECK, COMPARE, DOWNLOAD])
def test_results_without_a_record_are_known_by_their_content(mmtcheck, command):
    mmtcheck(*command)
    shutil.rmtree(Path("out", PRIVATE))
    mmtcheck(*command)
    assert Path("out", PRIVATE).exists()


def test_a_result_that_was_copied_elsewhere_is_the_user_s(mmtcheck):
    mmtcheck(*CHECK[:-1], "first")
    Path("out").mkdir()
    shutil.copy("first/table2.tex", "out")
    assert "out/table2.tex" in mmtcheck(*CHECK, status=2).err


def test_without_a_record_no_edit_and_no_subfolder_is_lost(mmtcheck):
    mmtcheck(*CHECK)
    shutil.rmtree(Path("out", PRIVATE))
    edited = write("out/table2.tex", Path("out/table2.tex").read_text(), "% mine").read_text()
    write("out/translations/beam5/right.txt", "mine")
    mmtcheck(*CHECK)
    assert contents()["translations/beam5/right.txt"] == b"mine\n"
    assert Path("out", PRIVATE, "earlier/table2.tex").read_text() == edited


def test_an_earlier_release_s_results_are_replaced_and_what_the_user_added_is_not(mmtcheck):
    shutil.copytree(ROOT / "tests/stored/2/check", "out")
    write("out/translations/notes.txt", "mine")
    write("out/table2.tex", r"\begin{table}")
    assert "out/table2.tex" in mmtcheck(*CHECK, status=2).err
    Path("out/table2.tex").unlink()
    mmtcheck(*CHECK, "--probes")
    assert "translations/other_gender.txt" not in contents()
    assert contents()["translations/notes.txt"] == b"mine\n"


def test_a_step_that_is_run_by_hand_replaces_only_what_it_wrote(mmtcheck):
    write("out/source.txt", "mine")
    assert "out/source.txt" in mmtcheck("test-set", "--whole", "test.tsv", "-o", "out", status=2).err
    assert contents()["source.txt"] == b"mine\n"
    Path("out/source.txt").unlink()
    lists = set()
    for seed in (1, 2, 1):
        mmtcheck("test-set", "--whole", "test.tsv", "--settings", f"wrong_images: {{seed: {seed}}}", "-o", "out")
        lists.add(contents()["images.wrong2.txt"])
    assert len(lists) == 2


@pytest.mark.parametrize(
    "command", [["make-test", "captions.tsv", "--photos", "images"], ["wrong-images", "photos.txt"]]
)
def test_a_made_test_set_or_a_list_of_photos_without_a_record_is_ours_too(mmtcheck, command):
    write("photos.txt", *(f"{number}.png" for number in range(4)))
    write("captions.tsv", *(f"{n}.png\tA {noun} naps." for n, noun in enumerate(["man", "woman", "boy", "girl"])))
    mmtcheck(*command, "-o", "out")
    before = contents()
    shutil.rmtree(Path("out", PRIVATE))
    mmtcheck(*command, "-o", "out", *(["--limit", 2] if "make-test" in command else ["--draws", 2]))
    assert contents().keys() < before.keys()


def test_a_user_s_file_that_equals_ours_stays_theirs():
    write("out/table.tsv", "same")
    write_run("same", reserved=False)
    write_run("other", FILES[:1], reserved=False)
    assert contents() == {"table.tsv": b"same\n", FILES[0]: b"other\n"}


@pytest.mark.parametrize("steps", range(2 * len(FILES)))
def test_a_kill_between_any_two_steps_leaves_one_run_s_files_and_all_of_them_ours(steps, monkeypatch):
    write_run("first")
    left = iter(range(steps))

    def until_killed(step):
        def take(*arguments):
            if next(left, None) is None:
                raise KeyboardInterrupt
            step(*arguments)

        return take

    with monkeypatch.context() as killed, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        killed.setattr(Path, "unlink", until_killed(Path.unlink))
        killed.setattr(shutil, "move", until_killed(shutil.move))
        killed.setattr(shutil, "rmtree", lambda *_, **__: None)
        write_run("second")
    assert len(set(contents().values())) <= 1
    write_run("third")
    assert contents() == dict.fromkeys(FILES, b"third\n")


def test_after_a_full_disk_the_same_command_finishes(mmtcheck, monkeypatch):
    room = iter(range(3))

    def until_full(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr("os.fsync", until_full)
        assert "No space left" in mmtcheck(*CHECK, status=1).err
    mmtcheck(*CHECK)
    assert Path("out/translations/right.txt").read_text() == Path("ref.txt").read_text()


def test_a_second_run_in_one_folder_is_refused_before_any_call(mmtcheck):
    with output_folder(Path("out"), NAMES, lambda folder: []):
        assert "Another command is writing" in mmtcheck(*CHECK, status=2).err
    assert not Path("calls").exists()
