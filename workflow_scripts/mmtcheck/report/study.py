"""What a study's page has beyond its results: the corpora, their leaks, and where it all came from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from mmtcheck.alignment.leaks import Audit, Hidden
from mmtcheck.corpora.rows import read_rows
from mmtcheck.corpora.splits import Removals
from mmtcheck.evaluation.results import CorpusResult
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.report import checksums
from mmtcheck.report.outline import CorpusOutline, Outline, Provenance
from mmtcheck.storage.files import read_json
from mmtcheck.storage.tsv import read_tsv


def funnel(corpus: CorpusOutline) -> list[tuple[str, int]]:
    """How many captions are left after each stage, and where they end up."""
    splits = Counter(row.split for table in corpus.tables for row in read_rows(table))
    removed = {}
    if corpus.removals and corpus.removals.exists():
        removed = Removals.load(corpus.removals).removed
    left = splits.total() + sum(removed.values())
    if corpus.filter_counts:
        counts = read_json(corpus.filter_counts)
        left = counts["read"]
        removed = counts["removed"] | removed
        if others := left - sum(removed.values()) - splits.total():
            removed["no photo, an ignored split, or a leak"] = others
    stages = [("captions read", left)] if removed or corpus.filter_counts else []
    for cause, count in removed.items():
        left -= count
        stages.append((f"left after removing {count:,}: {cause}", left))
    return stages + [(f"{name} split", count) for name, count in splits.most_common()]


def study_sections(outline: Outline, provenance: Provenance) -> dict[str, object]:
    corpora = outline.corpora
    return {
        "funnels": {name: funnel(corpus) for name, corpus in corpora.items() if corpus.tables},
        "link_loss": {name: list(read_tsv(c.link_loss)) for name, c in corpora.items() if c.link_loss},
        "audits": {
            name: (Audit.load(c.audit), CorpusResult.load(c.evaluation).sets) for name, c in corpora.items() if c.audit
        },
        "hidden": {name: Hidden.load(c.hidden) for name, c in corpora.items() if c.hidden},
        "settings": provenance.settings,
    }


def study_checksums(provenance: Provenance, photos: Mapping[str, Sequence[Path]]) -> dict[str, str]:
    found = checksums.of_files(provenance.data_files)
    for name, folder in provenance.tests.items():
        found |= checksums.of_files([folder / "source.txt", folder / "reference.txt"])
        found |= checksums.of_photos(name, photos.get(name, ()), TestSet.load(folder).photos)
    return found
