"""From a chat model's answer to the translation in it. docs/check.md states the rules."""

import re

from mmtcheck.settings.languages import NAMES

REASONING = re.compile(r"^.*</think(?:ing)?>|<think(?:ing)?>.*$", re.DOTALL | re.IGNORECASE)
FENCE = re.compile(r"^\s*```\w*\s*$", re.MULTILINE)
_LEAD = r"(?:sure|certainly|okay|ok|of course|here(?: is|['’]s| you go))\b"
_LABEL = r"(?:the )?(?:\w+ )?(?:translation|translated|rewritten sentence|answer)\b"
PREFACE = re.compile(
    rf"(?:(?:{_LEAD}|{_LABEL})[^:：\n\"“]{{0,80}}[:：]"
    rf"|{_LABEL}[^:\n\"“]{{0,40}} is(?= [\"“])"
    rf"|(?:{_LEAD}[^\n]{{0,40}}|#+ [^\n]*)\n\s*\n"
    rf"|(?:{'|'.join(names[0] for names in NAMES.values())}):"
    r"|[^:\n\"“]{0,60}\b(?:sentence|translation)\b[^:\n\"“]{0,30}:(?= *[\"“]))\s*",
    re.IGNORECASE,
)
NOTE = re.compile(
    r"(?:\n|(?<=[.!?。\"”»」])\s+)[(\[*_ ]*(?:note|explanation|reasoning)\b[*_]*:.*", re.DOTALL | re.IGNORECASE
)
ASIDE = re.compile(r"(?:\n|(?<=[.!?。\"”»」])\s*)\([^()]*\)\W*$")
QUOTES = ['""', "“”", "„“", "«»", "「」", "''", "‘’", "``"]


def translation_in(answer: str, source: str) -> str:
    """A rule is skipped where the source looks as if it applied, for then that is part of the sentence."""
    text = FENCE.sub("", REASONING.sub("", answer.replace("\r\n", "\n"))).replace("**", "").strip()
    if not PREFACE.match(source) and ":" not in source:
        while preface := PREFACE.match(text):
            text = text[preface.end() :]
    first, *rest = text.split("\n", 1)
    text = rest[0].strip() if rest and first.rstrip().endswith((":", "：")) and not source.endswith(":") else text
    text = re.split(r"\n\s*\n", text)[0].removeprefix("> ")
    for remark in (NOTE, ASIDE):
        text = text if remark.search(source) else remark.sub("", text)
    text = " ".join(text.split())
    return text if _unquoted(source) != source else _unquoted(text)


def _unquoted(text: str) -> str:
    for opening, closing in map(tuple, QUOTES):
        inner = text.removesuffix(".")[1:-1]
        is_one_quotation = closing not in inner or closing in "'’"
        if len(text) > 1 and text[0] == opening and text.removesuffix(".")[-1] == closing and is_one_quotation:
            return inner.strip() + "." * (text[-1] == "." and inner[-1:].isalnum())
    return text
