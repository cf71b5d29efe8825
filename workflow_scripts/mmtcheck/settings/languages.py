"""Languages as people name them, and their letter case."""

import re

DOTLESS_I_LANGUAGES = {"tr", "az"}
CODES = {"english": "en", "eng": "en", "german": "de", "deu": "de", "turkish": "tr", "tur": "tr"}


def language_code(name: str) -> str:
    """`en` for `EN`, `en-US` and `English`."""
    primary = re.split("[-_]", name.strip().lower())[0]
    return CODES.get(primary, primary)


def lower(text: str, language: str) -> str:
    if language in DOTLESS_I_LANGUAGES:
        text = text.replace("I", "ı").replace("İ", "i")
    return text.lower()
