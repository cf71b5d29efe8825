"""Test sets as they come, and the balanced one that `make-test` builds."""

import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from mmtcheck.corpora.test_files import read_test
from mmtcheck.errors import InputError
from support.files import archive, photo, table, write

ROWS = [("O koşar, durur.", "She runs, stops.", "a.jpg", "He runs, stops."), ("O uyur.", "He naps.", "b.jpg", "")]
RECORDS = [dict(zip(["source", "reference", "image", "rival"], row, strict=True)) for row in ROWS]
FORMS = {
    "a.tsv": ["source\treference\timage\trival", *map("\t".join, ROWS)],
    "b.csv": ["My test, 2 May", "", "Source;Reference;Image URL;Rival;", ";;;", *map(";".join, ROWS)],
    "c.csv": ["\ufeffsrc,ref,photo,incorrect\r", *(",".join(f'"{cell}"' for cell in row) + "\r" for row in ROWS)],
    "d.jsonl": list(map(json.dumps, RECORDS)),
    "e.tsv": [
        "source\tcaption\timage\trival\tsplit",
        "x\ty\tz.jpg\t\ttrain",
        *("\t".join([*row, "test"]) for row in ROWS),
    ],
}


@pytest.mark.parametrize("name", [*FORMS, "f.parquet"])
def test_every_form_of_a_table_gives_the_same_test_set(name):
    if name in FORMS:
        write(name, *FORMS[name])
    else:
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), name)
    test, language, _ = read_test(Path(name))
    assert (list(zip(test.sources, test.references, test.photos, test.rivals, strict=True)), language) == (ROWS, "en")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["source,image", "a,1.jpg"], "no column 'reference'"),
        (["source,reference,image", "a,b,1.jpg", "a,,2.jpg"], "line 3: the reference is empty"),
        (["source,reference,image", "a,b,c,1.jpg"], "line 2: 4 fields"),
        (["a,b,1.jpg"], "no header"),
        (["source,reference,image"], "holds no sentences"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(lines, message):
    with pytest.raises(InputError, match=message):
        read_test(write("test.csv", *lines))


def test_dejavu_s_other_templates_and_commute_s_top_folder(data_dir):
    test, language, photos = read_test(data_dir / "dejavu/dataset/captions/en/template2.en")
    assert (test.sources[0][:10], len(test.further_references), language, photos[0].name) == (
        "It must be",
        1,
        "ja",
        "images",
    )
    assert (len(test.head(5).sources), test.rivals[:2]) == (6, test.references[1::-1])
    with pytest.raises(InputError, match=r"one of .*en-cs"):
        read_test(data_dir / "commute")


def test_make_test_balances_the_genders_and_leaves_out_what_would_mislead(mmtcheck):
    captions = [f"m{n}.jpg,A man ties his shoe number {n}." for n in range(5)]
    captions += ["w0.jpg,A girl reads.", "w0.jpg,A woman reads.", "w1.jpg,She naps."]
    captions += ["both.jpg,A woman waves.", "both.jpg,A boy waves.", "dog.jpg,A dog licks her paw."]
    photos = archive("photos.zip", {line.split(",")[0]: photo(n) for n, line in enumerate(captions) if n not in (6, 9)})
    mmtcheck("make-test", write("captions.csv", "image,caption", *captions), "--photos", photos, "-o", "made")
    rows = table("made/test.tsv")
    assert [row["image"][7] for row in rows] == list("mwmw")
    assert {"source": "They naps.", "reference": "She naps.", "image": "images/w1.jpg", "rival": "He naps."} in rows
    assert read_test(Path("made")).photos == [Path("made/images")]
