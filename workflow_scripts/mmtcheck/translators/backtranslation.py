"""Back-translation: a line out for each line in, by the translator that the settings name, with its cache."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

from mmtcheck.errors import InputError, StepError
from mmtcheck.runtime.progress import log, progress
from mmtcheck.settings.sections import Backtranslation, Settings
from mmtcheck.storage.files import file_sha256, fingerprint
from mmtcheck.storage.records import Journal, folder_for
from mmtcheck.text.rivals import Neutraliser
from mmtcheck.text.word_lists import load_gendered_words
from mmtcheck.translators.local import LocalTranslator
from mmtcheck.translators.online import ChatTranslator, OnlineTranslator
from mmtcheck.translators.results import TRIAL_SENTENCE, Translations, Untranslated, failure_in

MAX_CHARACTERS = 4999  # the limit of Google's page


class Translator(Protocol):
    def translate(self, sentences: Sequence[str]) -> Iterator[tuple[str, str | Untranslated]]:
        """Each sentence with its translation, as they become ready. Raises StepError to give up."""


def backtranslate(lines: Sequence[str], make_translator: Callable[[], Translator], cache: Journal | None) -> list[str]:
    """Each distinct sentence is translated once, ever. A line without letters passes through.

    One that the translator refuses or loops on is left out: its line is empty.
    """
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_CHARACTERS:
            raise InputError(f"Caption {number} has {len(line):,} characters. The limit is {MAX_CHARACTERS:,}.")
    sentences = dict.fromkeys(line.strip() for line in lines if any(map(str.isalpha, line)))
    done = Translations(sentences, cache)
    new = [sentence for sentence in sentences if sentence not in done.texts]
    log.info(f"{len(new):,} sentences to translate; {len(done.texts):,} are in the cache.")
    try:
        done.take(progress(make_translator().translate(new) if new else (), "sentences", len(new)))
    except StepError as error:
        raise StepError(
            f"{error} {len(done.texts):,} of {len(sentences):,} sentences are translated and cached. Run the same "
            "command again to go on from there, or choose another translator."
        ) from error
    for sentence, failure in done.left_out.items():
        log.warning(f"The caption '{sentence}' is left out, as the translator gave {failure.what}.")
    return ["" if line.strip() in done.left_out else done.texts.get(line.strip(), line) for line in lines]


def translate_with_settings(
    lines: Sequence[str], settings: Settings, folder: Path, weights: str | None, device: str, max_tokens: int | None
) -> list[str]:
    """Each translator keeps its cache in a subfolder of `folder`."""
    chosen = settings.backtranslation
    if not lines:  # A manifest may already hold every translation.
        return []
    if chosen.translator == "neutralise":
        return backtranslate(lines, lambda: Neutraliser(load_gendered_words(settings.words)), None)
    if chosen.translator != "huggingface":
        return backtranslate(lines, lambda: _online(chosen, max_tokens), Journal(_online_cache(chosen, folder)))

    @cache
    def local() -> LocalTranslator:
        from mmtcheck.runtime.hardware import set_up

        return LocalTranslator(weights or chosen.model, chosen.language, set_up(device))

    # A model in a folder may be trained further under the same name.
    files = [path for kind in ("safetensors", "bin") for path in sorted(Path(chosen.model).glob(f"*.{kind}"))]
    digests = list(map(file_sha256, files))
    plain = folder / (f"{chosen.name}-{fingerprint(digests)}" if digests else chosen.name)
    # A cache without a claim file was filled without a language token, so it is wrong for a model that needs one.
    return backtranslate(lines, local, Journal(folder_for(plain, "local", lambda: not local().needs_language_token)))


def try_translator(chosen: Backtranslation, folder: Path) -> None:
    """Translates one sentence, to fail early. Skipped if there is a cache, which may hold all that is needed."""
    if chosen.translator != "neutralise" and not any(_online_cache(chosen, folder).glob("*.jsonl")):
        translator = _online(chosen.model_copy(update={"retries": min(chosen.retries, 2)}))
        [(_, answer)] = translator.translate([TRIAL_SENTENCE])
        if failure := failure_in(TRIAL_SENTENCE, answer):
            raise InputError(f"For '{TRIAL_SENTENCE}', the translator gave {failure.what}. {failure.advice}")


def _online(chosen: Backtranslation, max_tokens: int | None = None) -> Translator:
    return ChatTranslator(chosen, max_tokens) if chosen.translator == "openai" else OnlineTranslator(chosen)


def _online_cache(chosen: Backtranslation, folder: Path) -> Path:
    """The folder's name has only the host, but another port, path or model needs a cache of its own."""
    model = chosen.model if chosen.translator == "openai" else ""
    return folder_for(folder / chosen.name, f"{(chosen.url or '').rstrip('/')} {model}")
