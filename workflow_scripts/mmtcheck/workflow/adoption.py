"""Which results without a record can be vouched for: those of release 0.1.0, which left that to Snakemake."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open

from mmtcheck.errors import InputError
from mmtcheck.nmt.prepared import CODEC_FILE, CodecSpec
from mmtcheck.settings.sections import BUILT_IN_FUSIONS
from mmtcheck.storage.files import file_sha256
from mmtcheck.workflow.ledger import Ledger, Task


class Metadata(NamedTuple):
    """What .snakemake/ holds on an output: each param's `repr`, and each input file's SHA-256 if it took one."""

    params: Sequence[str]
    checksums: Mapping[str, str | None]


def can_adopt(task: Task, metadata: Metadata | None, ledger: Ledger) -> bool:
    if task.version is None or (task.rule == "fetch_public" and ledger.content(task.outputs[0]) == task.arguments[-1]):
        return True
    if ledger.knows(task):
        return False
    if metadata and any('"folders"' in param for param in metadata.params):
        return _agrees(task, metadata, ledger)
    return task.rule == "train" and _is_own_model(task)


def _agrees(task: Task, metadata: Metadata, ledger: Ledger) -> bool:
    folders = [ledger.content(path) for path in task.inputs if not path.startswith("results/") and Path(path).is_dir()]
    params = [list(task.arguments), json.dumps({"version": task.version, "folders": folders})]
    return set(map(repr, params)) <= set(metadata.params) and all(
        ledger.content(path) in (None, checksum) or (Path(path).is_file() and file_sha256(Path(path)) == checksum)
        for path, checksum in metadata.checksums.items()
    )


def _is_own_model(task: Task) -> bool:
    """A model tells its settings and vocabulary itself, but not the code of a user's fusion.

    The stages before it are cheap. They run again, and if one comes out differently, so does the training.
    """
    flags = dict(zip(task.arguments[1::2], task.arguments[2::2], strict=True))
    settings = json.loads(flags["--settings"])
    system = settings["system_definitions"][flags["--system"]]
    with suppress(InputError, OSError, SafetensorError), safe_open(task.outputs[0], "np") as file:
        card = json.loads((file.metadata() or {}).get("mmtcheck", "{}"))
        wanted = {
            "system": system,
            "seed": int(flags["--seed"]),
            "model": card.get("model", {}) | settings["model"],
            "training": settings["training"],
            "codec": CodecSpec.load(Path(task.arguments[0], CODEC_FILE)).describe(),
        }
        is_ours = settings["engine"] == "mmtcheck" and system["fusion"] in BUILT_IN_FUSIONS
        return is_ours and all(card.get(key) == value for key, value in wanted.items())
    return False
