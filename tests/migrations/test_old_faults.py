"""What an earlier release made is made again only where its data has a fault that is mended since."""

from types import SimpleNamespace

import pytest

from mmtcheck.migrations.records import has_old_fault
from support.files import write


def manifest(busy, dead):
    statuses = ["ok"] * 100 + ["http_429"] * busy + ["http_404", "dns_failure"] * dead
    return ["url\tstatus", *(f"http://a.example/{number}\t{status}" for number, status in enumerate(statuses))]


@pytest.mark.parametrize(
    ("rule", "lines", "is_faulty"),
    [
        ("split", ["image\tsplit", "1.jpg\ttrain", "1.jpg\ttrain", "2.jpg\ttest", "\ttrain", "\ttest"], False),
        ("split", ["image\tsplit", "1.jpg\ttrain", "1.jpg\tvalid"], True),
        ("download", manifest(busy=2, dead=20), False),
        ("download", manifest(busy=20, dead=0), True),
    ],
)
def test_only_faulty_data_is_found(rule, lines, is_faulty):
    assert has_old_fault(SimpleNamespace(rule=rule, outputs=[write("made.tsv", *lines)])) == is_faulty
