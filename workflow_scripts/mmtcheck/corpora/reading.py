"""The one way in which a study and `make-test` read a corpus of captions, whatever its layout."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mmtcheck.corpora.captions import read_captions, with_translations
from mmtcheck.corpora.flickr8k import ENGLISH, TURKISH_LINE, Translated, read_flickr8k_cn, read_flickr8k_tr
from mmtcheck.corpora.rows import Row, mostly
from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import Layout, Role
from mmtcheck.storage.files import stream_lines


class Captions(NamedTuple):
    """`translated` says what was mended or left out, where the layout has damaged lines."""

    rows: Iterable[Row]
    translated: Translated | None = None


def read_corpus(
    paths: Sequence[Path], layout: Layout | None, columns: Mapping[Role, str], translations: Path | None
) -> Captions:
    if layout == "flickr8k_tr":
        if translations is None:
            raise InputError("The layout flickr8k_tr needs the Turkish file as --translations.")
        translated = read_flickr8k_tr(read_captions(paths, columns), translations)
        log.info(f"{translations}: mended the keys of {len(translated.mended):,} lines.")
        for cause, lines in translated.left_out.items():
            numbers = some_of(list(map(str, lines)))
            log.info(f"{translations}: left out {len(lines):,} lines, each as {cause}: {numbers}.")
        return Captions(translated.rows, translated)
    rows = read_flickr8k_cn(paths[0]) if layout == "flickr8k_cn" else read_captions(paths, columns)
    return Captions(with_translations(rows, paths[0], translations) if translations else rows)


def layout_of(captions: Path, translations: Path | None) -> Layout | None:
    """As far as the files tell it."""
    if any(captions.glob(f"{ENGLISH}.txt*")):
        return "flickr8k_cn"
    first_lines = islice(stream_lines(translations), 20) if translations else ()
    return "flickr8k_tr" if mostly([bool(TURKISH_LINE.fullmatch(line)) for line in first_lines]) else None
