"""Settings as people type them."""

import pytest

from mmtcheck.errors import InputError
from mmtcheck.settings.studies import load_settings, parse_yaml


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("split: {valid: 1}\nseeds: 1\nsplit: {test: 1}", "^a.yaml, line 3: 'split' is set twice"),
        ("a: &a [*a, *a]", "^a.yaml holds over 10,000 values"),
        ("a: " + "[" * 25 + "]" * 25, "over 20 deep"),
        ("a:\n\tb: 1", "line 2: not valid YAML"),
        ("a:\xa01\nb: 2", "no-break space"),
        ("- a", "should hold settings"),
    ],
)
def test_yaml_that_would_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_yaml(text, "a.yaml")


@pytest.mark.parametrize(
    ("text", "message"), [("keep: all", "under `corpus_definitions`"), ("search: {beam:1}", "space after the colon")]
)
def test_a_misplaced_setting_gets_a_hint(text, message):
    with pytest.raises(InputError, match=message):
        load_settings(parse_yaml(text, "a.yaml"))


def test_yaml_may_share_values_by_alias():
    assert parse_yaml("a: &a {x: 1, y: 1}\nb: {<<: *a, y: 2}", "a.yaml")["b"] == {"x": 1, "y": 2}
