"""The balanced test set that `make-test` builds."""

from pathlib import Path

from mmtcheck.corpora.layouts.reading import read_test
from mmtcheck.settings.studies import load_settings
from support.files import archive, photo, table, write


def test_make_test_balances_the_genders_and_leaves_out_what_would_mislead(mmtcheck):
    captions = [f"m{n}.jpg,A man ties his shoe number {n}." for n in range(5)]
    captions += ["w0.jpg,A girl reads.", "w0.jpg,A woman reads.", "w1.jpg,She naps."]
    captions += ["both.jpg,A woman waves.", "both.jpg,A boy waves.", "dog.jpg,A dog licks her paw."]
    photos = archive("photos.zip", {line.split(",")[0]: photo(n) for n, line in enumerate(captions) if n not in (6, 9)})
    mmtcheck("make-test", write("captions.csv", "image,caption", *captions), "--photos", photos, "-o", "made")
    rows = table("made/test.tsv")
    assert [row["image"][7] for row in rows] == list("mwmw")
    assert {"source": "They naps.", "reference": "She naps.", "image": "images/w1.jpg", "rival": "He naps."} in rows
    assert read_test(Path("made"), load_settings()).photos == [Path("made/images")]
