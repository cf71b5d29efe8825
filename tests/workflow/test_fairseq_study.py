from support.files import table
from support.workflow import SMOKE, snakemake


def test_fairseq_fills_the_same_table(fairseq_python):
    engine = ["engine=fairseq", f"fairseq={{python: {fairseq_python}}}"]
    snakemake(".", *SMOKE, *engine, "systems=[transformer,concat_wd]", "wrong_images={draws: 1}")
    rows = table("results/table2.tsv")
    assert [row["synthetic_bleu_drop"] == "NA" for row in rows] == [True, False]
    for row in rows:
        losses = [
            float(e["valid_loss"]) for e in table(f"results/smoke/synthetic/{row['system']}/seed1/model/history.tsv")
        ]
        assert len(losses) == 6
        assert losses[-1] < 0.7 * losses[0]
        assert float(row["synthetic_bleu"]) > 1
