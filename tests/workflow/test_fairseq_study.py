from support.files import table
from support.workflow import SMOKE, snakemake


def test_fairseq_fills_the_same_table(fairseq_python):
    """One system, as each call of fairseq is slow to start. The parity tests run the other architectures."""
    engine = ["engine=fairseq", f"fairseq={{python: {fairseq_python}}}"]
    snakemake(".", *SMOKE, *engine, "systems=[concat_wd]", "wrong_images={draws: 1}")
    [row] = table("results/table2.tsv")
    assert float(row["synthetic_bleu"]) > 1
    assert row["synthetic_bleu_drop"] != "NA"
    losses = [
        float(epoch["valid_loss"]) for epoch in table("results/smoke/synthetic/concat_wd/seed1/model/history.tsv")
    ]
    assert len(losses) == 6
    assert losses[-1] < 0.7 * losses[0]
