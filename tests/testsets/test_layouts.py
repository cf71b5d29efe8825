"""Test sets as they are published."""

import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from mmtcheck.errors import InputError
from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.reading import read_test
from mmtcheck.testsets.saved import load_test, save_test
from mmtcheck.vision import embedded
from mmtcheck.vision.photos import read_photos
from support import layouts
from support.files import photo, write
from support.layouts import Line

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
    "f.txt": ["source | reference | image | rival", *map(" | ".join, ROWS)],
}
LARGE = photo(0, "PNG", (300, 300))  # In base64 it is longer than any line of text may be.
LINES = [
    Line("The seal isn't here.", "Die Robbe ist nicht hier.", "a.png", "Robbe", LARGE),
    Line("A seal, red.", "Ein Siegel, rot.", "b.jpg", "Siegel", photo(1)),
    Line('A "seal" swims.', "Eine „Robbe“ schwimmt.", "c.webp", "Robbe", photo(2, "WEBP")),
    Line("The seal sleeps.", "Die Robbe schläft.", "a.png", "Robbe", LARGE),
]


def read(path, **given):
    return read_test(Path(path), load_settings(), **{"needs_photos": False} | given)


@pytest.mark.parametrize("name", [*FORMS, "g.parquet"])
def test_every_form_of_a_table_gives_the_same_test_set(name):
    if name in FORMS:
        write(name, *FORMS[name])
    else:
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), name)
    test = read(name)
    assert list(zip(test.sources, test.references, test.photos, test.rivals, strict=True)) == ROWS
    assert test.language == "en"


@pytest.mark.parametrize("writer", layouts.WRITERS)
def test_every_layout_gives_the_same_lines_and_photos(writer):
    test = read(writer(LINES), language="German", needs_photos=True)
    assert test.sources == [line.source for line in LINES]
    assert test.references == [line.reference for line in LINES]
    assert list(test.words) == ([line.word for line in LINES] if writer in layouts.WITH_WORDS else [])
    assert [test.photos.index(name) for name in test.photos] == [0, 1, 2, 0]
    photos = dict(read_photos(test.files.photos, test.photos))
    assert [photos[name] for name in test.photos] == [line.photo for line in LINES]
    assert all(file.is_file() for file in test.files.read)


def test_a_table_s_photos_are_read_once_and_again_when_it_changes(monkeypatch):
    path = layouts.parquet(LINES)
    names = read(path, language="de").photos
    assert names[1].startswith("b.sha-")
    assert dict(read_photos([path], names[:1])) == {names[0]: LARGE}
    with monkeypatch.context() as patch:
        patch.delattr(embedded, "records_with_names")
        assert dict(read_photos([path], names[1:2])) == {names[1]: photo(1)}
    layouts.parquet(LINES[1:3])
    with pytest.raises(InputError, match="lacks 1 of 1 photos"):
        list(read_photos([path], names[:1]))


def test_two_photos_inside_a_table_stay_apart_though_they_had_one_name():
    test = read(layouts.parquet([line._replace(image="image.jpg") for line in LINES]), language="de")
    assert len(set(test.photos)) == 3


def test_unknown_columns_are_shown_with_the_flag_that_maps_them():
    path = write("test.csv", "Made in May", "Id,en,de,Pic", "1,A seal.,Ein Siegel.,a.jpg")
    with pytest.raises(InputError, match=r"are Id, en, de, Pic\. .*--columns '\{source: NAME, reference: NAME, image"):
        read(path, needs_photos=True)
    test = read(path, columns={"source": "en", "reference": "DE", "image": 4})
    assert (test.references, test.photos, test.language) == (["Ein Siegel."], ["a.jpg"], "de")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"target": "de"}, "no role 'target'"),
        ({"source:en": None}, "a space after the colon"),
        ({"source": "en", "reference": "fr"}, "no column 'fr' for the reference. Its columns are en, de, word"),
        ({"source": "en", "reference": "en"}, "two roles"),
        ({"source": "en", "reference": False}, "in quotes"),
        ({"source": "en", "reference": "de", "word": "word"}, "line 2: the reference lacks its word 'seal'"),
    ],
)
def test_a_wrong_map_of_columns_is_refused(columns, message):
    with pytest.raises(InputError, match=message):
        read(write("test.csv", "en,de,word", "A seal.,Ein Siegel.,seal"), columns=columns)


