"""Outputs that releases 0.1.0 and 0.2.0 got wrong on some data. Only a study that has such data makes them again."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mmtcheck.errors import InputError
from mmtcheck.settings.languages import language_code
from mmtcheck.storage.tsv import read_tsv

if TYPE_CHECKING:
    from mmtcheck.workflow.receipts import Job

# As `download` has it, by default.
FEWEST_MISSING, LARGEST_MISSING_SHARE = 10, 0.05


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
    with suppress(InputError):  # An output that is gone or damaged is made again anyway.
        return job.rule in FAULTS and FAULTS[job.rule](job)
    return False
