"""A corpus that Google translated, while that was the default, keeps it until the study names a translator."""

from collections.abc import Sequence
from pathlib import Path

from mmtcheck.corpora.translators.choice import EARLIER_DEFAULT, has_cache
from mmtcheck.settings.sections import Settings, TranslatorName
from mmtcheck.workflow.receipts import CACHE, Receipts

TRANSLATIONS = Path(CACHE, "translations")


def usual_translator(settings: Settings, tables: Sequence[str]) -> TranslatorName:
    """For a corpus that names none. `tables` are where its translated parts go."""
    chosen = settings.backtranslation
    if chosen.is_named:
        return chosen.translator
    receipts = Receipts(f"results/{settings.study}", reread_files=False)
    for table in tables:
        if receipt := receipts.find(table):
            was_default = receipt.params.get("options", [])[:2] == ["--translator", EARLIER_DEFAULT]
            return EARLIER_DEFAULT if was_default else chosen.translator
    if not any(Path(table).exists() for table in tables):
        return chosen.translator
    # An earlier release made it, and left no receipt. The local model may have been named on its command line.
    was_local = has_cache(chosen, TRANSLATIONS) and not has_cache(chosen.by(EARLIER_DEFAULT), TRANSLATIONS)
    return chosen.translator if was_local else EARLIER_DEFAULT
