import pytest

from mmtcheck.errors import InputError
from mmtcheck.settings.languages import language_code, language_name, service_code
from mmtcheck.settings.studies import load_settings

NEW = {"ha": "Hausa", "am": "Amharic", "fil": "Filipino", "zh-TW": "Traditional Chinese", "sr-Latn": "Serbian (Latin)"}
# Cached answers were given to prompts with these.
RELEASED = {
    "bn": "Bengali",
    "ben": "Bengali",
    "fa": "Persian",
    "pes": "Persian",
    "azj": "Azerbaijani",
    "german": "German",
    "zh": "Chinese",
    "zh-CN": "Chinese",
    "cmn": "Chinese",
    "cn": "Chinese",
    "jp": "Japanese",
    "kr": "Korean",
    "pt-BR": "Portuguese",
    "en_US": "English",
    "DE": "German",
    "Swiss German": "Swiss German",
    "Elvish": "Elvish",
}


@pytest.mark.parametrize(("given", "name"), (NEW | RELEASED).items())
def test_a_prompt_has_the_language_s_name(given, name):
    assert language_name(given) == name


def test_a_study_keeps_the_script():
    settings = load_settings({"corpus_definitions": {"c": {"test_set": "t", "target_language": "zh-TW"}}})
    language = settings.corpus_definitions["c"].target_language
    assert language_name(language) == "Traditional Chinese"
    assert language_code(language) == "zh"


@pytest.mark.parametrize(("given", "code"), [("Turkish", "tr"), ("tur", "tr"), ("zh-TW", "zh-TW"), ("prs", "prs")])
def test_a_service_gets_its_own_code(given, code):
    assert service_code(given) == code


def test_a_closed_service_is_named_as_such():
    with pytest.raises(InputError, match="Papago's service closed"):
        load_settings({"backtranslation": {"translator": "papago"}})
