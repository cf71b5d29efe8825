"""Keep the captions that have a gender pronoun, no gendered noun and no single-gender profession.

example:
  mmtcheck filter captions.tsv.gz -o kept.tsv --professions-found professions.tsv
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import astuple
from pathlib import Path
from typing import get_args

from mmtcheck.commands.options import add_output, add_settings, settings_of
from mmtcheck.corpora.captions import read_captions, with_translations
from mmtcheck.corpora.flickr8k import Translated, read_flickr8k_cn, read_flickr8k_tr
from mmtcheck.corpora.gender_filter import GenderFilter
from mmtcheck.corpora.rows import Row, write_rows
from mmtcheck.corpora.shards import placeholders_in
from mmtcheck.errors import InputError, some_of
from mmtcheck.runtime.progress import log, progress
from mmtcheck.settings.sections import Keep, Layout, Role
from mmtcheck.storage.files import plain_suffix, write_json
from mmtcheck.storage.tsv import write_tsv
from mmtcheck.text.gender import load_nouns, load_professions, load_pronouns


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("captions", type=Path, nargs="+", help="TSV, CSV, JSON, Parquet or WebDataset shards")
    add_output(parser, "KEPT.tsv", "the captions that are kept")
    parser.add_argument("--keep", choices=get_args(Keep), default="ambiguous", help="default: the paper's filter")
    parser.add_argument("--drop-animals", action="store_true", help="captions whose only gender may be an animal's")
    parser.add_argument(
        "--layout", choices=get_args(Layout), help="flickr8k_cn: its folder; flickr8k_tr: with --translations"
    )
    parser.add_argument("--translations", type=Path, metavar="FILE", help="a line for each caption, kept with it")
    parser.add_argument("--counts", type=Path, metavar="JSON", help="write what each rule removed")
    parser.add_argument("--professions-found", type=Path, metavar="TSV", help="write each profession's counts")
    for words in ("pronouns", "nouns", "professions"):
        parser.add_argument(f"--{words}", metavar="FILE", help=f"your own list of {words}")
    for role in get_args(Role):
        parser.add_argument(f"--{role}-column", metavar="NAME", help=f"the {role}'s name in the header, or its number")
    add_settings(parser)


def run(args: Namespace) -> None:
    lists = {name: getattr(args, name) for name in ("pronouns", "nouns", "professions")}
    settings = settings_of(args, words=lists)
    words = settings.words
    columns = {role: name for role in get_args(Role) if (name := getattr(args, f"{role}_column"))}
    gender_filter = GenderFilter(
        load_pronouns(words.pronouns), load_nouns(words.nouns), load_professions(words.professions), settings.filter
    )
    rows: Iterable[Row] = read_captions(args.captions, columns)
    damage = {}
    if args.layout == "flickr8k_cn":
        rows = read_flickr8k_cn(args.captions[0])
    if args.layout == "flickr8k_tr":
        translated = _read_turkish(rows, args.translations)
        rows = translated.rows
        gender_filter.read = gender_filter.removed["no whole translation"] = translated.untranslated
        damage = {"lines_mended": translated.mended, "lines_left_out": translated.left_out}
    elif args.translations:
        rows = with_translations(rows, args.captions[0], args.translations)
    rows = gender_filter.apply(progress(rows, "captions read"), args.keep, args.drop_animals)
    if shards := [path for path in args.captions if plain_suffix(path) == ".tar"]:
        found = list(rows)
        placeholders = placeholders_in(shards, {row.image for row in found}, settings.download.placeholder_urls)
        gender_filter.removed["placeholder picture"] = sum(row.image in placeholders for row in found)
        rows = (row for row in found if row.image not in placeholders)
    write_rows(args.output, rows)

    kept = gender_filter.read - gender_filter.removed.total()
    if args.counts:
        write_json(args.counts, {"read": gender_filter.read, "removed": gender_filter.removed, "kept": kept, **damage})
    if args.professions_found:
        header = ["profession", "male", "female", "single_gender"]
        write_tsv(args.professions_found, header, map(astuple, gender_filter.professions))
    for rule, count in gender_filter.removed.items():
        log.info(f"{count:>12,} removed: {rule}")
    log.info(f"{kept:>12,} kept of {gender_filter.read:,}")


def _read_turkish(captions: Iterable[Row], path: Path | None) -> Translated:
    if path is None:
        raise InputError("The layout flickr8k_tr needs the Turkish file as --translations.")
    translated = read_flickr8k_tr(captions, path)
    log.info(f"{path}: mended the keys of {len(translated.mended):,} lines.")
    for cause, lines in translated.left_out.items():
        log.info(f"{path}: left out {len(lines):,} lines, each as {cause}: {some_of(list(map(str, lines)))}.")
    return translated
