"""Word links by eflomal (Östling and Tiedemann 2016), an optional extra. It samples, and takes no seed."""

from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mmtcheck.alignment.bitext import Bitext
from mmtcheck.alignment.links import read_links
from mmtcheck.errors import InputError


def _lines(bitext: Bitext) -> list[list[str]]:
    return [[" ".join(words) + "\n" for words in side] for side in zip(*bitext, strict=True)]


def eflomal_links(train: Bitext, wanted: Bitext, unseen: bool = False) -> list[np.ndarray]:
    """For each wanted pair, the union of both directions' links.

    With `unseen`, it learns priors from the training text, and aligns the wanted pairs under those.
    """
    try:
        from eflomal import Aligner, calculate_priors, write_priors
    except ImportError as error:
        raise InputError("eflomal (GPL-3) is not installed. Install it with: pip install eflomal") from error
    with TemporaryDirectory() as folder:
        paths, priors = (Path(folder, "forward"), Path(folder, "backward")), StringIO()
        Aligner().align(*_lines(train if unseen else wanted + train), *map(str, paths))
        if unseen:
            write_priors(priors, *calculate_priors(*_lines(train), *(path.read_text().splitlines() for path in paths)))
            for path in paths:
                path.unlink()
            Aligner().align(*_lines(wanted), *map(str, paths), priors_input=StringIO(priors.getvalue()))
        for path in paths:
            path.write_text("".join(path.read_text().splitlines(keepends=True)[: len(wanted)]))
        return list(map(np.logical_or, *(read_links(path, wanted) for path in paths)))
