"""We count n-grams ourselves, so every count is held to sacrebleu's."""

from pathlib import Path

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from mmtcheck.metrics.registry import metric_named
from mmtcheck.outputs.run import Run
from mmtcheck.storage.files import read_lines
from mmtcheck.testsets.test_set import References, TestSet

PIECES = [*"aab Bb  3.,-'\t\xa0女猫😀", " a b", " a b c d", "&amp;", "<skipped>", "-\n", "\U0010ffff"]
SENTENCE = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def counts_of(name, references, outputs, language="en"):
    test = TestSet(Path(), [], references[0], [], references[1:], language=language)
    run = Run({f"wrong{number}": lines for number, lines in enumerate(outputs)})
    [counts] = metric_named(name).statistics(References(test, {}), [run])
    return [rows.astype(float) for rows in counts.values()]


def assert_as_sacrebleu(references, outputs, language="en"):
    bleu, chrf = sacrebleu.BLEU(trg_lang=language, force=True), sacrebleu.CHRF()
    for lines, rows in zip(outputs, counts_of("sacrebleu", references, outputs, language), strict=True):
        theirs = bleu.corpus_score(lines, references)
        assert rows.sum(0).tolist() == [theirs.sys_len, theirs.ref_len, *theirs.counts, *theirs.totals]
        assert metric_named("sacrebleu").formula(rows.sum(0)) == pytest.approx(theirs.score, rel=1e-12)
    for lines, rows in zip(outputs, counts_of("chrf", references, outputs, language), strict=True):
        assert metric_named("chrf").formula(rows.sum(0)) == chrf.corpus_score(lines, references).score


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("reference_files", [1, 3])
@given(lines=st.lists(st.lists(SENTENCE, min_size=5, max_size=5), min_size=1, max_size=4))
def test_any_text_counts_as_in_sacrebleu(lines, reference_files, language):
    files = [list(texts) for texts in zip(*lines, strict=True)]
    assert_as_sacrebleu(files[:reference_files], files[2:], language)


def test_a_vocabulary_too_large_for_one_number_keeps_its_ngrams_apart():
    words = [f"w{number}" for number in range(70_000)]
    [rows] = counts_of("sacrebleu", [[" ".join(words)]], [[" ".join(words[::-1] + words[-10:])]])
    assert rows.tolist() == [[70_010, 70_000, 70_000, 9, 8, 7, 70_010, 70_009, 70_008, 70_007]]


def test_lines_keep_their_counts_across_batches(monkeypatch):
    references = [[" ".join("abcdefg"[: 1 + line % 7]) for line in range(250)]]
    outputs = [[text if line % step else "a c" for line, text in enumerate(references[0])] for step in (2, 3)]
    at_once = counts_of("chrf", references, outputs)
    monkeypatch.setattr("mmtcheck.metrics.metric.TEXTS_AT_ONCE", 1)
    assert np.array_equal(counts_of("chrf", references, outputs), at_once)
    assert_as_sacrebleu(references, outputs)


def test_real_captions_against_two_references(data_dir):
    captions = read_lines(data_dir / "flickr8k/captions.tsv")[1:1501]
    first, second, *outputs = ([row.split("\t")[1] for row in captions[start::5]] for start in range(4))
    assert_as_sacrebleu([first, second], outputs)
