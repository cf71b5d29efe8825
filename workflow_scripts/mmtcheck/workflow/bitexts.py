"""The language pairs that the aligners are measured on."""

from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.settings.sections import BitextFiles, Settings

ALIGNMENT = "results/alignment"
SYNTHETIC = BitextFiles(
    folder=f"{ALIGNMENT}/synthetic/data",
    train=["train.source", "train.target"],
    dev=["dev.source", "dev.target", "dev.gold", "dev.gold2"],
    test=["test.source", "test.target", "test.gold", "test.gold2"],
    translate_dev=["translate_dev.source", "translate_dev.target", "translate_dev.target2"],
    translate_test=["translate_test.source", "translate_test.target", "translate_test.target2"],
)


def chosen_bitexts(settings: Settings, to_translate: bool = False) -> list[str]:
    """Those that the settings name, or else those whose folder exists, or else the generated one."""
    defined = settings.bitext_definitions | {"synthetic": SYNTHETIC}
    on_disk = [name for name, files in settings.bitext_definitions.items() if Path(files.folder).is_dir()]
    chosen = [name for name in settings.bitexts or on_disk if defined[name].translate_test or not to_translate]
    return chosen or ["synthetic"]


def check_bitexts(settings: Settings) -> None:
    for name in settings.bitexts or []:
        files = settings.bitext_definitions.get(name)
        if files and (absent := [path for path in files.all_paths() if not Path(path).exists()]):
            raise InputError(f"The bitext '{name}' lacks {', '.join(absent)}. See docs/alignment.md for how to get it.")


def bitext_paths(settings: Settings, bitext: str, split: str) -> list[str]:
    return settings.bitext_definitions.get(bitext, SYNTHETIC).paths(split)
