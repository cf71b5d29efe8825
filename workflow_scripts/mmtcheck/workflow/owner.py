"""A study's results are named after its file alone, so two files of one name would overwrite each other's."""

from pathlib import Path

from mmtcheck.errors import InputError
from mmtcheck.settings.studies import study_file
from mmtcheck.storage.records import Stored
from mmtcheck.workflow.plan import Plan
from mmtcheck.workflow.receipts import RECORDS


class Owner(Stored):
    format: int = 1
    study: str


def _place(plan: Plan) -> Path:
    return Path(plan.folder, RECORDS, "study.json")


def claim_folder(plan: Plan, study: str) -> None:
    """By a relative path where there is one, so that a copy of the project is not tied to the original."""
    Owner(study=study.removeprefix(f"{Path.cwd()}/")).save(_place(plan))


def check_owner(plan: Plan, study: str) -> None:
    """A file that has only moved keeps its results."""
    owner = Owner.load(_place(plan)).study if _place(plan).exists() else study
    earlier, present = study_file(owner), study_file(study)
    if earlier.exists() and earlier.read_bytes() != present.read_bytes():
        raise InputError(
            f"{plan.folder}/ holds the results of the study {owner}, and {study} would overwrite them. "
            f"Rename its file, or move {plan.folder}/ away."
        )
