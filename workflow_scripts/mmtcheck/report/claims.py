"""Sentences for a paper that say what a verdict or a comparison allows, and no more."""

from collections.abc import Sequence
from itertools import combinations
from math import isclose

from mmtcheck import __version__
from mmtcheck.evaluation.results import PairedTest, SystemResult
from mmtcheck.evaluation.table import Results
from mmtcheck.metrics.metric import Metric
from mmtcheck.metrics.registry import metric_named
from mmtcheck.report.overview import VerdictCell
from mmtcheck.report.wording import IN_A_WORD, overrides_in_words, overriding
from mmtcheck.stats.bootstrap import Estimate
from mmtcheck.stats.significance import LEVEL
from mmtcheck.verdict.evidence import NOT_OF_TRANSLATIONS, Reason
from mmtcheck.wording import counted, listed, p_value, sentences


def claim(results: Results, cell: VerdictCell) -> str | None:
    """None for a quick check, where the scores may not be those of translations, and where there are cautions."""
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
        said = f"{system} uses the image: wrong photos {change} ({spread})."
        if found.seeds[1:]:
            said = f"{system} uses the image in {found.seeds_using} of {len(found.seeds)} seeds. On average, wrong "
            said += f"photos {change} ({spread}, which allows for the spread between seeds)."
        if found.slight:
            said += f" The effect is slight, under our margin of {margin}."
    overrides = overrides_in_words(found) if overriding(found) else ""
    return sentences(f"On {where}, {said}", _method(found), _standing(results, cell), overrides)


def comparisons(results: Results) -> list[str]:
    """One for every two systems that have a verdict on a test set."""
    said = [comparison(results, name, pair) for name, pair in results.comparisons]
    tested = {(name, pair.first, pair.second) for name, pair in results.comparisons}
    for name, result in () if results.is_quick else results.sets.items():
        for pair in combinations((system for system, found in result.systems.items() if found.verdict), 2):
            if (name, *pair) not in tested:
                both = listed([results.labels[system] for system in pair])
                said.append(f"On {name}, {both} are not compared, since no metric scores both on any sound line.")
    return said


def comparison(results: Results, test_set: str, pair: PairedTest) -> str:
    """Of the test that leads. The system with the larger drop comes first."""
    corrected = results.corrected_comparisons.get((test_set, pair.first, pair.second))
    pair = pair.larger_drop_first()
    assert pair.drop_difference
    drop, score, names = pair.drop_difference, pair.difference, [pair.first, pair.second]
    systems, metric = [results.sets[test_set].systems[name] for name in names], metric_named(pair.metric)
    labels = [results.labels[name] for name in names]
    if obstacle := _why_not_compared(labels, systems):
        return f"On {test_set}, {listed(labels)} are not compared, since {obstacle}."

    spread = _spread(metric, score if score.value >= 0 else score.negated())
    tested = counted(pair.drop_lines or 0, "sentence")
    has_faults = any(line.outcome == "left out" for found in systems for line in found.lines)
    on_sound, on_all = ("", "")
    if has_faults and metric.policy.reads_translations:
        on_sound, on_all = f"on the {tested} with no fault in either,", " and on all lines"
    method = f"We used one two-sided test on {tested}, paired by photo"
    if any(found.seeds[1:] for found in systems):
        method += ", with the spread between seeds"
    doubtful = [label for label, found in zip(labels, systems, strict=True) if found.cautions]
    return sentences(
        f"On {_where(results, test_set)}, {_who_looks_more(labels, systems, drop)}:",
        on_sound,
        _larger_drop(metric, systems, drop),
        f"With the right photos{on_all}, its {metric.label} is {metric.change(score.value)} ({spread}).",
        f"{method} (mmtcheck {__version__}).",
        _alone(len(results.corrected_comparisons), corrected if (drop.p or 1) < LEVEL else None) if corrected else "",
        _in_other_metrics(results, test_set, pair) if (drop.p or 1) >= LEVEL else "",
        f"[Read the cautions of {listed(doubtful)} before you cite this.]" if doubtful else "",
    )


def _in_other_metrics(results: Results, test_set: str, lead: PairedTest) -> str:
    """For the author, who would otherwise take the two systems for alike."""
    same = results.sets[test_set].tests_between(lead.first, lead.second)
    differing = [pair for pair in same if pair.drop_difference and (pair.drop_difference.p or 1) < LEVEL]
    labels = listed([metric_named(pair.metric).label for pair in differing])
    return f"[Outside that test, their drops differ in {labels}: see the table of all pairs.]" if labels else ""


def _why_not_compared(labels: Sequence[str], systems: Sequence[SystemResult]) -> str:
    for label, found in zip(labels, systems, strict=True):
        if found.reason_code in NOT_OF_TRANSLATIONS:
            return f"{label} {IN_A_WORD[found.reason_code]}"
        if found.reason_code is Reason.PHOTO_IN_DOUBT:
            return f"the photo may not reach {label}"
    if all(found.reason_code is Reason.AT_CEILING for found in systems):
        return "both are nearly always right under every photo"
    return ""


def _who_looks_more(labels: Sequence[str], systems: Sequence[SystemResult], drop: Estimate) -> str:
    """A drop can also be the larger one because wrong photos help the other system."""
    if (drop.p or 1) >= LEVEL:
        return f"we could not show that {labels[0]} uses the image more than {labels[1]}, or less"
    if systems[0].verdict == "uses image" and systems[1].reason_code is not Reason.WRONG_PHOTOS_BETTER:
        return f"{labels[0]} uses the image more than {labels[1]}"
    return f"{labels[0]} reacts to the image otherwise than {labels[1]}"


def _larger_drop(metric: Metric, systems: Sequence[SystemResult], drop: Estimate) -> str:
    ours, theirs = (cell.value for found in systems if (cell := found.cells[metric.name].drop))
    figures = [_spread(metric, drop), "" if drop.p is None else p_value(drop.p)]
    # Where faults leave the two with different lines, their own drops are not the ones that were compared.
    if isclose(ours - theirs, drop.value, abs_tol=1e-6):
        figures.insert(0, f"{metric.number(ours)} against {metric.number(theirs)}")
    size = f"{metric.amount(drop.value)} larger" if drop.value else "the same"
    return f"its drop in {metric.label} with wrong photos is {size} ({'; '.join(filter(None, figures))})."


def _spread(metric: Metric, found: Estimate) -> str:
    if found.low is None:
        return metric.interval(found)
    if found.low == found.high:
        return "no spread over photos"
    return f"95% interval of the difference {metric.interval(found)}"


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
    draws = len(found.wrong_draws)
    # It tests whether right photos do better.
    p = (
        ""
        if found.p_value is None or found.reason_code is Reason.WRONG_PHOTOS_BETTER
        else f"{p_value(found.p_value)}; "
    )
    test = "a permutation test of each seed" if found.seeds[1:] else "a permutation test"
    clearest = "in the clearest, corrected for their number, " if p and found.seeds[1:] else ""
    return f"We used {test} with {counted(draws, 'draw')} of wrong photos ({clearest}{p}mmtcheck {__version__})."


def _standing(results: Results, cell: VerdictCell) -> str:
    if cell.p_in_table is None:
        return ""
    return _alone(len(results.corrected_verdicts), cell.p_in_table if cell.state == "uses image" else None)


def _alone(tests: int, corrected: float | None) -> str:
    alone = f"This test stands alone: it is not corrected for being one of {tests}"
    return f"{alone}." if corrected is None else f"{alone}, which would give {p_value(corrected)}."
