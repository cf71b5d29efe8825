"""A model's answers on disk, with the run that gave each, and what its controls found.

One name or address may stand for several models in turn. Each record says whose it is, and only the latest model's are
read. Nothing is ever deleted.
"""

import uuid
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmtcheck.migrations.answers import upgraded
from mmtcheck.storage.records import Journal, Record
from mmtcheck.systems.asked.questions import Answer, Question

FORMAT = 2
THIS_RUN = "this run"


class Controls(Record):
    """What a server showed. `image_tokens` is what a photo added to its count, and `served_as` what it says it runs."""

    photo_arrives: bool | None = None
    image_tokens: int | None = None
    has_losses: bool = False
    served_as: str = ""


class AnswerCache:
    """`repeats` has the further answers to a question that was asked again. Without a `folder`, nothing is stored."""

    def __init__(self, folder: Path | None) -> None:
        self._journal = Journal(folder, FORMAT) if folder else None
        self.is_stored = folder is not None
        self._begin("")
        records = [(run, upgraded(record)) for run, record in self._journal.read_by_file()] if self._journal else []
        if records:
            self._model = records[-1][1]["model"]
        for run, record in records:
            if record["model"] == self._model:
                self._take_in(run, record)

    def _begin(self, model: str) -> None:
        self._model = model
        self.answers: dict[Question, Answer] = {}
        self.runs: dict[Question, str] = {}
        self.repeats: dict[Question, list[Answer]] = defaultdict(list)
        self.controls: Controls | None = None

    def begin_new_model(self) -> None:
        self._begin(uuid.uuid4().hex[:8])

    def keep(self, question: Question, answer: Answer) -> None:
        self._store({"question": question, "answer": answer})

    def keep_repeat(self, question: Question, answer: Answer) -> None:
        self._store({"question": question, "repeat": answer})

    def keep_controls(self, controls: Controls) -> None:
        if controls != self.controls:
            self._store({"controls": controls.model_dump()})

    def _store(self, record: Mapping[str, Any]) -> None:
        if self._journal:
            self._journal.append({"model": self._model, **record})
        self._take_in(THIS_RUN, record)

    def _take_in(self, run: str, record: Mapping[str, Any]) -> None:
        if "controls" in record:
            self.controls = Controls(**record["controls"])
            return
        question = Question(*record["question"])
        answer = Answer(*record.get("answer") or record["repeat"])
        if answer.is_outage:
            return
        if "repeat" in record:
            self.repeats[question].append(answer)
        else:
            self.answers[question] = answer
            self.runs[question] = run
