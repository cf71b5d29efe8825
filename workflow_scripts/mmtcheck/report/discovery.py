"""What `discover` found, on one screen and as a page with the photos of each translation side by side."""

from collections.abc import Sequence
from pathlib import Path

from mmtcheck.corpora.rows import TEST
from mmtcheck.discovery.results import (
    DRAWN,
    FEWEST_PHOTOS,
    FEWEST_SENTENCES,
    HELD_OUT_PERCENT,
    STRONG_BITS,
    TEST_FOLDER,
    Example,
    Summary,
)
from mmtcheck.errors import some_of
from mmtcheck.report.gallery import thumbnails
from mmtcheck.report.templating import render
from mmtcheck.report.terminal import columns, paragraph
from mmtcheck.report.writing import REPORT
from mmtcheck.storage.files import write_bytes
from mmtcheck.wording import counted, number, sentences

ON_SCREEN, WITH_PHOTOS = 12, 100
FEW_TEST_LINES = 100


def headline(found: Summary) -> str:
    if found.too_small:
        return (
            "This corpus is too small to tell whether it needs the photo. Without its held-out part it has "
            f"{counted(found.sentences_choosing, 'sentence')} and {counted(found.photos, 'photo')}, and it takes at "
            f"least {FEWEST_SENTENCES} and {FEWEST_PHOTOS}."
        )
    if not found.choices_tested:
        return "This corpus is too small, or too uniform, to tell: no word has two translations that are both common."
    if not found.choices and not found.struck:
        return (
            f"The photo was not found to decide any word in these {found.sentences:,} sentences, which have "
            f"{counted(found.choices_tested, 'choice')} between translations. A larger corpus, or other features, "
            "may show more."
        )
    if not found.choices:
        return "Every choice that was found has been struck."
    read = found.sentences - found.too_long
    strong = sum(choice.is_strong for choice in found.choices)
    slight = len(found.choices) - strong
    return sentences(
        f"The photo decides a word in {number(100 * found.sentences_decided / read)}% of the sentences "
        f"({found.sentences_decided:,} of {read:,}).",
        f"Of {counted(found.choices_tested, 'choice')} between translations, it decides {strong:,}.",
        f"It tells a little of {slight:,} more, under {STRONG_BITS} bits a use." if slight else "",
    )


def remarks(found: Summary) -> list[str]:
    notes = []
    if found.struck:
        notes.append(f"Struck from the list of choices, and not counted: {some_of(found.struck)}.")
    if found.too_long:
        notes.append(f"Left out as empty or too long to align: {counted(found.too_long, 'sentence')}.")
    if found.test_lines and found.test_split == DRAWN:
        notes.append(
            f"The corpus is not split into training and test lines, so the test set is from {HELD_OUT_PERCENT}% of "
            "its photos. Do not test a model that was trained on those."
        )
    elif found.test_lines and found.test_split != TEST:
        notes.append("The test set is from the validation split.")
    if found.choices and found.test_lines < FEW_TEST_LINES:
        notes.append("The held-out lines have too few of these choices for a test set that settles a verdict.")
    return notes


def as_text(found: Summary, folder: Path, lacks: Sequence[str]) -> str:
    """`lacks` are the flags that `check` will need for the test set."""
    rows = [
        [
            number(choice.bits, 2),
            choice.source,
            ", ".join(f"{word} ({count:,})" for word, count in zip(choice.translations, choice.counts, strict=True)),
        ]
        for choice in found.choices[:ON_SCREEN]
    ]
    table = columns([["bits", "source", "translations (uses)"], *rows]) if rows else []
    if rest := len(found.choices) - len(rows):
        table.append(f"... and {rest:,} more")
    closing = [*map(paragraph, remarks(found)), f"The report is {folder / REPORT}"]
    if found.test_lines:
        check = sentences("mmtcheck check", str(folder / TEST_FOLDER), *lacks, "--model MODEL")
        closing.append(f"The test set has {counted(found.test_lines, 'line')}. Next: {check}")
    return "\n\n".join("\n".join(block) for block in [[paragraph(headline(found))], table, closing] if block)


def write_report(
    path: Path, found: Summary, examples: Sequence[Sequence[Sequence[Example]]], photos: Sequence[Path]
) -> None:
    """`examples` are by choice and translation."""
    examples = examples[:WITH_PHOTOS]
    names = {example.photo for choice in examples for translation in choice for example in translation}
    page = render(
        "discovery.html",
        found=found,
        headline=headline(found),
        remarks=remarks(found),
        examples=examples,
        photos=thumbnails(photos, names),
        strong_bits=STRONG_BITS,
        number=number,
    )
    write_bytes(path, page.encode())
