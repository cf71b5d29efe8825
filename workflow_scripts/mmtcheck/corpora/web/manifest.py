"""The manifest: what became of each caption's photo. Handed to someone else, it rebuilds the corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mmtcheck.corpora.rows import Row
from mmtcheck.corpora.web.photo_store import OK, DownloadResult
from mmtcheck.storage.files import Cell, check_format, plain_suffix, read_tsv, stream_lines, write_tsv
from mmtcheck.text.gender import Entry, Gender, gender_of, words_of

FORMAT = 1
REQUIRED = ["url", "status", "path", "sha256", "caption"]
LOSS_HEADER = ["status", "captions", "male", "female", "undetermined", "percent_of_male", "percent_of_female"]


class Link(NamedTuple):
    """`expected_sha256` is set in a rebuilt corpus, for each photo that the original had."""

    url: str
    status: str = ""
    path: str = ""
    sha256: str = ""
    caption: str = ""
    source: str = ""
    split: str = ""
    duplicate_of: str = ""
    expected_sha256: str = ""

    @property
    def original_sha256(self) -> str:
        return self.expected_sha256 or (self.sha256 if self.status == OK else "")


def is_manifest(path: Path) -> bool:
    return plain_suffix(path) == ".tsv" and set(REQUIRED) <= set(next(stream_lines(path), "").split("\t"))


def read_manifest(path: Path) -> list[Link]:
    links = []
    for cells in read_tsv(path, REQUIRED):
        version = cells.get("format", "1")
        check_format(path, {"format": int(version) if version.isdigit() else None}, FORMAT)
        links.append(Link(*(cells.get(name, "") for name in Link._fields)))
    return links


def write_manifest(path: Path, links: Sequence[Link]) -> None:
    write_tsv(path, [*Link._fields, "format"], ([*link, FORMAT] for link in links))


def links_of(rows: Sequence[Row], outcomes: Mapping[str, DownloadResult], placeholder_urls: int) -> list[Link]:
    """One picture behind many URLs is a placeholder. Behind a few, it is one photo with several captions."""
    urls_of = defaultdict(list)
    for url in dict.fromkeys(row.image for row in rows):
        urls_of[outcomes[url].path].append(url)
    links = []
    for row in rows:
        outcome = outcomes[row.image]
        link = Link(row.image, outcome.status, "", "", row.caption, row.source, row.split)
        urls = urls_of[outcome.path]
        if outcome.status == OK and len(urls) >= placeholder_urls:
            link = link._replace(status="placeholder", sha256=outcome.sha256)
        elif outcome.status == OK:
            first = "" if urls[0] == link.url else urls[0]
            link = link._replace(path=outcome.path, sha256=outcome.sha256, duplicate_of=first)
        links.append(link)
    return links


def rebuilt(links: Sequence[Link], outcomes: Mapping[str, DownloadResult]) -> Iterator[Link]:
    """A photo counts only if it is byte for byte the original's. What the original lacked stays out."""
    found = {outcome.sha256: outcome for outcome in outcomes.values() if outcome.status == OK}
    for link in links:
        if not (expected := link.original_sha256):
            yield link
        elif expected in found:
            yield link._replace(status=OK, path=found[expected].path, sha256=expected, expected_sha256=expected)
        else:
            outcome = outcomes[link.url]
            status = "changed" if outcome.status == OK else outcome.status
            yield link._replace(status=status, path="", sha256=outcome.sha256, expected_sha256=expected)


def original_rows(links: Sequence[Link]) -> list[Row]:
    """The corpus as it first was, with each photo named by its content. Splits are drawn on this."""
    return [
        Row(link.caption, link.original_sha256, link.source, link.split)
        for link in links
        if link.original_sha256 and link.caption
    ]


def with_photos(rows: Sequence[Row], links: Sequence[Link]) -> list[Row]:
    """Those of the original rows whose photo is at hand, under its path."""
    paths = {link.sha256: link.path for link in links if link.status == OK}
    return [row._replace(image=paths[row.image]) for row in rows if row.image in paths]


def completed(links: Sequence[Link], pairs: Sequence[Row]) -> list[Link]:
    """The links with the finished corpus's splits and translations, so that a rebuild need not make them again."""
    finished = {(row.image, row.caption): row for row in pairs}
    return [
        link._replace(source=row.source, split=row.split) if (row := finished.get((link.path, link.caption))) else link
        for link in links
    ]


def link_loss(links: Sequence[Link], lexicon: Mapping[str, Entry]) -> Iterator[list[Cell]]:
    """Captions by status and gender. If one gender loses more links, the corpus is skewed."""
    counts = Counter((link.status, gender_of(words_of(link.caption), lexicon)) for link in links)
    totals = {gender: sum(count for (_, of), count in counts.items() if of is gender) for gender in Gender}
    for status, count in Counter(link.status for link in links).most_common():
        shares = [round(100 * counts[status, gender] / total, 1) if total else None for gender, total in totals.items()]
        yield [status, count, *(counts[status, gender] for gender in [*Gender, None]), *shares]
