"""What made each artifact. A job is current exactly when its arguments and its inputs' content are those on record.

Dates play no part. A record outlives its artifact, so what was made from a deleted file can still be vouched for.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mmtcheck.errors import InputError
from mmtcheck.storage.files import fingerprint
from mmtcheck.storage.records import Stored
from mmtcheck.workflow.digests import DAMAGED, content_digest
from mmtcheck.workflow.plan import ALIGNMENT, RECORDS, Plan


class Task(NamedTuple):
    """A job as the ledger sees it. Without a `version`, whatever lies at its outputs is right."""

    rule: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    arguments: Sequence[str] = ()
    version: int | None = 1

    @property
    def command(self) -> str:
        return fingerprint([self.version, list(self.arguments)])


class Made(Stored):
    """Other records know the artifact by its `digest`. That is its `content`, unless it was absent when adopted."""

    format: int = 1
    path: str
    command: str
    inputs: dict[str, str | None]
    content: str | None
    digest: str


class Ledger:
    """It looks at each of the user's files once, so one that is edited during a run counts as changed in the next."""

    def __init__(self, plan: Plan, may_write: bool = True) -> None:
        self._folder, self._reread, self._may_write = plan.folder, plan.settings.compute.reread_files, may_write
        self._contents: dict[str, str | None] = {}
        self._records: dict[str, Made | None] = {}

    def content(self, path: str) -> str | None:
        if path not in self._contents:
            self._contents[path] = content_digest(path, self._reread)
        return self._contents[path]

    def knows(self, task: Task) -> bool:
        return any(map(self._record, task.outputs))

    def changes(self, task: Task) -> list[str]:
        """What differs from the record. Nothing, if the job is current."""
        inputs, found = self._inputs(task), list[str]()
        for path in task.outputs:
            if (made := self._record(path)) is None:
                return ["no record of what made it"]
            found += ["its settings"] * (made.command != task.command)
            found += [name for name in inputs | made.inputs if inputs.get(name, "") != made.inputs.get(name, "")]
            found += [path] * (self.content(path) not in (None, made.content))
        return list(dict.fromkeys(found))

    def note_finished(self, task: Task) -> None:
        for path in task.outputs:
            self._contents.pop(path, None)
        self.adopt(task)

    def adopt(self, task: Task) -> None:
        """Records that the outputs, as they lie now, come from the inputs as they lie now."""
        inputs = self._inputs(task)
        for path in task.outputs:
            content, old = None if self.content(path) == DAMAGED else self.content(path), self._record(path)
            digest = content or fingerprint([path, task.command, inputs])
            if old and (old.command, old.inputs) == (task.command, inputs) and None in (old.content, content):
                digest, content = old.digest, content or old.content
            elif old and content and content == old.content:
                digest = old.digest
            self._records[path] = Made(path=path, command=task.command, inputs=inputs, content=content, digest=digest)
            if self._may_write and (made := self._records[path]) and made != old:
                made.save(self._place(path))

    def _inputs(self, task: Task) -> dict[str, str | None]:
        return {path: self._digest(path) for path in task.inputs}

    def _digest(self, path: str) -> str | None:
        content, made = self.content(path), self._record(path) if path.startswith("results/") else None
        return made.digest if made and content in (None, DAMAGED, made.content) else content

    def _place(self, path: str) -> Path:
        """In the study's folder, so that it is copied with it, and stays when the cache is deleted."""
        folder = ALIGNMENT if path.startswith((f"{ALIGNMENT}/", f"{ALIGNMENT}.")) else self._folder
        return Path(folder, RECORDS, f"{fingerprint(path)}.json")

    def _record(self, path: str) -> Made | None:
        if path not in self._records:
            self._records[path] = None
            with suppress(InputError):  # Without a record, the job runs.
                self._records[path] = Made.load(self._place(path))
        return self._records[path]
