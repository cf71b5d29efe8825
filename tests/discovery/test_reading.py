"""One corpus in the forms that `check` and a study read."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mmtcheck.corpora.rows import Row
from mmtcheck.discovery.corpus import Corpus
from mmtcheck.discovery.reading import read_parallel_corpus
from mmtcheck.errors import InputError
from support import choices
from support.files import table, write

ROWS, FEATURES = choices.make()
BY_SPLIT = {name: [row for row in ROWS if row.split == name] for name in ("train", "test")}


def as_csv():
    write(
        "c.csv", "My corpus", "tr;EN;file;Split", *(f"{r.source};{r.caption};{r.image};{r.split.title()}" for r in ROWS)
    )
    return ["c.csv"], {"source": "tr", "caption": "EN"}, None


def as_lines():
    for name, rows in BY_SPLIT.items():
        for ending, field in [("tr", "source"), ("en", "caption"), ("images", "image")]:
            write(f"raw/{name}.{ending}", *(getattr(row, field) for row in rows))
    return ["raw"], {}, None


def as_two_files():
    as_lines()
    return ["raw/train.tr", "raw/test.tr"], {}, None


def as_lists_in_json():
    pairs = zip(ROWS[::2], ROWS[1::2], strict=True)
    records = [a._asdict() | {"caption": [a.caption, b.caption], "source": [a.source, b.source]} for a, b in pairs]
    return [write("c.jsonl", *map(json.dumps, records))], {}, None


def as_captions_and_translations():
    write("c.tsv", "image\tcaption\tsplit", *(f"{row.image}\t{row.caption}\t{row.split}" for row in ROWS))
    return ["c.tsv"], {}, write("c.tr", *(row.source for row in ROWS))


def as_shards(image=lambda name: name):
    Path("hub").mkdir()
    for name, rows in BY_SPLIT.items():
        for number, part in enumerate([rows[:100], rows[100:]]):
            records = [{"source": row.source, "target": row.caption, "image": image(row.image)} for row in part]
            pq.write_table(pa.Table.from_pylist(records), f"hub/{name}-0000{number}-of-00002.parquet")
    return ["hub"], {}, None


def as_each_shard():
    as_shards()
    return sorted(Path("hub").iterdir()), {}, None


FORMS = [as_csv, as_lines, as_two_files, as_lists_in_json, as_captions_and_translations, as_shards, as_each_shard]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_corpus(form):
    paths, columns, translations = form()
    rows = read_parallel_corpus(list(map(Path, paths)), "en", columns, None, translations).rows
    assert Corpus.of(rows) == Corpus.of(ROWS)


def test_photos_inside_the_table_are_encoded_once_and_copied_out(mmtcheck):
    as_shards(lambda name: {"bytes": choices.picture(FEATURES[name]), "path": name})
    small = "features: {backbone: test_resnet, pretrained: false, image_size: 32}"
    assert "Encoded 701 of 701" in mmtcheck("discover", "hub", "--settings", small, "-o", "found").err
    assert "Encoded 0 of 701" in mmtcheck("discover", "hub", "--settings", small, "-o", "found").err
    assert list(Path("results/cache/features").glob("test_resnet*/*.npy"))
    write("echo.py", "def translate(source, photo):\n    return source")
    mmtcheck("check", "found/test", "--lang", "en", "--model", "echo:translate", "--limit", "4")


def test_a_region_stays_a_region_of_its_photo(mmtcheck):
    arguments = choices.save(ROWS, FEATURES, with_photos=True)
    np.savez("features.npz", **{f"{name}#xywh=0,0,2,2": vector for name, vector in FEATURES.items()})
    lines = Path("corpus.tsv").read_text().splitlines()
    write("corpus.tsv", f"{lines[0]}\tx\ty\twidth\theight", *(f"{line}\t0\t0\t2\t2" for line in lines[1:]))
    mmtcheck(*arguments)
    [photo, box] = table("found/test/test.tsv")[0]["image"].split("#")
    assert Path("found/test", photo).is_file()
    assert box == "xywh=0,0,2,2"


def test_without_splits_whole_photos_are_held_out():
    corpus = Corpus.of([row._replace(split="") for row in ROWS])
    held_out = {corpus.rows[line].image for line in corpus.testing}
    assert held_out.isdisjoint(corpus.photos)
    assert 80 < len(held_out) < 130
    assert corpus.choosing + len(corpus.testing) == len(ROWS)


def test_a_training_line_of_a_held_out_photo_is_neither_chosen_from_nor_tested():
    rows = [Row("a", "1.jpg", "a", "train"), Row("b", "2.jpg", "b", "train"), Row("c", "2.jpg", "c", "dev")]
    corpus = Corpus.of(rows, "valid")
    assert (corpus.photos, [corpus.rows[line].caption for line in corpus.testing]) == (["1.jpg"], ["c"])
    with pytest.raises(InputError, match=r"no split 'valid'.*Add a column 'split'"):
        Corpus.of(rows[:2], "valid")


@pytest.mark.parametrize(
    ("name", "split", "remark"),
    [("Val", "valid", "from the validation split"), ("eval", "valid", "validation"), ("train", "drawn", "Do not test")],
)
def test_without_a_test_split_it_says_where_the_lines_are_from(mmtcheck, name, split, remark):
    rows = [row._replace(split=name) if row.split == "test" else row for row in ROWS]
    assert remark in mmtcheck(*choices.save(rows, FEATURES)).out
    assert json.loads(Path("found/discovery.json").read_text())["test_split"] == split
    tested = {line["image"] for line in table("found/test/test.tsv")}
    assert (tested <= {row.image for row in BY_SPLIT["test"]}) == (split == "valid")


def test_splits_in_their_own_folders_may_repeat_a_name(mmtcheck):
    for split, rows in BY_SPLIT.items():
        names = {photo: f"{number}.png" for number, photo in enumerate(dict.fromkeys(row.image for row in rows))}
        records = [{"file_name": names[row.image], "source": row.source, "target": row.caption} for row in rows]
        write(f"hub/{split}/metadata.jsonl", *map(json.dumps, records))
        for photo, name in names.items():
            Path("hub", split, name).write_bytes(choices.picture(FEATURES[photo]))
    np.savez("features.npz", **{f"{row.split}/{int(row.image[:-4]) % 600}.png": FEATURES[row.image] for row in ROWS})
    mmtcheck("discover", "hub", "--features", "features.npz", "--photos", "hub", "-o", "found")
    assert json.loads(Path("found/discovery.json").read_text())["photos"] == 600
    copy = Path("found/test", table("found/test/test.tsv")[0]["image"])
    assert copy.read_bytes() == Path("hub/test", copy.name).read_bytes()


def test_own_features_go_by_the_names_of_photos_inside_a_table(mmtcheck):
    as_shards(lambda name: {"bytes": choices.picture(FEATURES[name]), "path": name})
    np.savez("features.npz", **FEATURES)
    assert "duvar" in mmtcheck("discover", "hub/*.parquet", "--features", "features.npz", "-o", "found").out
    assert "is no index" in mmtcheck("discover", "hub", "--features", "found/discovery.json", "-o", "b", status=2).err


def test_rows_without_a_translation_are_left_out_and_counted(mmtcheck):
    rows = [row._replace(source="") if number in (3, 900) else row for number, row in enumerate(ROWS)]
    choices.save(rows, FEATURES)
    finished = mmtcheck("discover", "corpus.tsv", "--features", "features.npz", "-o", "found", "--json")
    assert "Left out 2 rows" in finished.err
    assert json.loads(finished.out)["sentences"] == len(ROWS) - 2


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["image\tcaption", "1.jpg\tA dog."], "no column 'source'"),
        (["source\treference", "Bir köpek.\tA dog."], "no column 'image'"),
        (["source\treference\timage", "Bir köpek.\tA dog.\t1.jpg"], "Say where they lie with --photos"),
    ],
)
def test_what_is_lacking_is_named(mmtcheck, lines, message):
    assert message in mmtcheck("discover", write("c.tsv", *lines), "-o", "found", status=2).err
