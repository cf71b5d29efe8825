"""A test set is read whole and as its authors meant it, or refused."""

import html
import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from mmtcheck import check
from mmtcheck.corpora.captions import read_captions
from mmtcheck.corpora.parallel import read_splits
from mmtcheck.errors import InputError
from mmtcheck.settings.sections import ParallelSplit
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.reading import read_test
from support import layouts
from support.files import archive, photo, write

SETTINGS = {"wrong_images": {"draws": 1}, "evaluation": {"resamples": 100, "permutations": 1000}}


def read(path, **given):
    return read_test(Path(path), load_settings(), **{"needs_photos": False, "language": "de"} | given)


def shards(*names):
    for number, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        rows = [{"source": f"dog {number}", "caption": f"Hund {number}"}]
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), name)
    return list(map(Path, names))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["test-00000-of-00003.parquet", "test-00002-of-00003.parquet"], "lacks 1 of 3 shards: number 1"),
        (["test-00000-of-00002-0a1b2c.parquet"], "lacks 1 of 2 shards: number 1"),
        (["test-00001-of-00002.parquet"], "lacks 1 of 2 shards: number 0"),
        (["default/test/0000.parquet", "default/test/0002.parquet"], "lacks 1 of 3 shards: number 1"),
        (["test/0001.parquet"], "number 0"),
        (["test-00000-of-00001.parquet", "test-00000-of-00002.parquet"], "two versions"),
        (["default/partial-test/0000.parquet"], "only the part"),
    ],
)
def test_a_split_that_lacks_shards_is_refused(names, message):
    files = shards(*(f"set/{name}" for name in names))
    for reading in (lambda: read("set"), lambda: read(files[0]), lambda: list(read_captions(files))):
        with pytest.raises(InputError, match=message):
            reading()


def test_so_is_one_in_arrow_or_tar():
    folder = layouts.saved_to_disk([layouts.Line("a", "b", "c.jpg", "b", photo())] * 4)
    (folder / "data-00001-of-00002.arrow").unlink()
    with pytest.raises(InputError, match="lacks 1 of 2"):
        read(folder)
    tars = [archive(f"cc-test-{n:04}.tar", {"0.jpg": photo(), "0.txt": b"A dog."}) for n in (0, 2)]
    with pytest.raises(InputError, match="lacks 1 of 3"):
        list(read_captions(tars))


def test_a_corpus_may_be_some_of_the_training_shards():
    tars = [archive(f"cc-train-{n:04}.tar", {"0.jpg": photo(), "0.txt": b"A dog."}) for n in (0, 2, 3)]
    assert len(list(read_captions(tars[:2]))) == 2


def test_one_shard_stands_for_a_whole_test_set_and_is_refused_as_a_corpus():
    files = shards("test/0000.parquet", "test/0001.parquet")
    assert read(files[1]).references == ["Hund 0", "Hund 1"]
    with pytest.raises(InputError, match=r"also has 0001\.parquet\. Give them all, as test/\*\.parquet"):
        list(read_captions(files[:1]))


def test_files_that_are_numbered_from_0_are_shards():
    shards(*(f"set/test_{number}.parquet" for number in range(11)))
    assert read("set").references == [f"Hund {number}" for number in range(11)]


def test_years_are_not_shards():
    assert read(shards("test_2016.parquet", "test_2018.parquet")[1]).references == ["Hund 1"]


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("image", ["{}", "{}.jpg", "img_{}"])
@pytest.mark.parametrize("above", [[], ["My test set"], ["Bild|Teil|English text|German text"], ["V1|V2|V3|V4"]])
def test_a_table_loses_its_header_and_no_other_line(separator, image, above):
    rows = [
        f"{image.format(n)}|{n + 2}|{en}|{de}" for n, (en, de) in enumerate([("photo", "Foto"), ("A dog", "Hund")], 1)
    ]
    path = write("set.csv", *(line.replace("|", separator) for line in [*above, *rows]))
    assert read(path, columns={"image": 1, "source": 3, "reference": 4}).references == ["Foto", "Hund"]


def test_a_table_of_sentences_alone_keeps_its_first_line():
    rows = ["A dog runs\tEin Hund rennt", "A cat naps\tEine Katze döst"]
    for lines in (rows, ["Englisch\tDeutsch", *rows]):
        assert len(read(write("set.tsv", *lines), columns={"source": 1, "reference": 2})) == 2