def test_nested_translations_and_lists_of_references():
    records = [
        {"translation": {"en": "A seal.", "de": own}} for own in (["Eine Robbe.", "Ein Seehund."], ["Ein Siegel."])
    ]
    columns = {"source": "translation.en", "reference": "translation.de"}
    test = read(write("test.json", json.dumps(records)), columns=columns)
    assert test.references == ["Eine Robbe.", "Ein Siegel."]
    assert (test.further_references, test.language) == ([["Ein Seehund.", "Ein Siegel."]], "de")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["source,image", "a,1.jpg"], "no column 'reference'"),
        (["source,reference,image", "a,b,1.jpg", "a,,2.jpg"], "line 3: the reference is empty"),
        (["source,reference,image", "a,b,c,1.jpg"], "line 2: 4 fields"),
        (["source,reference,Reference", "a,b,c"], "two columns are called 'reference'"),
        (["a,b,1.jpg"], "no header"),
        (["source,reference,image"], "holds no sentences"),
        (["seal | Robbe | A seal. | Eine Robbe. | 1.jpg", "seal | Robbe | A seal. | 2.jpg"], "line 2: .* is not 'word"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(lines, message):
    with pytest.raises(InputError, match=message):
        read(write("test.csv", *lines))


@pytest.mark.parametrize(
    "reference", ["Ein Hund rennt.", "犬が the park を走っています。", "Köpek koşuyor.", "Собака бежит."]
)
def test_english_is_never_asked_for_where_the_references_are_not(reference):
    path = write("test.tsv", "source\treference", f"A dog runs.\t{reference}")
    with pytest.raises(InputError, match="do not look English"):
        read(path)
    with pytest.raises(InputError, match="taken for English"):
        read(path, language="en")


def test_english_that_does_not_show_is_taken_at_the_user_s_word():
    assert read(write("test.tsv", "source\treference", "Bir köpek.\tA dog."), language="en").language == "en"


def test_line_aligned_files_go_in_the_direction_that_is_asked_for():
    german = layouts.multi30k(LINES)
    assert read(german, language="en").sources[0] == LINES[0].reference
    assert read("task1/raw/val.en.gz", language="de").sources[0] == LINES[0].source
    with pytest.raises(InputError, match=r"Which of .* has the references"):
        read("task1/raw/val.en.gz")
    with pytest.raises(InputError, match=r"has 4 lines but task1/raw/val\.fr\.gz has 1"):
        read("task1/raw/val.fr.gz")
    with pytest.raises(InputError, match=r"Did you mean one of task1/raw/val\.de\.gz"):
        read("task1/raw/val")


@pytest.mark.parametrize("row", ['"{}","{}","{}","{}","{}"', "{};{};{};{};{};", "{}\t{}\t{}\t{}\t{}\ta note"])
def test_mlt_s_lines_as_a_spreadsheet_saves_them(row):
    test = read(write("ENFR.csv", "My copy", "", row.format("seal", "phoque", "a seal", "un phoque", "1.jpg")))
    assert (test.references, test.words, test.language) == (["un phoque"], ["phoque"], "fr")


def test_a_test_folder_keeps_its_words_and_that_nouns_count():
    rows = ["source,reference,rival,word", "The person runs.,The man runs.,The woman runs.,man"]
    test = read(write("set/test.csv", *rows))
    save_test(test, Path("saved"))
    saved = load_test(Path("saved"))
    assert (saved.words, "man" in saved.lexicon(load_settings())) == (["man"], True)
    assert "man" not in saved.lexicon(load_settings({"evaluation": {"gender_words": "pronouns"}}))


def test_the_published_test_sets(data_dir):
    test = read(data_dir / "dejavu/dataset/captions/en/template2.en")
    assert (test.sources[0][:10], len(test.further_references)) == ("It must be", 1)
    assert (test.language, test.files.photos[0].name) == ("ja", "images")
    assert test.rivals[:2] == test.references[1::-1]
    with pytest.raises(InputError, match=r"one of .*en-cs"):
        read(data_dir / "commute")
    for path, count in [
        ("multi30k/data/task1/raw/test_2017_mscoco.de.gz", 461),
        ("multi30k/data/task1/tok/val.lc.norm.tok.en.gz", 1014),
        ("multisense", 995),
    ]:
        test = read(data_dir / path)
        assert (len(test.photos), test.language) == (count, "de")
