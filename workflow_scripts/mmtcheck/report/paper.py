"""The figures that Li, Ataman and Sennrich (2021) print. They are shown only as the paper's."""

from mmtcheck.evaluation.table import Results

# Of each corpus and test set. One of the same name between other languages is not the paper's.
LANGUAGES = {
    **dict.fromkeys(["multi30k", "test2016", "multisense"], ("en", "de")),
    **dict.fromkeys(["multi30k_tr", "ambigcaps"], ("tr", "en")),
}

# Sentences, English words, gender pronouns.
TABLE1 = {
    "multi30k": (31_014, 369_048, 4_181),
    "multi30k_tr": (31_014, 369_048, 4_181),
    "ambigcaps": (91_601, 1_253_400, 109_440),
}

_SYSTEMS = ("transformer", "gated", "gated_wd", "concat", "concat_wd")
# The score and its drop. A drop below 0 is the paper's upward arrow.
_COLUMNS: dict[tuple[str, str], list[tuple[float, float | None]]] = {
    ("test2016", "bleu"): [(40.53, None), (41.22, -0.01), (40.65, 0.19), (39.86, -0.02), (40.07, 0.50)],
    ("multisense", "bleu"): [(26.65, None), (27.09, 0.04), (26.09, -0.15), (25.71, -0.25), (25.72, 0.07)],
    ("multi30k_tr", "bleu"): [(51.64, None), (51.76, -0.04), (51.07, -0.06), (51.34, 0.25), (50.81, 0.90)],
    ("multi30k_tr", "gender_accuracy"): [(67.0, None), (72.2, 0.5), (66.1, -0.5), (72.2, -1.4), (68.7, 3.5)],
    ("ambigcaps", "bleu"): [(35.71, None), (36.68, 1.71), (35.35, 1.28), (37.39, 2.08), (35.55, 2.10)],
    ("ambigcaps", "gender_accuracy"): [(73.9, None), (80.9, 16.5), (79.3, 16.1), (79.4, 18.1), (79.0, 18.2)],
}
TABLE2 = {column: dict(zip(_SYSTEMS, cells, strict=True)) for column, cells in _COLUMNS.items()}


def printed_cells(results: Results, test_set: str, metric: str) -> dict[str, tuple[float, float | None]]:
    """By system, the paper's figures for that column of ours, if its Table 2 has the same. It guided no system."""
    origin = results.origins.get(test_set)
    column = TABLE2.get((test_set, metric), {}) if origin and origin.languages == LANGUAGES.get(test_set) else {}
    return {system: cell for system, cell in column.items() if system not in results.guidance}
