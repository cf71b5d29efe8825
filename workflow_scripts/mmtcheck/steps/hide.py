"""Mask, on the source side, the words that only the photo should tell. The captions stay whole.

One side must be English. In any other language, the aligner finds what translates the hidden words.
Only gender in Turkish goes by a list of nouns, in all their suffixed forms.

example:
  mmtcheck hide pairs.tsv --words colour --languages zh en -o hidden.tsv --found hidden.json
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmtcheck.alignment.hiding import learn_phrases, mask, summarise_hiding, turkish_nouns_in
from mmtcheck.commands.options import add_output, add_settings, settings_of
from mmtcheck.corpora.rows import read_rows, write_rows
from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import log
from mmtcheck.settings.languages import language_code
from mmtcheck.text.hidden_words import hidden_words
from mmtcheck.text.turkish import TURKISH


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("pairs", type=Path, help="a table with caption and source")
    words = parser.add_mutually_exclusive_group(required=True)
    words.add_argument("--words", metavar="KIND", help="gender, colour, or a file of English words")
    words.add_argument("--list", dest="words", nargs="+", metavar="WORD", help="or the words themselves")
    parser.add_argument("--languages", type=language_code, nargs=2, required=True, metavar=("SOURCE", "TARGET"))
    parser.add_argument("--learn-from", type=Path, metavar="PAIRS", help="a larger table, for the aligner to read too")
    add_output(parser, "HIDDEN.tsv", "the same table with masks")
    parser.add_argument(
        "--found", type=Path, metavar="JSON", help="write what was masked, and what still gives it away"
    )
    add_settings(parser)


def run(args: Namespace) -> None:
    settings, rows = settings_of(args), read_rows(args.pairs)
    hidden, source_is_english = hidden_words(args.words, settings.words), args.languages[0] == "en"
    if "en" not in args.languages:
        raise InputError("The hidden words are English, so the source or the target must be.")
    hides_gender = isinstance(args.words, str) and args.words.lower() == "gender"
    if source_is_english:
        phrases: set[tuple[str, ...]] = {(word,) for word in hidden}
    elif args.languages[0] == TURKISH and hides_gender and not settings.words.nouns:
        phrases = turkish_nouns_in([row.source for row in rows])
    else:
        known = rows + (read_rows(args.learn_from) if args.learn_from else [])
        phrases = learn_phrases([row.caption for row in known], [row.source for row in known], hidden)
    masked = [mask(row.source, phrases) for row in rows]
    english = [row.caption if args.languages[1] == "en" else row.source for row in rows]
    found = summarise_hiding(english, masked, hidden, settings.audit)
    if not found.masked and not args.learn_from:
        raise InputError(f"No source in {args.pairs} has a word to hide.")
    write_rows(args.output, (row._replace(source=source) for row, (source, _) in zip(rows, masked, strict=True)))
    if args.found:
        found.save(args.found)
    log.info(f"Masked {some_of(list(found.masked)) or 'nothing'}.")
    log.info(f"{found.missed:,} of {found.sentences:,} sentences with a hidden word got no mask.")
    log.info(f"Still telling: {some_of(list(found.hints)) or 'no word'}.")
