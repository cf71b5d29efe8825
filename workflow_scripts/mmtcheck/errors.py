"""The ways a command stops early. Each is shown as one message, without a traceback."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

ITEMS_SHOWN = 5


class InputError(ValueError):
    """The input or the settings are refused (exit status 2)."""


class StepError(RuntimeError):
    """The input was fine, but the work failed on the way (exit status 1)."""


class RequirementError(RuntimeError):
    """All work is done, but a verdict or a drop falls short of what was required (exit status 3).

    `result` is what the call would have returned.
    """

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class InputChangedError(StepError):
    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(
            f"{some_of(paths)} changed during the run, so its results would be a mix. Run the same command again."
        )


@contextmanager
def refusing() -> Iterator[None]:
    """Ends the program with the message, where Snakemake would show a traceback, or swallow the error."""
    try:
        yield
    except (InputError, StepError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2 if isinstance(error, InputError) else 1) from None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest right word, or all of them."""
    choices = list(choices)
    nearest = get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices)}."


def some_of(items: Sequence[str]) -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - ITEMS_SHOWN:,} more" if len(items) > ITEMS_SHOWN else ""
    return ", ".join(items[:ITEMS_SHOWN]) + more
