"""Google was the default translator up to release 0.2.0, so a study that it translated may name no translator."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mmtcheck.errors import InputError

if TYPE_CHECKING:
    from mmtcheck.workflow.receipts import Receipts


def refuse_unnamed_google(corpus: str, tables: Sequence[str], receipts: "Receipts", default_cache: Path) -> None:
    """Today's default would translate the corpus's `tables` again, and every model would then be trained again."""
    if receipt := next(filter(None, map(receipts.find, tables)), None):
        is_googles = receipt.params.get("options", [])[:2] == ["--translator", "google"]
    else:  # Those releases wrote no receipts, so only the caches can show that the local model was used instead.
        was_local = any(default_cache.glob("*.jsonl")) and not any(default_cache.parent.glob("google-*/*.jsonl"))
        is_googles = any(Path(table).exists() for table in tables) and not was_local
    if is_googles:
        raise InputError(
            f"The corpus '{corpus}' seems to have been translated by Google, which is no longer the default. To keep "
            "its translations and models, add `translator: google` to its definition. To translate and train again "
            "with the local model, add `translator: huggingface`."
        )
