"""Small files that unpack to far too much are refused quickly, in a process that has 4 GB."""

import json
import random
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest

from support.files import write

MB = 10**6


def repeated(text, rows):
    column = pyarrow.DictionaryArray.from_arrays(pyarrow.array([0] * rows), pyarrow.array([text]))
    return pyarrow.table({"source": column, "caption": column, "image": ["a.jpg"] * rows})


def parquet(table, **options):
    pyarrow.parquet.write_table(table, "set.parquet", compression="zstd", store_schema=False, **options)
    return "set.parquet"


def large_cells():
    return parquet(repeated("a " * 42 * MB, 16))


def many_repeats():
    return parquet(repeated("a " * 40_000, 100_000))


def large_repeats_among_real_data():
    rng = random.Random(0)
    return parquet(repeated("a " * 20 * MB, 200).append_column("other", [[rng.randbytes(9000) for _ in range(200)]]))


def many_rows():
    return parquet(repeated("a", 5 * MB))


def a_long_list():
    cell = pyarrow.ListArray.from_arrays([0, 100_000], repeated("a " * 40_000, 100_000)["caption"].chunk(0))
    return parquet(pyarrow.table({"source": ["a"], "caption": cell}))


def compressed_arrow():
    column = pyarrow.chunked_array([["a " * 42 * MB]] * 3)
    pyarrow.feather.write_feather(pyarrow.table({"source": column, "caption": column}), "set.arrow", "zstd")
    return "set.arrow"


def repeats_in_arrow():
    pyarrow.feather.write_feather(repeated("a " * 5 * MB, 10_000), "set.arrow", "uncompressed")
    return "set.arrow"


def deep(name, depth):
    record = '{"source": "a", "caption": "b", "more": ' + '{"a": ' * depth + "1" + "}" * (depth + 1)
    return write(name, f"[{record}]" if name.endswith(".json") else record)


def deep_lines():
    return deep("set.jsonl", 900)


def deeper_lines():
    return deep("set.jsonl", 9000)


def deep_document():
    return deep("set.json", 900)


def refusal(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    command = [sys.executable, "-m", "mmtcheck", *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert finished.returncode == 2, finished.stderr[-2000:]
    return finished.stderr


TABLES = [large_cells, many_repeats, large_repeats_among_real_data, many_rows, a_long_list, compressed_arrow]


@pytest.mark.slow
@pytest.mark.parametrize("make", [*TABLES, repeats_in_arrow, deep_lines, deeper_lines, deep_document])
def test_a_table_as_a_test_set_and_as_a_corpus(make):
    path = make()
    for command in (["wrong-images", "--test", path, "-o", "lists"], ["filter", path, "-o", "kept.tsv"]):
        assert "limit" in refusal(*command)


@pytest.mark.slow
def test_an_archive_of_photos():
    with zipfile.ZipFile("images.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(12):
            archive.writestr(f"{number}.jpg", bytes(99 * MB))
    rows = ({"source": "a", "reference": "the dog", "image": f"{number}.jpg"} for number in range(12))
    write("set.jsonl", *map(json.dumps, rows))
    write("mine.py", "def translate(source, photo): return source")
    assert "images.zip unpacks to over" in refusal("check", "set.jsonl", "--model", "mine:translate", "-o", "out")
    assert not Path("out/report.html").exists()