def test_without_a_header_no_cell_slips_into_another_column():
    columns, rows = {"source": 2, "reference": 3}, [f"{n}.jpg;A dog, {n};Hund {n};" for n in range(5)]
    assert read(write("set.csv", *rows), columns=columns).references == [f"Hund {n}" for n in range(5)]
    rows = [row.rstrip(";") for row in rows]
    with pytest.raises(InputError, match="line 6: 4 fields, but the table has 3"):
        read(write("set.csv", *rows, "5.jpg;A dog; a cat;Hund"), columns=columns)


def test_parallel_text_is_trained_on_without_moses_s_escapes():
    split = ParallelSplit(source=str(write("a.en", "the man &apos;s")), target=str(write("a.fr", "de l&apos; homme")))
    [row] = read_splits({"train": split})
    assert (row.source, row.caption) == ("the man's", "de l'homme")


def checked(path, answers, **given):
    archive("images.zip", {f"{number}.jpg": photo(number) for number in range(30)})
    return check(path, lambda source, photo: answers[source], settings=SETTINGS, **given)


def test_any_of_mlt_s_alternatives_counts():
    lines = [
        (f"guest {n} sits on the bank .", f"gast {n} sitzt am {['ufer', 'flussufer'][n % 2]} .") for n in range(30)
    ]
    path = write(
        "ende_test.txt", *(f"bank | ufer flussufer | {en} | {de} | {n}.jpg" for n, (en, de) in enumerate(lines))
    )
    assert checked(path, dict(lines))["hidden_accuracy"] == 100
    assert checked(path, {en: de.replace("flussufer", "ufer") for en, de in lines})["hidden_accuracy"] == 100
    assert checked(path, {en: de.replace("flussufer", "geldhaus") for en, de in lines})["hidden_accuracy"] == 50


ESCAPED = [
    (f"the man &apos;s dog {n} .", f"l&apos; homme dit &quot; non &quot; qu&apos; à {n} chiens .") for n in range(30)
]
PLAIN = [(f"the man's dog {n} .", f"l'homme dit \" non \" qu'à {n} chiens .") for n in range(30)]


def escaped_aligned():
    write("a.en", *(en for en, _ in ESCAPED))
    write("images-a.txt", *(f"{n}.jpg" for n in range(30)))
    return write("a.fr", *(fr for _, fr in ESCAPED))


def escaped_table():
    return write("a.tsv", "source\treference\timage", *(f"{en}\t{fr}\t{n}.jpg" for n, (en, fr) in enumerate(ESCAPED)))


def escaped_mlt():
    return write("enfr.txt", *(f"dog | chiens | {en} | {fr} | {n}.jpg" for n, (en, fr) in enumerate(ESCAPED)))


@pytest.mark.parametrize("layout", [escaped_aligned, escaped_table, escaped_mlt])
def test_a_model_sees_no_escapes_and_needs_none(layout):
    found = checked(layout(), dict(PLAIN), lang="fr")
    assert [found[metric] for metric in ("bleu", "sacrebleu", "chrf")] == pytest.approx([100] * 3)


@pytest.mark.parametrize(
    "output", [[fr for _, fr in PLAIN], [fr for _, fr in ESCAPED], [html.unescape(fr) for _, fr in ESCAPED]]
)
@pytest.mark.parametrize("flag", ["--ref", "--test"])
def test_output_with_or_without_escapes_scores_in_full(output, flag, mmtcheck):
    said = mmtcheck("score", flag, escaped_aligned(), "--hyp", write("out.txt", *output), "--lang", "fr", "--json")
    assert json.loads(said.out)["bleu"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("ending", "language"), [("fil", "fil"), ("ha", "ha"), ("zh-TW", "zh-Hant"), ("swahili", "sw")]
)
def test_line_aligned_files_may_be_in_any_language(ending, language):
    write("a.en", "A dog.")
    write("images-a.txt", "1.jpg")
    assert read(write(f"a.{ending}", "Isang aso."), language=None).language == language


@pytest.mark.parametrize(
    "lines", [["Ein Hund, der rennt, bellt.", "Eine Katze.", "Ja, gut."], ["Ja, gut.", "Nein, danke."]]
)
def test_files_that_are_named_otherwise_are_told_how_to_be_named(lines):
    write("english_test.txt", *lines)
    with pytest.raises(InputError, match=r"as test\.en and test\.de, beside images-test\.txt"):
        read(write("german_test.txt", *lines))
