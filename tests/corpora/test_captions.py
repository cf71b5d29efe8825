import gzip
import json
import lzma
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmtcheck.corpora.captions import read_captions
from mmtcheck.corpora.rows import Row, read_rows, write_rows
from mmtcheck.errors import InputError
from mmtcheck.vision.photos import read_photos
from support.files import archive, photo, write

ROWS = [Row('"Look", she says', "a.jpg"), Row("he waves\u2028twice", "b.jpg")]
TSV = 'a.jpg\t"Look", she says\nb.jpg\the waves\u2028twice\n'
CSV = 'a.jpg,"""Look"", she says"\nb.jpg,he waves\u2028twice\n'
FORMS = {
    "plain.tsv": TSV.encode(),
    "header.tsv": f"image\tcaption\n{TSV}".encode(),
    "windows.TSV": f"Image\tCaption\n{TSV}".replace("\n", "\r\n").encode("utf-8-sig"),
    "titled.tsv": f"My captions\n\nimage\tcaption\n\n{TSV}\t\n".encode(),
    "plain.csv": CSV.encode(),
    "captions.txt": f"image,caption\n{CSV}".encode(),
    "semicolons.csv": f"photo;text\n{CSV.replace('jpg,', 'jpg;')}".encode(),
    "numbered.tsv": TSV.replace("a.jpg", "a.jpg#0").replace("b.jpg", "b.jpg#12").encode(),
    "unknown_header.csv": f"Image File Name,English Caption\n{CSV}".encode(),
    "labelled.csv": f"target,image,text\n1,{CSV.replace('b.jpg', '0,b.jpg')}".encode(),
    "trailing.csv": ("image,caption\n" + CSV.replace("\n", ",\n")).encode(),
    "quoted.tsv": '"a.jpg"\t"""Look"", she says"\n"b.jpg"\t"he waves\u2028twice"\n'.encode(),
    "odd_photo_column.csv": f"Photo name,Caption\n{CSV}".encode(),
    "packed.tsv.gz": gzip.compress(TSV.encode()),
    "packed.csv.xz": lzma.compress(CSV.encode()),
    "lines.jsonl": "\n".join(json.dumps({"file_name": row.image, "text": row.caption}) for row in ROWS).encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(name):
    Path(name).write_bytes(FORMS[name])
    assert list(read_captions([Path(name)])) == ROWS


def test_a_csv_file_of_one_column_loses_its_quotes():
    assert list(read_captions([write("a.csv", "caption", '"she runs, fast"', "he naps")])) == [
        Row("she runs, fast"),
        Row("he naps"),
    ]


def test_a_column_of_rare_notes_is_not_the_caption():
    lines = [
        "ID,Photo name,English caption,Notes",
        *(f"{n},{n}.jpg,he naps," for n in range(5)),
        "5,5.jpg,he naps,dark",
    ]
    assert list(read_captions([write("a.csv", *lines)])) == [Row("he naps", f"{n}.jpg") for n in range(6)]


def test_a_split_is_known_by_its_values():
    assert list(read_captions([write("a.csv", "text,Set", "he naps,test")])) == [Row("he naps", split="test")]


def test_a_photo_keeps_the_spaces_in_its_name_and_a_caption_is_tidied():
    write_rows(Path("rows.tsv"), [Row("he  naps\n", "Shot  1\u202fPM.png")])
    assert read_rows(Path("rows.tsv")) == [Row("he naps", "Shot  1\u202fPM.png")]


def test_rows_past_the_limit_are_refused(mmtcheck, monkeypatch):
    monkeypatch.setattr("mmtcheck.storage.files.MAX_ROWS", 2)
    mmtcheck("filter", write("two.txt", "he naps", "a cat", "she naps"), "-o", "kept.tsv")
    assert "over 2 rows" in mmtcheck("filter", "two.txt", "--keep", "all", "-o", "kept.tsv", status=2).err
    assert len(read_rows(Path("kept.tsv"))) == 2
    assert "over 2 rows" in mmtcheck("score", "--ref", "two.txt", "--hyp", "two.txt", status=2).err


def test_parquet():
    columns = {"image_url": [row.image for row in ROWS], "caption": [row.caption for row in ROWS]}
    pyarrow.parquet.write_table(pyarrow.table(columns), "part.parquet")
    assert list(read_captions([Path("part.parquet")])) == ROWS


def test_webdataset_shards_bring_their_photos():
    shards = [archive(f"{n}.tar", {"0.jpg": photo(n), "0.json": b"{}", "0.txt": b"caption %d" % n}) for n in (1, 2)]
    rows = list(read_captions(shards))
    assert [row.caption for row in rows] == ["caption 1", "caption 2"]
    assert [content for _, content in read_photos(shards, [row.image for row in rows])] == [photo(1), photo(2)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"image,caption\na.jpg,he waves, smiling\n", r"a.csv, line 2: 3 fields.*quotes"),
        ("a.csv", b"image,caption,notes\na.jpg,he naps,\nb.jpg,he runs, fast,\n", "line 3: 4 fields"),
        ("a.csv", b"caption,source\n" + b"".join(b"cat %d,flickr\n" % n for n in range(20)), "'flickr'. Rename"),
        ("a.jsonl", b'{"caption": "he smiles \\ud83d"}', "line 1: a character.*cut in half"),
        ("a.csv", b'image,caption\na.jpg,"he waves\nb.jpg,x\n', r"line 2: a quotation mark"),
        ("a.tsv", b"he waves\to el sallar\n", "cannot tell which column"),
        ("a.tsv", "a.jpg\tcafé\n".encode("cp1252"), "not UTF-8"),
        ("a.tsv", "a.jpg\tcafe\n".encode("utf-16"), "not UTF-8"),
        ("a.tsv", f"My captions\n{TSV}".encode(), "line 1: 1 fields.*a title"),
        ("a.tsv", b"\n\n", "no captions"),
        ("a.tsv", b"a" * 200_000, "line 1: over 100,000"),
        ("a.tsv.gz", gzip.compress(TSV.encode())[:-9], "Cannot read"),
        ("a.jsonl", b'{"caption": "x"}\n{"caption"', "line 2: not JSON Lines"),
        ("a.parquet", b"PAR1", "as Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(read_captions([Path(name)]))


@given(st.text("'\"=+-@a ", min_size=1, max_size=6).map(lambda text: " ".join(text.split())).filter(bool))
def test_a_caption_is_never_a_formula_and_comes_back_as_it_was(tmp_path_factory, caption):
    path = tmp_path_factory.getbasetemp() / "formula.tsv"
    write_rows(path, [Row(caption)])
    assert path.read_text().split("\n")[1].lstrip('"')[0] not in "=+-@" or caption.startswith('""')
    assert read_rows(path) == [Row(caption)]


def test_parallel_files_of_different_lengths_are_refused(mmtcheck):
    files = [f"source={write('a.en', 'one', 'two')}", f"target={write('a.de', 'eins')}"]
    assert (
        "a.en has 2 lines but a.de has 1" in mmtcheck("parallel", "-o", "x", "--split", "train", *files, status=2).err
    )
    assert not Path("x").exists()
