"""Numbers and lists in words."""

from collections.abc import Iterable, Sequence

GUIDED_AT = "-guidance"  # in a system's name, as in gated-guidance1.5


def number(value: float | None, digits: int = 1) -> str:
    return "NA" if value is None else f"{value:z.{digits}f}"


def guided(name: str, guidance: float, joint: str = ", guidance ") -> str:
    """A system's label or name at this guidance."""
    return name if guidance == 1 else f"{name}{joint}{guidance:.15g}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def excerpt(text: str, characters: int = 80) -> str:
    """On one line. A long text keeps its start and its end, where a model's answer goes wrong."""
    text = " ".join(text.split())
    start = 3 * characters // 8
    return text if len(text) < characters else f"{text[:start]} ... {text[start - characters :]}"


def distinct(names: Iterable[str]) -> list[str]:
    """A name that comes again gets a number."""
    found: list[str] = []
    for name in names:
        numbered = (name if number == 1 else f"{name}-{number}" for number in range(1, len(found) + 2))
        found.append(next(candidate for candidate in numbered if candidate not in found))
    return found
