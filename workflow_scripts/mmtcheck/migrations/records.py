"""What releases 0.1.0 and 0.2.0 noted of a job, as the makings of its receipt.

Both knew a job by its command's arguments: 0.2.0 in the study's .made/, and 0.1.0 in Snakemake's metadata. Only the
stages up to training are brought forward, as all later ones have changed since.
"""

import json
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from safetensors import SafetensorError, safe_open

from mmtcheck.errors import InputError
from mmtcheck.settings.languages import language_code
from mmtcheck.settings.sections import BUILT_IN_FUSIONS
from mmtcheck.storage.files import file_sha256, fingerprint, read_json, read_tsv

if TYPE_CHECKING:
    from mmtcheck.workflow.receipts import Digests, Job, Receipts

Content = Callable[[str], str | None]
# A name is one of the rule's inputs, params or wildcards. `--flag?name` is there only if the name has a value.
ARGUMENTS = {
    "generate": "--cue cue --pictures pictures",
    "unpack": "release",
    "parallel": "paths --held-out?held_out",
    "filter": "captions options --translations?translations animals --settings?settings",
    "download": "captions -o store --settings settings",
    "split": "captions --ignore ignore --settings settings repeats",
    "backtranslate": "captions --table options --settings?settings",
    "hide": "pairs hidden --languages languages --learn-from?learn_from --settings settings",
    "audit": "pairs language --settings settings",
    "drop_leaks": "pairs --audit audit",
    "prepare": "pairs --languages languages --settings settings",
    "features": "captions paths published --settings?settings --weights?weights",
    "sample": "text --count ambiguous --share share --seed seed --settings settings least_share",
    "train": "text --system system --seed seed --features?features --settings settings",
    "dictionary": "--train train --train dev --train test",
    "unseen_dictionary": "--train train",
    "tune_aligner": "--dictionary dictionary --dev text --gold gold",
    "compare_aligners": "--dictionary dictionary --test text --gold gold --name bitext --weights weights "
    "--links?links --eflomal?eflomal --unseen unseen",
    "compare_ebmt": "--name bitext --weights weights --train train --dev dev --test test",
}
ARGUMENTS |= {"backtranslate_locally": ARGUMENTS["backtranslate"], "train_on_sample": ARGUMENTS["train"]}
SECOND_VERSIONS = {"hide", "audit", "dictionary"}

# As `download` has it, by default.
FEWEST_MISSING, LARGEST_MISSING_SHARE = 10, 0.05


class Vouched(NamedTuple):
    version: int
    digests: "Digests"


def vouched_for(job: "Job", content: Content, unmask: Callable[[str], str]) -> Vouched | None:
    """The digests of the job's inputs and outputs when an earlier release ran it, if that was with these params."""
    if job.rule == "fetch_public":  # Whoever fetched it, its checksum says what it is.
        return Vouched(1, {job.outputs[0]: job.params["sha256"][0].lower()})
    if job.rule not in ARGUMENTS or has_old_fault(job):
        return None
    version = 2 if job.rule in SECOND_VERSIONS else 1
    arguments = list(map(unmask, _arguments(job)))
    if records := [record for output in job.outputs if (record := _record(job, output))]:
        digests = _from_records(job, records, fingerprint([version, arguments]), content)
    elif _is_release_0_1(job, arguments, version, content):
        digests = {path: content(path) for path in job.input_paths + job.outputs}
    else:
        digests = None
    return Vouched(version, digests) if digests else None


def _arguments(job: "Job") -> Iterator[str]:
    values = {name: [value] for name, value in job.wildcards.items()} | job.inputs | job.params | job.recorded_params
    if "subwords" in values:
        values["text"] = [str(Path(values["subwords"][0]).parent)]
    if values.get("settings") == ["{}"]:
        del values["settings"]
    for word in ARGUMENTS[job.rule].split():
        flag, is_optional, name = word.partition("?")
        if not is_optional:
            yield from [word] if word.startswith("-") else values[word]
        elif values.get(name):
            yield from [flag, *values[name]]


def _stored(path: Path) -> dict[str, Any]:
    with suppress(InputError):
        return read_json(path)
    return {}


def _record(job: "Job", path: str) -> dict[str, Any]:
    folder = "results/alignment" if path.startswith("results/alignment/") else job.study_folder
    return _stored(Path(folder, ".made", f"{fingerprint(path)}.json"))


