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


@pytest.mark.parametrize(("male", "women"), [(0.5, 50), (0.8, 50), (0.95, 20), (1, 0)])
def test_a_sample_of_a_sorted_table_is_as_balanced_as_it_can_be(male, women):
    references = sorted(captions(400, male))
    sample = sampled(references, 100)
    assert (len(sample.references), sample.sampled_from) == (100, 400)
    assert sum(line.startswith("She") for line in sample.references) == women
    assert sample.references == [references[int(line)] for line in sample.sources]
    assert set(sample.sources) < set(sampled(references, 150).sources)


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
