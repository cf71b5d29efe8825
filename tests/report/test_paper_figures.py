from pathlib import Path

import pytest

from mmtcheck.evaluation.results import CorpusResult, SetResult, SystemResult
from mmtcheck.report.manifest import CorpusManifest, StudyManifest
from mmtcheck.report.paper import printed_cells
from mmtcheck.report.study import table1_rows
from mmtcheck.settings.studies import load_settings
from mmtcheck.text.word_lists import load_pronouns
from support.files import write


@pytest.mark.parametrize(("target", "sentences", "bleu"), [("de", 31_014, [40.53]), ("fr", None, [])])
def test_the_paper_s_figures_stand_only_beside_its_own_languages_and_unguided_systems(target, sentences, bleu):
    counts = dict.fromkeys(["sentences", "photos", "gendered"], 0)
    guided = SystemResult(seeds=[1], scores=[], cells={}, verdict=None, made_with={"guidance": "1.5"})
    scored = SetResult(
        **counts, majority_accuracy=None, verdict_metric="bleu", signatures={}, systems={"gated": guided}
    )
    CorpusResult(sets={"test2016": scored}).save(Path("scores.json"))
    files = dict.fromkeys(["filter_counts", "link_loss", "audit"])
    corpus = CorpusManifest(
        description="",
        evaluation="scores.json",
        tables=[write("pairs.tsv", "caption")],
        languages=("en", target),
        **files,
    )
    manifest = StudyManifest(study="mine", labels={}, rules=load_settings().evaluation, corpora={"multi30k": corpus})
    [row] = table1_rows(manifest, load_pronouns())
    assert row[4] == sentences
    printed = printed_cells(manifest.results(), "test2016", "bleu")
    assert ([printed["transformer"][0]] if printed else []) == bleu
    assert "gated" not in printed
