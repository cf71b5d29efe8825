"""Find the words by which a back-translation still tells the gender, and count the sentences that have one.

example:
  mmtcheck audit captions.en captions.tr -o audit.json
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tabulate import tabulate

from mmtcheck.alignment.audit import audit
from mmtcheck.commands.options import add_settings, settings_of
from mmtcheck.corpora.rows import read_rows
from mmtcheck.runtime.progress import log
from mmtcheck.settings.languages import language_code
from mmtcheck.storage.files import read_parallel
from mmtcheck.text.word_lists import load_gendered_words

SHOWN = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("english", type=Path, help="one sentence a line, or alone, a table with caption and source")
    parser.add_argument("source", type=Path, nargs="?", help="their translations")
    parser.add_argument("-o", "--output", type=Path, metavar="AUDIT.json", help="all that was found (default: print)")
    parser.add_argument("--source-language", type=language_code, metavar="CODE", help="tr adds a list of nouns")
    add_settings(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args)
    if args.source:
        english, sources = read_parallel([args.english, args.source])
    else:
        rows = read_rows(args.english)
        english, sources = [row.caption for row in rows], [row.source for row in rows]
    lexicon = load_gendered_words(settings.words)
    found = audit(english, sources, lexicon, settings.audit, args.source_language)
    summary = (
        f"{found.leaking:,} of {found.gendered:,} sentences with a gendered word leak, by {len(found.words):,} words."
    )
    if args.output:
        found.save(args.output)
        log.info(summary)
        return
    print(summary)
    if commonest := [{"word": word, **dict(leak)} for word, leak in list(found.words.items())[:SHOWN]]:
        print(tabulate(commonest, "keys", floatfmt=".2f"))
