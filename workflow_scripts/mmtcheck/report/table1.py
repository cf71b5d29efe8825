"""Table 1: how large each corpus is, and how often it states a gender."""

from collections.abc import Iterator, Mapping

from mmtcheck.corpora.rows import read_rows
from mmtcheck.report.outline import Outline
from mmtcheck.report.paper import LANGUAGES, TABLE1
from mmtcheck.storage.tsv import Cell
from mmtcheck.text.gender import Entry, words_of

COUNTS = ["sentences", "words", "gender_pronouns"]
HEADER = ["corpus", *COUNTS, *(f"{count}_paper" for count in COUNTS), "note"]


def table1_rows(outline: Outline, pronouns: Mapping[str, Entry]) -> Iterator[list[Cell]]:
    """Words are split at spaces, on the English side, over the training, validation and first test set."""
    for name, corpus in outline.corpora.items():
        if not corpus.tables:
            continue
        source_is_english = corpus.languages[0] == "en" != corpus.languages[1]
        rows = [row for table in corpus.tables for row in read_rows(table)]
        english = [row.source if source_is_english else row.caption for row in rows]
        words = sum(len(sentence.split()) for sentence in english)
        stated = sum(word in pronouns for sentence in english for word in words_of(sentence))
        printed = TABLE1.get(name) if LANGUAGES.get(name) == corpus.languages else None
        yield [name, len(rows), words, stated, *(printed or (None, None, None)), corpus.description]
