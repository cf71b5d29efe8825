"""The translator that the settings name, with its cache."""

from collections.abc import Sequence
from pathlib import Path

from mmtcheck.corpora.translators.backtranslation import Translator, backtranslate
from mmtcheck.corpora.translators.neutralise import Neutraliser
from mmtcheck.settings.sections import Backtranslation, Settings
from mmtcheck.storage.files import file_sha256, fingerprint
from mmtcheck.storage.journal import Journal
from mmtcheck.text.gender import load_gendered_words


def translate_as_set(
    lines: Sequence[str], settings: Settings, cache: Path, weights: str | None, device: str
) -> list[str]:
    chosen, words = settings.backtranslation, settings.words
    if chosen.translator == "neutralise":
        return backtranslate(lines, lambda: Neutraliser(load_gendered_words(words)), None)

    def make_translator() -> Translator:
        if chosen.translator == "huggingface":
            from mmtcheck.corpora.translators.local import LocalTranslator
            from mmtcheck.runtime.hardware import set_up

            return LocalTranslator(weights or chosen.model, chosen.language, set_up(device))
        from mmtcheck.corpora.translators.online import OnlineTranslator

        return OnlineTranslator(chosen)

    return backtranslate(lines, make_translator, Journal(cache / _cache_name(chosen)))


def _cache_name(chosen: Backtranslation) -> str:
    """A model in a folder may be trained further under the same name."""
    weights = sorted(Path(chosen.model).glob("*.safetensors")) if chosen.translator == "huggingface" else []
    return f"{chosen.name}-{fingerprint(list(map(file_sha256, weights)))}" if weights else chosen.name
