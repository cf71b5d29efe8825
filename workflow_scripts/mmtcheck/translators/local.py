"""A Hugging Face translation model, run on this machine."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from mmtcheck.errors import InputError, StepError, some_of
from mmtcheck.settings.languages import language_code

BATCH_SENTENCES = 32
MAX_TOKENS = 400
LANGUAGE_TOKEN = re.compile(r">>(\w+)<<|<2(\w+)>|__([a-z]{2,3})__|([a-z]{2,3}_[A-Z][A-Za-z]{1,3})")


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The tokeniser and the model, from the hub or a folder. Older `.bin` weights are read as tensors only."""
    from mmtcheck.runtime import hub  # Slow to import, and a study is planned without it.

    try:
        import transformers
    except ImportError as error:
        raise InputError("A local translator needs transformers. In the clone: pip install -e '.[local]'") from error
    transformers.logging.disable_progress_bar()
    if not Path(name).is_dir():
        hub.whole_copy(name, [hub.CONFIG, hub.VOCABULARY, hub.WEIGHTS])
    try:
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype="float32")  # float16 is slow on a CPU
        return transformers.AutoTokenizer.from_pretrained(name), model
    except (OSError, ValueError, SafetensorError) as error:
        raise StepError(f"Cannot load the translation model '{name}': {str(error).splitlines()[0]}") from error


def _language_tokens(tokeniser: Any) -> dict[str, str]:
    """The tokens that select a language, by the code within each. A model for one pair of languages has none."""
    tokens = [token for token in tokeniser.get_vocab() if token.startswith((">>", "<2"))]
    tokens += [*tokeniser.get_added_vocab(), *getattr(tokeniser, "lang_token_to_id", ())]
    return {match[match.lastindex or 0]: match[0] for match in map(LANGUAGE_TOKEN.fullmatch, tokens) if match}


def _for_language(choices: Mapping[str, str], language: str, model: str) -> str:
    """By the model's own code, such as `tur_Latn`, or by any name of the language."""
    fitting = [code for code in sorted(choices) if language_code(code) == language_code(language)]
    if not fitting:
        raise InputError(f"{model} translates into {some_of(sorted(choices))}, but not into '{language}'.")
    return choices[language if language in choices else fitting[0]]


class LocalTranslator:
    def __init__(self, name: str, language: str, device: Any) -> None:
        from mmtcheck.runtime.products import with_fast_products  # A study is planned without PyTorch.

        self._tokeniser, model = load_pretrained(name)
        self._model = with_fast_products(model.to(device)).eval()
        self._prefix, self._options, self.needs_language_token = "", {}, False
        tasks = getattr(model.config, "task_specific_params", None) or {}
        if prefixes := {task.rpartition("_")[2]: tasks[task]["prefix"] for task in tasks if "_en_to_" in task}:
            self._prefix = _for_language(prefixes, language, name)  # T5 is told its task in words.
        elif tokens := _language_tokens(self._tokeniser):
            token, self.needs_language_token = _for_language(tokens, language, name), True
            if token[0] in "<>":  # OPUS-MT and MADLAD take it at the start of the input.
                self._prefix = f"{token} "
            else:  # M2M100, NLLB and mBART take it at the start of the output.
                english = _for_language({code: code for code in tokens}, "en", name)
                self._tokeniser.src_lang = english
                self._options = {"forced_bos_token_id": self._tokeniser.convert_tokens_to_ids(token)}
        elif only := getattr(self._tokeniser, "target_lang", None):
            _for_language(dict.fromkeys(only.split("+"), ""), language, name)

    def translate(self, sentences: Sequence[str]) -> Iterator[tuple[str, str]]:
        by_length = sorted(sentences, key=len)
        for start in range(0, len(by_length), BATCH_SENTENCES):
            batch = by_length[start : start + BATCH_SENTENCES]
            inputs = self._tokeniser([self._prefix + text for text in batch], padding=True, return_tensors="pt")
            if (length := inputs["input_ids"].size(1)) > MAX_TOKENS:
                raise InputError(f"'{batch[-1][:60]}...' has over {MAX_TOKENS} tokens, too many for a local model.")
            outputs = self._model.generate(
                **inputs.to(self._model.device), max_length=min(512, 3 * length + 20), **self._options
            )
            yield from zip(batch, self._tokeniser.batch_decode(outputs, skip_special_tokens=True), strict=True)
