from pathlib import Path

import pytest

from mmtcheck.evaluation.results import CorpusResult, SetResult
from mmtcheck.report.outline import CorpusOutline, Outline
from mmtcheck.report.table1 import table1_rows
from mmtcheck.settings.studies import load_settings
from mmtcheck.text.word_lists import load_pronouns
from support.files import write


@pytest.mark.parametrize(("target", "sentences", "bleu"), [("de", 31_014, [40.53]), ("fr", None, [])])
def test_the_paper_s_figures_stand_only_beside_its_own_languages(target, sentences, bleu):
    counts = dict.fromkeys(["sentences", "photos", "gendered"], 0)
    scored = SetResult(**counts, majority_accuracy=None, verdict_metric="bleu", signatures={}, systems={})
    CorpusResult(sets={"test2016": scored}).save(Path("scores.json"))
    files = dict.fromkeys(["filter_counts", "link_loss", "audit"])
    corpus = CorpusOutline(
        description="",
        evaluation="scores.json",
        tables=[write("pairs.tsv", "caption")],
        languages=("en", target),
        **files,
    )
    outline = Outline(study="mine", labels={}, rules=load_settings().evaluation, corpora={"multi30k": corpus})
    [row] = table1_rows(outline, load_pronouns())
    assert row[4] == sentences
    assert [cells["transformer"][0] for cells in outline.findings().paper.values()] == bleu
