"""Languages as people name them, and their letter case."""

import re

DOTLESS_I_LANGUAGES = {"tr", "az"}
# A language's name, and then its other codes.
NAMES = {
    "en": ("English", "eng"),
    "de": ("German", "deu"),
    "tr": ("Turkish", "tur"),
    "fr": ("French", "fra"),
    "cs": ("Czech", "ces"),
    "es": ("Spanish", "spa"),
    "ru": ("Russian", "rus"),
    "ar": ("Arabic", "ara"),
    "hi": ("Hindi", "hin"),
    "it": ("Italian", "ita"),
    "pt": ("Portuguese", "por"),
    "nl": ("Dutch", "nld"),
    "pl": ("Polish", "pol"),
    "uk": ("Ukrainian", "ukr"),
    "bn": ("Bengali", "ben"),
    "ml": ("Malayalam", "mal"),
    "fi": ("Finnish", "fin"),
    "hu": ("Hungarian", "hun"),
    "et": ("Estonian", "est"),
    "fa": ("Persian", "pes", "fas"),
    "id": ("Indonesian", "ind"),
    "az": ("Azerbaijani", "aze", "azj"),
    "zh": ("Chinese", "zho", "cmn", "cn"),
    "ja": ("Japanese", "jpn", "jp"),
    "ko": ("Korean", "kor", "kr"),
}
CODES = {name.lower(): code for code, names in NAMES.items() for name in names}


def language_code(name: str) -> str:
    """`en` for `EN`, `en-US` and `English`."""
    primary = re.split("[-_]", name.strip().lower())[0]
    return CODES.get(primary, primary)


def service_code(name: str) -> str:
    """`tr` for `Turkish`. A code such as `zh-TW` stays as it is."""
    return CODES.get(name.lower(), name)


def language_name(name: str) -> str:
    """In English, for a prompt. One that is not listed stays as the user wrote it."""
    return NAMES.get(language_code(name), [name])[0]


def lower(text: str, language: str) -> str:
    if language in DOTLESS_I_LANGUAGES:
        text = text.replace("I", "ı").replace("İ", "i")
    return text.lower()
