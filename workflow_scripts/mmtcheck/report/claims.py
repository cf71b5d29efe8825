"""A sentence for a paper that says what a verdict allows, and no more."""

from mmtcheck import __version__
from mmtcheck.evaluation.results import SystemResult
from mmtcheck.evaluation.table import Results
from mmtcheck.metrics.registry import metric_named
from mmtcheck.report.overview import VerdictCell
from mmtcheck.report.wording import IN_A_WORD
from mmtcheck.testsets.conditions import WRONG
from mmtcheck.verdict.evidence import Reason
from mmtcheck.wording import counted, p_value


def claim(results: Results, cell: VerdictCell) -> str | None:
    """None for a quick check, where the scores may not be those of translations, and where cautions mean that they
    count lines which the test left out.
    """
    found = cell.found
    if not found or not found.verdict or not cell.metric or cell.cautions or results.is_quick:
        return None
    if found.reason_code in IN_A_WORD.keys() - {Reason.WRONG_PHOTOS_BETTER}:
        return None
    metric = metric_named(found.verdict_metric or cell.metric.name)
    drop = found.cells[metric.name].drop
    if drop is None or drop.low is None:
        return None
    where, system = _where(results, cell.test_set), results.labels[cell.system]
    spread = f"95% interval {metric.interval(drop)}"
    if drop.low == drop.high:  # Outputs that all agree have no interval, and "0.0 to 0.0" would claim certainty.
        spread = "with no spread over photos"
        if found.verdict != "uses image" and metric.name == found.leading_metric and found.at_most is not None:
            spread = f"at most {metric.number(found.at_most)}"
    size = f"drop {metric.number(drop.value)}, {spread}"
    margin = metric.amount(results.sets[cell.test_set].margin(cell.system, metric.name))
    if found.verdict == "ignores image":
        said = f"wrong photos change the {metric.label} of {system} by less than {margin} ({size})"
        said += ", and no other metric shows an effect."
    elif found.reason_code is Reason.WRONG_PHOTOS_BETTER:
        said = f"wrong photos raise the {metric.label} of {system} by {metric.amount(drop.value)} ({size}), so the "
        said += "image has an effect, in the wrong direction."
    elif found.verdict == "inconclusive":
        said = f"we could neither show nor rule out an effect of the image on the {metric.label} of {system} ({size})."
    else:
        change = f"{'raise' if drop.value < 0 else 'lower'} its {metric.label} by {metric.amount(drop.value)}"
        seeds = f" in {found.seeds_using} of {len(found.seeds)} seeds" if found.seeds[1:] else ""
        mean = "on average, " if seeds else ""
        said = f"{system} uses the image{seeds}: {mean}wrong photos {change} ({spread})."
        if found.slight:
            said += f" The effect is slight, under our margin of {margin}."
    return f"On {where}, {said} {_method(found)}{_standing(results, cell)}"


def _where(results: Results, test_set: str) -> str:
    result = results.sets[test_set]
    name = f"the synthetic test set {test_set}" if results.is_synthetic(test_set) else test_set
    size = counted(result.sentences, "sentence")
    if result.sampled_from:
        size = f"a sample of {result.sentences:,} of its {result.sampled_from:,} sentences"
    if result.photos < result.sentences:  # Equal numbers may only mean that no list of photos was given.
        size += f", on {counted(result.photos, 'photo')}"
    return f"{name} ({size})"


def _method(found: SystemResult) -> str:
    draws = len({score.condition for score in found.scores if WRONG.covers(score.condition)})
    # It tests whether right photos do better.
    p = (
        ""
        if found.p_value is None or found.reason_code is Reason.WRONG_PHOTOS_BETTER
        else f"{p_value(found.p_value)}; "
    )
    return f"We used a permutation test with {counted(draws, 'draw')} of wrong photos ({p}mmtcheck {__version__})."


def _standing(results: Results, cell: VerdictCell) -> str:
    if cell.p_in_table is None:
        return ""
    alone = f" This test stands alone: it is not corrected for being one of {len(results.corrected_verdicts)}"
    return f"{alone}, which would give {p_value(cell.p_in_table)}." if cell.state == "uses image" else f"{alone}."
