"""Our merges against subword-nmt's, which the paper used."""

import io
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from subword_nmt.learn_bpe import learn_bpe

from mmtcheck.nmt.subwords import learn_merges


# So few letters give many ties, and runs such as "aaaa" whose pairs overlap.
@given(st.lists(st.text("aabcé猫", min_size=2, max_size=9), min_size=1, max_size=60), st.integers(1, 40))
def test_the_same_merges_in_the_same_order(words, count):
    theirs = io.StringIO()
    learn_bpe([" ".join(words * 2) + " xy"], theirs, count)
    assert learn_merges(Counter([*words * 2, "xy"]), count) == theirs.getvalue().splitlines()[1:]
