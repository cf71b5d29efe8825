"""The same lines and photos, written in each layout as its publishers write it."""

import base64
import csv
import gzip
import json
from pathlib import Path
from typing import NamedTuple

import pyarrow
import pyarrow.parquet

from support.files import write


class Line(NamedTuple):
    source: str
    reference: str
    image: str
    word: str
    photo: bytes


def _save_photos(folder, lines):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for line in lines:
        Path(folder, line.image).write_bytes(line.photo)


def _records(lines, image="image", cell=lambda line: line.image):
    return [{"source": own.source, "reference": own.reference, "word": own.word, image: cell(own)} for own in lines]


def _delimited(path, records, separator):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(records[0]), delimiter=separator)
        writer.writeheader()
        writer.writerows(records)
    return Path(path)


def _parquet(path, records):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    return Path(path)


def _in_base64(line):
    return base64.b64encode(line.photo).decode()


def plain(lines):
    _save_photos("images", lines)
    return _delimited("plain.tsv", _records(lines), "\t")


def parquet(lines):
    return _parquet("set.parquet", _records(lines, cell=lambda line: {"bytes": line.photo, "path": line.image}))


def parquet_with_some_photos_outside(lines):
    _save_photos("images", lines[:1])
    inside = {line.image: line.photo for line in lines} | {lines[0].image: None}
    return _parquet("set.parquet", _records(lines, cell=lambda line: {"bytes": inside[line.image], "path": line.image}))


def hub_folder(lines):
    records = _records(lines, cell=lambda line: {"bytes": line.photo, "path": None})
    _parquet("hub/data/train-00000-of-00001.parquet", records[:1])
    _parquet("hub/data/test-00000-of-00002.parquet", records[:3])
    _parquet("hub/data/test-00001-of-00002.parquet", records[3:])
    return Path("hub")


def hub_export(lines):
    records = _records(lines, cell=lambda line: {"bytes": line.photo, "path": None})
    _parquet("export/default/train/0000.parquet", records[:1])
    _parquet("export/default/test/0000.parquet", records[:3])
    _parquet("export/default/test/0001.parquet", records[3:])
    return Path("export")


def _arrow(path, records):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    rows = pyarrow.Table.from_pylist(records)
    with pyarrow.ipc.new_stream(str(path), rows.schema) as writer:
        writer.write_table(rows)


def saved_to_disk(lines, folder="saved"):
    """As datasets 5.2 does it, less the JSON files, which are not read."""
    records = _records(lines, cell=lambda line: {"bytes": line.photo, "path": line.image})
    _arrow(f"{folder}/data-00000-of-00002.arrow", records[:3])
    _arrow(f"{folder}/data-00001-of-00002.arrow", records[3:])
    _arrow(f"{folder}/cache-0f3a9c2d15e07a11.arrow", records[:1])
    return Path(folder)


def splits_saved_to_disk(lines):
    saved_to_disk(lines[::-1], "splits/train")
    return saved_to_disk(lines, "splits/test").parent


def cammt(lines):
    records = [
        {"ID": number, "image": {"bytes": line.photo, "path": None}, "English": line.source, "regional": line.reference}
        for number, line in enumerate(lines)
    ]
    return _parquet("cammt/data/region-00000-of-00001.parquet", records)


def image_folder(lines):
    _save_photos("folder/test", lines)
    write("folder/test/metadata.jsonl", *map(json.dumps, _records(lines, "file_name")))
    return Path("folder")


def image_folder_with_csv(lines):
    _save_photos("folder/pictures", lines)
    _delimited("folder/metadata.csv", _records(lines, "file_name", lambda line: f"pictures/{line.image}"), ",")
    return Path("folder")


def vlmevalkit(lines):
    """A photo that comes again is given by its first row's index."""
    records = []
    first = {}
    for index, line in enumerate(lines):
        image = first[line.image] if line.image in first else _in_base64(line)
        first.setdefault(line.image, index)
        records.append({"index": index, "image": image, "question": line.source, "answer": line.reference})
    return _delimited("kit.tsv", records, "\t")


def json_list(lines):
    _save_photos("images", lines)
    return write("list.json", json.dumps(_records(lines), indent=1))


def json_lines_with_data_urls(lines):
    """pandas escapes each slash."""
    records = _records(lines, cell=lambda line: f"data:image/png;base64,{_in_base64(line)}")
    return write("set.jsonl", *(json.dumps(record).replace("/", "\\/") for record in records))


def three_am(lines):
    _save_photos("3AM/data/images", lines)
    write("3AM/data/test.en", *(line.source for line in lines))
    write("3AM/data/test.de", *(line.reference for line in lines))
    write("3AM/data/images-test.txt", *(line.image for line in lines))
    write("3AM/data/val.en", "A dog.")
    write("3AM/data/val.de", "Ein Hund.")
    return Path("3AM")


def multi30k(lines):
    _save_photos("task1/images", lines)
    write("task1/image_splits/val.txt", *(f"{line.image}#{number}" for number, line in enumerate(lines)))
    texts = {"en": [line.source for line in lines], "de": [line.reference for line in lines], "fr": ["Oui."]}
    Path("task1/raw").mkdir()
    for language, text in texts.items():
        Path(f"task1/raw/val.{language}.gz").write_bytes(gzip.compress("\n".join(text).encode()))
    return Path("task1/raw/val.de.gz")


def mlt(lines):
    _save_photos("images", lines)
    rows = (f"seal | {line.word} | {line.source} | {line.reference} | {line.image}" for line in lines)
    return write("ende_test.txt", *(row.replace("'", "&apos;") for row in rows))


WITH_WORDS = [
    *(plain, parquet, parquet_with_some_photos_outside, hub_folder, image_folder, image_folder_with_csv),
    *(json_list, json_lines_with_data_urls, mlt, hub_export, saved_to_disk, splits_saved_to_disk),
]
WRITERS = [*WITH_WORDS, cammt, vlmevalkit, three_am, multi30k]
