"""Peak memory for reading 10,000 photos from one Parquet file. Each is 150 kB of synthetic bytes, and is not decoded.

python benchmarks/photos_in_a_table.py
"""

import multiprocessing
import os
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.reading import read_test
from mmtcheck.vision.photos import read_photos

PHOTOS, PHOTO_BYTES = 10_000, 150_000


def write(path: Path, rows_in_a_group: int) -> None:
    import pyarrow.parquet

    photos = ({"bytes": b"\xff\xd8\xff" + os.urandom(PHOTO_BYTES), "path": None} for _ in range(PHOTOS))
    rows = [{"source": "O koşuyor.", "reference": "She runs.", "image": photo} for photo in photos]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path, row_group_size=rows_in_a_group)


def read(path: Path, rows_in_a_group: int) -> None:
    test = read_test(path, load_settings())
    count = sum(1 for _ in read_photos(test.files.photos, test.photos))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"groups of {rows_in_a_group:,} rows: {count:,} photos, {time.process_time():.0f} CPU s, {megabytes} MB")


def main() -> None:
    for rows_in_a_group in (100, PHOTOS):
        with TemporaryDirectory() as folder:
            for step in (write, read):  # each in a process of its own, so that the peak is the reader's
                process = multiprocessing.Process(target=step, args=(Path(folder, "test.parquet"), rows_in_a_group))
                process.start()
                process.join()


if __name__ == "__main__":
    main()
