"""Parquet and Arrow files, in batches of rows that fit in memory however well the file is compressed."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from mmtcheck.errors import InputError
from mmtcheck.vision.unpacking import UnpackedSize

COLUMNAR_SUFFIXES = (".parquet", ".arrow", ".feather")
BATCH_BYTES, MAX_ROW_BYTES = 2**28, 2**30
# In Arrow, a compressed buffer is its unpacked length in eight bytes, and then a frame of LZ4 or Zstandard.
COMPRESSED_FRAME = re.compile(rb"\x00\x00(?:\x04\x22\x4d\x18|\x28\xb5\x2f\xfd)")


def read_batches(path: Path, most_rows: int, columns: Collection[str] | None = None) -> Iterator[Any]:
    """Each has at least these `columns`. A value that is stored once may fill every row, so count what they hold."""
    import pyarrow

    is_parquet = path.suffix.lower() == ".parquet"
    try:
        yield from _parquet_batches(path, most_rows, columns) if is_parquet else _arrow_batches(path, most_rows)
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"Cannot read {path} as {'Parquet' if is_parquet else 'Arrow'}: {error}") from error


def _rows_at_once(path: Path, most_rows: int, row_bytes: float) -> int:
    if row_bytes > MAX_ROW_BYTES:
        raise InputError(f"A row of {path} may unpack to over {MAX_ROW_BYTES:,} bytes, which is the limit.")
    return max(1, min(most_rows, int(BATCH_BYTES / max(row_bytes, 1))))


def _open_parquet(path: Path, **options: Any) -> Any:
    from pyarrow.parquet import ParquetFile

    # Without these two, a whole group of rows is read at once, and that may be the whole file.
    return ParquetFile(path, buffer_size=2**20, pre_buffer=False, **options)


def _parquet_batches(path: Path, most_rows: int, columns: Collection[str] | None) -> Iterator[Any]:
    with _open_parquet(path) as file:
        size = UnpackedSize(path)
        for number in range(file.num_row_groups):
            group = file.metadata.row_group(number)
            chunks = list(map(group.column, range(group.num_columns)))
            size.add(sum(chunk.total_uncompressed_size for chunk in chunks), sum(chunk.num_values for chunk in chunks))
            if group.num_rows:
                rows = _rows_at_once(path, most_rows, _repeated_bytes(path, file.metadata, number))
                yield from file.iter_batches(rows, [number], columns and list(columns), use_threads=False)


def _repeated_bytes(path: Path, metadata: Any, number: int) -> float:
    """The most that one row of this group can get from values that are stored only once."""
    group, total = metadata.row_group(number), 0.0
    for chunk in map(group.column, range(group.num_columns)):
        name, stored = chunk.path_in_schema, 0
        if "DELTA_BYTE_ARRAY" in chunk.encodings:
            stored = min(chunk.total_uncompressed_size, BATCH_BYTES)
        elif chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
            with _open_parquet(path, metadata=metadata, read_dictionary=[name]) as file:
                # Its first row comes with the whole dictionary.
                stored = next(file.iter_batches(1, [number], [name], use_threads=False)).get_total_buffer_size()
        total += stored * chunk.num_values / group.num_rows
    return total


def _arrow_batches(path: Path, most_rows: int) -> Iterator[Any]:
    """The library `datasets` writes Arrow's stream format, and most others its file format."""
    import pyarrow

    with pyarrow.memory_map(str(path)) as file:
        content, size = memoryview(file.read_buffer()), UnpackedSize(path)
        for frame in COMPRESSED_FRAME.finditer(content):  # pyarrow tells a batch's size only once it is unpacked.
            size.add(int.from_bytes(content[frame.start() - 6 : frame.start()], "little"))
        file.seek(0)
        if bytes(content[:6]) == b"ARROW1":
            reader = pyarrow.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = pyarrow.ipc.open_stream(file)
        for batch in batches:
            rows = _rows_at_once(path, most_rows, min(batch.get_total_buffer_size(), BATCH_BYTES))
            yield from (batch.slice(start, rows) for start in range(0, len(batch), rows))
