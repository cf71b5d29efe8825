"""The one way in which `check`, `rank` and a study read a test set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mmtcheck.corpora.layouts.english import are_plainly_not_english, look_english
from mmtcheck.corpora.layouts.interface import FoundTest, Request
from mmtcheck.corpora.layouts.registry import LAYOUTS
from mmtcheck.corpora.layouts.roles import checked_columns
from mmtcheck.errors import InputError, some_of
from mmtcheck.evaluation.test_sets import TestSet
from mmtcheck.settings.languages import language_code
from mmtcheck.settings.sections import Settings
from mmtcheck.text.gender import gender_of, words_of
from mmtcheck.text.word_lists import load_nouns
from mmtcheck.vision.embedded import is_table

__all__ = ["FoundTest", "read_test"]
NAME_THE_LANGUAGE = "Give their language with --lang, or in a study with `target_language`."


def read_test(
    path: Path,
    settings: Settings,
    language: str | None = None,
    columns: Mapping[str, object] | None = None,
    photos: Sequence[Path] = (),
    needs_photos: bool = True,
    needs_language: bool = True,
) -> FoundTest:
    """`language`, `columns` and `photos` are the user's, and are needed only where the test set does not tell."""
    request = Request(path, language and language_code(language), checked_columns(columns or {}), needs_photos)
    found = _in_its_layout(request)
    if not found.test.references:
        raise InputError(f"{path} holds no sentences.")

    language = _language(found, path, language)
    if needs_language and not language:
        raise InputError(f"The references of {path} do not look English. {NAME_THE_LANGUAGE}")

    places = [*filter(is_table, found.photos), *photos] if photos else found.photos
    if needs_photos and not found.test.images:
        raise InputError(f"{path} names no photos.")
    if needs_photos and not places:
        raise InputError(
            f"Cannot find the photos of {path}, such as '{found.test.photos[0][:100]}'. "
            "Say where they lie with --photos, or in a study with `photos`."
        )

    counts_nouns = found.test.counts_nouns or _rivals_differ_in_nouns(found.test, settings)
    return FoundTest(replace(found.test, counts_nouns=counts_nouns), language, places, found.files)


def _in_its_layout(request: Request) -> FoundTest:
    path = request.path
    if not path.exists():
        longer = [str(file) for file in sorted(path.parent.glob("*")) if file.name.startswith(f"{path.name}.")]
        hint = f" Did you mean one of {some_of(longer)}?" if longer else ""
        raise InputError(f"There is no test set {path}.{hint}")
    for layout in LAYOUTS:
        if layout.recognises(path):
            return layout.read(request)
    *labels, last = (layout.label for layout in reversed(LAYOUTS))
    raise InputError(f"{path} is no test set. Give {', '.join(labels)} or {last}.")


def _language(found: FoundTest, path: Path, given: str | None) -> str:
    references = found.test.references
    if given and found.language and language_code(given) != found.language:
        raise InputError(f"The references of {path} are in '{found.language}', but the language is set to '{given}'.")
    language = given or found.language
    if language_code(language) == "en" and are_plainly_not_english(references):
        raise InputError(
            f"The references of {path} are taken for English, but read like '{references[0][:60]}'. {NAME_THE_LANGUAGE}"
        )
    return language or ("en" if look_english(references) else "")


def _rivals_differ_in_nouns(test: TestSet, settings: Settings) -> bool:
    nouns = load_nouns(settings.words.nouns)
    differing = 0
    for reference, rival in zip(test.references, test.rivals, strict=False):
        genders = {gender_of(words_of(reference), nouns), gender_of(words_of(rival), nouns)}
        differing += len(genders - {None}) == 2
    return 2 * differing > len(test.rivals)
