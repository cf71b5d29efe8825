"""The translator that the settings name, with its cache."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from mmtcheck.corpora.translators.backtranslation import Translator, backtranslate
from mmtcheck.corpora.translators.neutralise import Neutraliser
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import Backtranslation, Settings, TranslatorName
from mmtcheck.storage.files import file_sha256, fingerprint
from mmtcheck.storage.records import Journal, folder_for
from mmtcheck.text.word_lists import load_gendered_words

TRIAL = "She reads her book."
EARLIER_DEFAULT: TranslatorName = "google"


def translate_as_set(
    lines: Sequence[str], settings: Settings, folder: Path, weights: str | None, device: str
) -> list[str]:
    chosen = settings.backtranslation
    if not lines:  # A manifest has brought them all.
        return []
    if not chosen.is_named and has_cache(chosen.by(EARLIER_DEFAULT), folder):
        log.info(f"Going on with '{EARLIER_DEFAULT}', whose translations are in {folder}. --translator names another.")
        chosen = chosen.by(EARLIER_DEFAULT)
    if chosen.translator == "neutralise":
        return backtranslate(lines, lambda: Neutraliser(load_gendered_words(settings.words)), None)
    if chosen.translator != "huggingface":
        return backtranslate(lines, lambda: _online(chosen), Journal(_online_cache(chosen, folder)))

    @cache
    def local() -> Any:
        from mmtcheck.corpora.translators.local import LocalTranslator
        from mmtcheck.runtime.hardware import set_up

        return LocalTranslator(weights or chosen.model, chosen.language, set_up(device))

    # A model in a folder may be trained further under the same name.
    own = [
        file_sha256(path) for kind in ("safetensors", "bin") for path in sorted(Path(chosen.model).glob(f"*.{kind}"))
    ]
    plain = folder / (f"{chosen.name}-{fingerprint(own)}" if own else chosen.name)
    # Release 0.1.0 told no model its language, so what it cached from one that needs telling is in another.
    return backtranslate(lines, local, Journal(folder_for(plain, "local", lambda: not local().is_told)))


def has_cache(chosen: Backtranslation, folder: Path) -> bool:
    return any((folder / chosen.name).glob("*.jsonl"))


def try_translator(chosen: Backtranslation, folder: Path) -> None:
    """With one sentence, unless it has worked before: its cache may hold all that is needed."""
    if chosen.translator != "neutralise" and not any(_online_cache(chosen, folder).glob("*.jsonl")):
        translator = _online(chosen.model_copy(update={"retries": min(chosen.retries, 2)}))
        if dict(translator.translate([TRIAL]))[TRIAL].strip() == TRIAL:
            raise InputError(f"The translator '{chosen.translator}' gives back the English for '{chosen.language}'.")


def _online(chosen: Backtranslation) -> Translator:
    from mmtcheck.corpora.translators.online import ChatTranslator, OnlineTranslator

    return ChatTranslator(chosen) if chosen.translator == "openai" else OnlineTranslator(chosen)


def _online_cache(chosen: Backtranslation, folder: Path) -> Path:
    """Its name has only the host. Another port, path or model is another translator."""
    model = chosen.model if chosen.translator == "openai" else ""
    return folder_for(folder / chosen.name, f"{(chosen.url or '').rstrip('/')} {model}")
