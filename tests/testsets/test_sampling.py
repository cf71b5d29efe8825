from pathlib import Path

import pytest

from mmtcheck.settings.studies import load_settings
from mmtcheck.testsets.sampling import sample_of
from mmtcheck.testsets.test_set import TestSet
from support.scoring import captions

SETTINGS = load_settings()


def sampled(references, count, sources=None, photos=None):
    numbers = list(map(str, range(len(references))))
    test = TestSet(Path(), sources or numbers, references, photos or numbers)
    return sample_of(test, count, SETTINGS)


@pytest.mark.parametrize("male", [0.5, 0.9])
def test_a_sample_of_a_sorted_table_has_the_whole_set_s_shares(male):
    references = sorted(captions(2000, male))
    sample = sampled(references, 400)
    assert (len(sample.references), sample.sampled_from) == (400, 2000)
    assert sum(line.startswith("He") for line in sample.references) == pytest.approx(400 * male, abs=20)
    assert sample.references == [references[int(line)] for line in sample.sources]
    assert set(sample.sources) < set(sampled(references, 500).sources)


def test_a_photo_with_more_lines_has_more_of_the_sample():
    references = ["A dog runs."] * 1500 + ["A cat sleeps."] * 500
    sample = sampled(references, 400, photos=[f"dog{line // 5}" for line in range(1500)] + list(map(str, range(500))))
    assert sample.references.count("A dog runs.") == pytest.approx(300, abs=20)


def test_lines_without_a_gender_keep_their_share_and_no_photo_comes_twice():
    references = captions(200) + ["A dog runs."] * 600
    sample = sampled(references, 160, photos=[str(line // 4) for line in range(800)])
    assert len(set(sample.photos)) == 160
    assert sample.references.count("A dog runs.") == pytest.approx(120, abs=10)


def test_partners_stay_together_however_far_apart():
    sample = sampled([f"Satz {line}" for line in range(60)], 9, sources=[str(line % 30) for line in range(60)])
    assert (len(sample.references), len(sample.partners)) == (10, 10)


def test_a_limit_past_the_end_is_no_sample():
    assert sampled(captions(10), 10).sampled_from is None
