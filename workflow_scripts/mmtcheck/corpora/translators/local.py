"""A Hugging Face translation model, run on this machine."""

from collections.abc import Iterator, Sequence
from typing import Any

from mmtcheck.errors import InputError, StepError

BATCH_SENTENCES = 32
MAX_TOKENS = 400


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The tokeniser and the model, from the hub or a folder. Only safetensors weights are read."""
    try:
        import transformers
    except ImportError as error:
        raise InputError("A local translator needs transformers. In the clone: pip install '.[local]'") from error
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, use_safetensors=True)
        return transformers.AutoTokenizer.from_pretrained(name), model
    except (OSError, ValueError) as error:
        raise StepError(f"Cannot load the translation model '{name}': {str(error).splitlines()[0]}") from error


class LocalTranslator:
    def __init__(self, name: str, language: str, device: Any) -> None:
        self._tokeniser, model = load_pretrained(name)
        self._model = model.to(device).eval()
        # T5 is told its task in words. OPUS-MT models have only one.
        tasks = getattr(model.config, "task_specific_params", None) or {}
        prefixes = {
            task.removeprefix("translation_en_to_"): tasks[task]["prefix"] for task in tasks if "_en_to_" in task
        }
        if prefixes and language not in prefixes:
            raise InputError(f"{name} translates into {', '.join(prefixes)}, but not into '{language}'.")
        self._prefix = prefixes.get(language, "")

    def translate(self, sentences: Sequence[str]) -> Iterator[tuple[str, str]]:
        by_length = sorted(sentences, key=len)
        for start in range(0, len(by_length), BATCH_SENTENCES):
            batch = by_length[start : start + BATCH_SENTENCES]
            inputs = self._tokeniser([self._prefix + text for text in batch], padding=True, return_tensors="pt")
            if (length := inputs["input_ids"].size(1)) > MAX_TOKENS:
                raise InputError(f"'{batch[-1][:60]}...' has over {MAX_TOKENS} tokens, too many for a local model.")
            outputs = self._model.generate(**inputs.to(self._model.device), max_length=min(512, 3 * length + 20))
            yield from zip(batch, self._tokeniser.batch_decode(outputs, skip_special_tokens=True), strict=True)
