"""Caption files in the forms in which the field's data sets come."""

import gzip
import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from mmtcheck.corpora.captions import read_captions
from mmtcheck.corpora.rows import Row, read_rows
from mmtcheck.errors import InputError
from support.files import archive, write

CAPTIONS = {"1.jpg": ["She's up", "A kite, high"], "2.jpg": ["He naps"]}
ROWS = [Row(caption, image) for image, captions in CAPTIONS.items() for caption in captions]
COCO = {
    "info": {"description": "x" * 200_000},
    "images": [{"id": 10 + int(name[0]), "file_name": name, "url": "http://127.0.0.1/x"} for name in CAPTIONS],
    "annotations": [{"id": 1, "image_id": 10 + int(row.image[0]), "caption": row.caption} for row in ROWS],
}
LISTS = [{"image": image, "captions": captions} for image, captions in CAPTIONS.items()]
KARPATHY = [{"filename": item["image"], "sentences": [{"raw": text} for text in item["captions"]]} for item in LISTS]
FORMS = {
    "coco.json": json.dumps(COCO),
    "indented_coco.json": json.dumps(COCO, indent=1),
    "karpathy.json": json.dumps({"images": KARPATHY, "dataset": "flickr8k"}),
    "array.json": json.dumps([{"image": row.image, "caption": row.caption} for row in ROWS], indent=1),
    "by_photo.json": json.dumps(CAPTIONS),
    "lists.jsonl": "\n".join(map(json.dumps, LISTS)),
    "lines.json": "\n".join(map(json.dumps, LISTS)),
    "json_cells.csv": """raw,filename\n"[""She's up"", ""A kite, high""]",1.jpg\n"[""He naps""]",2.jpg""",
    "python_cells.tsv": "\n".join(f"{image}\t{captions}" for image, captions in CAPTIONS.items()),
    "numpy_cells.csv": """image,caption\n1.jpg,"[""She's up""\n 'A kite, high']"\n2.jpg,['He naps']""",
    "token.txt": "1.jpg#0\tShe's up\n1.jpg#1 A kite, high\n2.jpg#0\tHe naps",
    "spaced_token.txt": "1.jpg#0 She's up\n1.jpg#1 A kite, high\n2.jpg#0  He naps",
    "kaggle.csv": "image_name| comment_number| comment\n1.jpg| 0| She's up\n1.jpg| 1   A kite, high\n2.jpg| 0| He naps",
    "line_break.tsv": 'image\tcaption\n1.jpg\tShe\'s up\n1.jpg\t"A kite,\nhigh"\n2.jpg\tHe naps',
    "early_line_break.tsv": 'She\'s up\t1.jpg\n"A kite,\n\nhigh"\t1.jpg\nHe naps\t2.jpg',
}


def kept(mmtcheck, path, *flags):
    mmtcheck("filter", path, "--keep", "all", "-o", "kept.tsv", *flags)
    return read_rows(Path("kept.tsv"))


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_a_row_for_each_caption(name, mmtcheck):
    assert kept(mmtcheck, write(name, FORMS[name])) == ROWS


def test_parquet_with_lists_and_the_photos_themselves(mmtcheck):
    columns = {"image": [{"bytes": b"x"}] * 2, "caption": list(CAPTIONS.values()), "filename": list(CAPTIONS)}
    pyarrow.parquet.write_table(pyarrow.table(columns), "c.parquet")
    assert kept(mmtcheck, "c.parquet") == ROWS


def test_karpathy_s_restval_is_for_training(mmtcheck):
    path = write("k.json", json.dumps({"images": [KARPATHY[1] | {"split": "restval"}]}))
    assert kept(mmtcheck, path) == [Row("He naps", "2.jpg", split="train")]


@pytest.mark.parametrize(
    ("lines", "captions"),
    [
        (["image| n| comment", '1.jpg| 0| " Hi " she says', '2.jpg| 0| "a|b"'], ['" Hi " she says', "a|b"]),
        (['"Up, she says\t1.jpg', 'he is 6"\t2.jpg'], ['"Up, she says', 'he is 6"']),
        (["[he naps]\t1.jpg"], ["[he naps]"]),
        (["she naps\thttp://127.0.0.1/a b.jpg?w=8", "he naps\thttp://127.0.0.1/b"], ["she naps", "he naps"]),
        (["a.xyz\tshe naps", "2.jpg\the naps", "3.jpg\the runs"], ["she naps", "he naps", "he runs"]),
        (["IMG_1.HEIC,she naps", "IMG_2.HEIC,he naps"], ["she naps", "he naps"]),
    ],
)
def test_no_row_is_lost_or_joined_to_another(lines, captions):
    assert [row.caption for row in read_captions([write("c.txt", *lines)])] == captions


def test_what_is_taken_for_a_header_is_named(mmtcheck):
    path = write("c.tsv", "Bild\tSatz", "1.jpg\the naps")
    assert "header, and not for a caption: 'Bild\tSatz'" in mmtcheck("filter", path, "-o", "kept.tsv").err


@pytest.mark.parametrize("header", [[], ["image_id;x;en;hi"]])
def test_columns_by_number(header, mmtcheck):
    path = write("hvg.txt", *header, "23;10;he naps;वह सोता है", "24;10;she runs;वह दौड़ती है")
    flags = ["--caption-column", 3, "--source-column", 4, "--image-column", 1]
    assert kept(mmtcheck, path, *flags) == [Row("he naps", "23", "वह सोता है"), Row("she runs", "24", "वह दौड़ती है")]
    assert "no column 9" in mmtcheck("filter", path, "--caption-column", 9, "-o", "x", status=2).err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.txt", b"1.cr2,she naps\n2.cr2,he naps\n", "seem to hold their photos' names"),
        ("c.txt", "1.jpg\tshe naps".encode("utf-16"), "It is UTF-16"),
        ("c.json", json.dumps(COCO | {"images": COCO["images"][:1]}).encode(), "not laid out as COCO's.*12"),
        ("c.json", json.dumps(COCO).encode()[:-9], "not valid JSON"),
        ("c.jsonl", b'{"caption": ["a", "b"], "source": "x"}', "2 captions, but 1 sources"),
        ("c.csv", b"image| n| comment\n1.jpg| she naps", "line 2: 2 fields.*'1.jpg\\|she naps'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_in_doubt_is_refused(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(read_captions([Path(name)]))


def test_an_excel_workbook_is_named(mmtcheck):
    archive("c.zip", {"xl/workbook.xml": b"<workbook/>"}).rename("c.xlsx")
    assert "In Excel, save it as 'CSV UTF-8'" in mmtcheck("filter", "c.xlsx", "-o", "kept.tsv", status=2).err


def test_a_small_file_that_unpacks_to_gigabytes_is_refused(mmtcheck):
    Path("c.gz").write_bytes(gzip.compress((b"a" * 99_999 + b"\n") * 10) * 5000)
    assert "200 times its size" in mmtcheck("score", "--ref", "c.gz", "--hyp", "c.gz", status=2).err
