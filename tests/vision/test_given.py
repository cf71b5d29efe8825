from pathlib import Path

import numpy as np
import pytest

from mmtcheck.vision.features import ImageFeatures
from support.files import write

NAMES = ["a.jpg", "more/b.jpg"]
GRIDS = np.random.default_rng(0).random((2, 4, 7)).astype(np.float16)


def index(mmtcheck, given, status=0):
    write("rows.tsv", "caption\timage", *(f"x\t{name}" for name in NAMES))
    return mmtcheck("features", "rows.tsv", "--given", given, "-o", "cache/index.json", status=status).err


def as_archive(arrays):
    np.savez("own.npz", **dict(zip(NAMES, arrays, strict=False)))
    return "own.npz"


def as_folder(arrays):
    Path("own").mkdir()
    for name, array in zip(["a.npy", "b.JPG.npy"], arrays, strict=True):
        np.save(f"own/{name}", array[None])
    return "own"


def as_rows(arrays):
    np.save("own.npy", arrays[[1, 0, 1]].astype(float))
    write("own.txt", "b.jpg#0", "a", "b.jpg#1", "")
    return "own.npy"


@pytest.mark.parametrize("save", [as_archive, as_folder, as_rows])
@pytest.mark.parametrize("shape", ["vector", "cells", "channels last", "channels first"])
def test_every_layout_gives_the_same_features(save, shape, mmtcheck):
    squares = GRIDS.reshape(2, 2, 2, 7)
    arrays = {
        "vector": GRIDS[:, 0],
        "cells": GRIDS,
        "channels last": squares,
        "channels first": np.moveaxis(squares, 3, 1),
    }
    index(mmtcheck, save(arrays[shape]))
    wanted = GRIDS[:, :1] if shape == "vector" else GRIDS
    assert (ImageFeatures(Path("cache/index.json"), "grid").read(NAMES) == wanted).all()
    assert ImageFeatures(Path("cache/index.json"), "pooled").read(NAMES) == pytest.approx(wanted.mean(1), abs=1e-3)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ([GRIDS[0]], "no features for 1 of 2 photos: more/b.jpg"),
        ([GRIDS[0], GRIDS[0, :3]], "differ in shape: [4, 7] for a.jpg and [3, 7] for more/b.jpg"),
        ([GRIDS[0], np.full((4, 7), 1e6)], "beyond ±65,504"),
        ([GRIDS[0], np.array([{}])], "no NumPy file of numbers"),
    ],
)
def test_features_that_do_not_fit_are_refused(arrays, message, mmtcheck):
    assert message in index(mmtcheck, as_archive(arrays), status=2)


def test_rows_need_a_name_each_and_a_photo_one_row(mmtcheck):
    np.save("own.npy", GRIDS)
    assert "Cannot tell which photos" in index(mmtcheck, "own.npy", status=2)
    write("own.txt", "a.jpg")
    assert "2 rows, but own.txt names 1" in index(mmtcheck, "own.npy", status=2)
    np.save("own.npy", GRIDS[[0, 1, 1]])
    write("own.txt", "a.jpg", "b.jpg", "a.jpg")
    assert "two different features" in index(mmtcheck, "own.npy", status=2)
