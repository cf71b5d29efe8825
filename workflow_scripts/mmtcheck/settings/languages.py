"""Languages as people name them, by Unicode's CLDR, and their letter case."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

DOTLESS_I_LANGUAGES = {"tr", "az"}
# Countries' codes, which people often write for the language.
COUNTRIES = {"cn": "zh", "jp": "ja", "kr": "ko", "cz": "cs", "dk": "da", "gr": "el", "ua": "uk"}
# CLDR says "Bangla". Prompts, and so cached answers, have the name that the field uses.
USUAL_NAMES = {"bn": "Bengali"}
# Google or Microsoft know these languages by three letters only.
SERVICE_CODES = {"gom", "kmr", "lug", "nya", "prs", "run"}


def _cldr(table: Any) -> Mapping[str, str]:
    from babel.core import get_global  # Most commands never need it.

    return get_global(table)


@cache
def english_names() -> dict[str, str]:
    """By code. Some are of a variety, such as `pt_BR`."""
    from babel import Locale

    return {code: name for code, name in Locale("en").languages.items() if code not in COUNTRIES} | USUAL_NAMES


@cache
def _codes() -> dict[str, str]:
    """By each name and code in lower case."""
    names = english_names()
    aliases = {alias: code for alias, code in _cldr("language_aliases").items() if code in names}
    by_name = {name.lower(): code for code, name in names.items()} | {"bangla": "bn"}
    two_letters = {code: code for code in names if len(code) == 2}
    return by_name | {code: code for code in names} | aliases | two_letters | COUNTRIES


def _subtags(name: str) -> list[str]:
    """The language's code, and then any script and region."""
    text = name.strip().lower()
    if len(text) == 2:  # The usual case needs no tables.
        return [COUNTRIES.get(text, text)]
    first, *rest = re.split("[-_]", _codes().get(text, text))
    return [*_codes().get(first, first).split("_"), *rest]


def is_language(name: str) -> bool:
    return language_code(name) in _codes()


def language_code(name: str) -> str:
    """`en` for `EN`, `en-US`, `eng` and `English`."""
    return _subtags(name)[0]


def language_tag(name: str) -> str:
    """The code, with the script unless that is the language's usual one: `zh-Hant` for `zh-TW`, `zh` for `zh-CN`."""
    code, *rest = _subtags(name)
    if not rest:
        return code
    likely = _cldr("likely_subtags")
    usual = likely.get(code, "")
    in_the_region = likely.get(f"{code}_{rest[0].upper()}", usual)
    script = re.search(r"(?<=_)[A-Z][a-z]{3}(?=_)", f"_{rest[0].title()}_{in_the_region}")
    return f"{code}-{script[0]}" if script and usual and script[0] not in usual else code


def service_code(name: str) -> str:
    """`tr` for `Turkish` and `tur`. A code such as `zh-TW` stays as it is."""
    return name if name in SERVICE_CODES else _codes().get(name.lower(), name).replace("_", "-")


def language_name(name: str) -> str:
    """In English, for a prompt. A name, and a code that is not known, stay as the user wrote them."""
    from babel import Locale

    names = english_names()
    code, _, script = language_tag(name).partition("-")
    if name in names.values() or not (plain := names.get(_codes().get(code, code))):
        return name
    if not script:
        return plain
    return names.get(f"{code}_{script}", f"{plain} ({Locale('en').scripts.get(script, script)})")


def lower(text: str, language: str) -> str:
    if language in DOTLESS_I_LANGUAGES:
        text = text.replace("I", "ı").replace("İ", "i")
    return text.lower()


def in_lower_case(text: str, language: str = "") -> str:
    """For text that may be Turkish without our knowing it. Its İ would fall apart into a letter and a dot."""
    return lower(text.replace("İ", "i"), language)