def _from_records(job: "Job", records: list[dict[str, Any]], command: str, content: Content) -> "Digests | None":
    digests = {}
    for path, digest in records[0]["inputs"].items():
        made = _record(job, path)  # What was absent when 0.2.0 took it over has a made-up digest.
        digests[str(Path(path))] = made["content"] if made and made["digest"] == digest else digest
    digests |= {record["path"]: record["content"] for record in records}
    for path, digest in digests.items():  # An index of published features went by its bytes, which hold their paths.
        if path.startswith("results/cache/features/") and content(path) and file_sha256(Path(path)) == digest:
            digests[path] = content(path)
    is_same_job = {record["command"] for record in records} == {command}
    return digests if is_same_job and digests.keys() == {*job.input_paths, *job.outputs} else None


def _is_release_0_1(job: "Job", arguments: list[str], version: int, content: Content) -> bool:
    """Whether it made the outputs from these arguments, and from the inputs as they are now."""
    metadata = _stored(Path(".snakemake/metadata", urlsafe_b64encode(job.outputs[0].encode()).decode()))
    params = metadata.get("params") or []
    if not any('"folders"' in param for param in params):
        return job.rule == "train" and _model_matches(job)
    folders = [content(path) for path in job.input_paths if not path.startswith("results/") and Path(path).is_dir()]
    if not {repr(arguments), repr(json.dumps({"version": version, "folders": folders}))} <= set(params):
        return False
    for path in metadata.get("input") or []:
        checksum = ((metadata.get("input_checksums") or {}).get(path) or "").rpartition(":")[2]
        if content(path) not in (None, checksum) and not (Path(path).is_file() and file_sha256(Path(path)) == checksum):
            return False
    return True


def _model_matches(job: "Job") -> bool:
    """A model tells its settings and vocabulary itself, but not the code of a user's fusion.

    The stages before it are cheap. They run again, and if one comes out differently, so does the training.
    """
    settings = json.loads(job.recorded_params["settings"][0])
    [system] = settings["system_definitions"].values()
    codec = _stored(Path(job.inputs["codec"][0]))
    codec.pop("format", None)
    with suppress(OSError, SafetensorError), safe_open(job.outputs[0], "np") as file:
        card = json.loads((file.metadata() or {}).get("mmtcheck", "{}"))
        wanted = {
            "system": system,
            "seed": int(job.wildcards["seed"]),
            "model": card.get("model", {}) | settings["model"],
            "training": settings["training"],
            "codec": codec,
        }
        is_ours = settings["engine"] == "mmtcheck" and system["fusion"] in BUILT_IN_FUSIONS
        return is_ours and all(card.get(key) == value for key, value in wanted.items())
    return False


def _trains_on_a_held_out_photo(job: "Job") -> bool:
    rows = [row for row in read_tsv(Path(job.outputs[0]), ["image", "split"]) if row["image"]]
    trained_on = {row["image"] for row in rows if row["split"] == "train"}
    return any(row["image"] in trained_on for row in rows if row["split"] != "train")


def _lost_a_busy_hosts_photos(job: "Job") -> bool:
    statuses = {row["url"]: row["status"] for row in read_tsv(Path(job.outputs[0]), ["url", "status"])}
    missing = sum(status.startswith(("http_429", "http_5")) for status in statuses.values())
    return missing >= FEWEST_MISSING and missing > LARGEST_MISSING_SHARE * len(statuses)


def _left_turkish_forms_unmasked(job: "Job") -> bool:
    hides_gender = [word.lower() for word in job.params["hidden"]] == ["--words", "gender"]
    return hides_gender and language_code(job.params["languages"][0]) == "tr"


FAULTS: dict[str, Callable[["Job"], bool]] = {
    "split": _trains_on_a_held_out_photo,
    "download": _lost_a_busy_hosts_photos,
    "hide": _left_turkish_forms_unmasked,
}


def has_old_fault(job: "Job") -> bool:
    """Whether releases 0.1.0 and 0.2.0 got this output wrong, as they did on some data. Only then is it made again."""
    with suppress(InputError):  # An output that is gone or damaged is made again anyway.
        return job.rule in FAULTS and FAULTS[job.rule](job)
    return False


def refuse_unnamed_google(corpus: str, tables: Sequence[str], receipts: "Receipts", default_cache: Path) -> None:
    """Google was the default translator up to release 0.2.0, so a study that it translated may name no translator.

    Today's default would translate the corpus's `tables` again, and every model would then be trained again.
    """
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
