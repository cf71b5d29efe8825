"""Word links by eflomal (Östling and Tiedemann 2016), an optional extra. It samples, and takes no seed."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.links import read_links
from mmtcheck.errors import InputError


def eflomal_links(train: Bitext, wanted: Bitext) -> list[np.ndarray]:
    """For each wanted pair, the union of both directions' links."""
    try:
        from eflomal import Aligner
    except ImportError as error:
        raise InputError("eflomal (GPL-3) is not installed. Install it with: pip install eflomal") from error
    bitext = wanted + train
    sources, targets = ([" ".join(words) + "\n" for words in side] for side in zip(*bitext, strict=True))
    with TemporaryDirectory() as folder:
        paths = Path(folder, "forward"), Path(folder, "backward")
        Aligner().align(sources, targets, *map(str, paths))
        for path in paths:
            path.write_text("".join(path.read_text().splitlines(keepends=True)[: len(wanted)]))
        return list(map(np.logical_or, *(read_links(path, wanted) for path in paths)))
