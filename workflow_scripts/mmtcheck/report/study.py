"""What a study reports beyond its results: Table 1, how each corpus was made, and its leaks."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from mmtcheck.alignment.leaks import Audit, Hidden
from mmtcheck.corpora.rows import read_rows
from mmtcheck.corpora.splits import Removals
from mmtcheck.discovery.results import SUMMARY_FILE, Summary
from mmtcheck.evaluation.results import CorpusResult
from mmtcheck.report.discovery import headline, remarks
from mmtcheck.report.manifest import CorpusManifest, StudyManifest
from mmtcheck.report.paper import LANGUAGES, TABLE1
from mmtcheck.storage.files import Cell, read_json, read_tsv
from mmtcheck.text.gender import Entry, words_of
from mmtcheck.wording import sentences

COUNTS = ["sentences", "words", "gender_pronouns"]
TABLE1_HEADER = ["corpus", *COUNTS, *(f"{count}_paper" for count in COUNTS), "note"]


def table1_rows(manifest: StudyManifest, pronouns: Mapping[str, Entry]) -> Iterator[list[Cell]]:
    """How large each corpus is, and how often it states a gender.

    Words are split at spaces, on the English side, over the training, validation and first test set.
    """
    for name, corpus in manifest.corpora.items():
        if not corpus.tables:
            continue
        source_is_english = corpus.languages[0] == "en" != corpus.languages[1]
        rows = [row for table in corpus.tables for row in read_rows(table)]
        english = [row.source if source_is_english else row.caption for row in rows]
        words = sum(len(sentence.split()) for sentence in english)
        stated = sum(word in pronouns for sentence in english for word in words_of(sentence))
        printed = TABLE1.get(name) if LANGUAGES.get(name) == corpus.languages else None
        yield [name, len(rows), words, stated, *(printed or (None, None, None)), corpus.description]


def funnel(corpus: CorpusManifest) -> list[tuple[str, int]]:
    """How many captions are left after each stage, and where they end up."""
    main, *others = (Counter(row.split for row in read_rows(table)) for table in corpus.tables)
    splits = sum(others, main)
    removed = {}
    if corpus.removals and corpus.removals.exists():
        removed = Removals.load(corpus.removals).removed
    left = splits.total() + sum(removed.values())
    if corpus.filter_counts:
        counts = read_json(corpus.filter_counts)
        left = counts["read"]
        removed = counts["removed"] | removed
        if rest := left - sum(removed.values()) - main.total():
            removed["no photo, an ignored split, or a leak"] = rest
    stages = [("captions read", left)] if removed or corpus.filter_counts else []
    for cause, count in removed.items():
        left -= count
        stages.append((f"left after removing {count:,}: {cause}", left))
    return stages + [(f"{name} split", count) for name, count in splits.most_common()]


def _discovery(folder: Path) -> tuple[str, Summary]:
    found = Summary.load(folder / SUMMARY_FILE)
    return sentences(headline(found), *remarks(found)), found


def study_sections(manifest: StudyManifest) -> dict[str, object]:
    corpora = manifest.corpora
    return {
        "funnels": {name: funnel(corpus) for name, corpus in corpora.items() if corpus.tables},
        "link_loss": {name: list(read_tsv(c.link_loss)) for name, c in corpora.items() if c.link_loss},
        "audits": {
            name: (Audit.load(c.audit), CorpusResult.load(c.evaluation).sets) for name, c in corpora.items() if c.audit
        },
        "hidden": {name: Hidden.load(c.hidden) for name, c in corpora.items() if c.hidden},
        "discoveries": {name: _discovery(c.discovery) for name, c in corpora.items() if c.discovery},
    }
