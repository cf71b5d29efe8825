"""Commands that make a corpus."""

import os
from argparse import Namespace
from contextlib import nullcontext
from dataclasses import astuple
from pathlib import Path
from typing import get_args

from tabulate import tabulate

from mmtcheck.commands import options
from mmtcheck.commands.options import argument, command, output, settings_of
from mmtcheck.corpora.captions import read_captions
from mmtcheck.corpora.gender_filter import GenderFilter
from mmtcheck.corpora.reading import read_corpus
from mmtcheck.corpora.rows import read_rows, write_rows
from mmtcheck.corpora.shards import placeholders_in
from mmtcheck.corpora.synthetic import generate
from mmtcheck.corpora.web import manifest
from mmtcheck.corpora.web.download import download_all
from mmtcheck.corpora.web.photo_store import OK, PhotoStore
from mmtcheck.errors import InputError, some_of
from mmtcheck.migrations import folders
from mmtcheck.net.retries import may_pass
from mmtcheck.runtime.progress import COMMAND_VARIABLE, log, progress
from mmtcheck.settings.languages import language_code
from mmtcheck.settings.sections import Keep, Settings, Synthetic
from mmtcheck.storage.files import plain_suffix, read_parallel, write_json, write_tsv
from mmtcheck.storage.folders import output_folder
from mmtcheck.text.word_lists import load_gendered_words, load_nouns, load_professions, load_pronouns

WORD_LISTS = ("pronouns", "nouns", "professions")
DOWNLOAD_FLAGS = ("timeout", "threads", "per_host", "retries", "retry_failed", "allow_private_hosts")
DOWNLOAD_TABLES = MANIFEST, LINK_LOSS = "manifest.tsv", "link_loss.tsv"
LEAKS_SHOWN = 20


@command(
    argument("captions", type=Path, nargs="+", help="TSV, CSV, JSON, Parquet or WebDataset shards"),
    output("KEPT.tsv", "the captions that are kept"),
    argument("--keep", choices=get_args(Keep), default="ambiguous", help="default: the paper's filter"),
    argument("--drop-animals", action="store_true", help="captions whose only gender may be an animal's"),
    *options.CORPUS,
    argument("--counts", type=Path, metavar="JSON", help="write what each rule removed"),
    argument("--professions-found", type=Path, metavar="TSV", help="write each profession's counts"),
    *(argument(f"--{words}", metavar="FILE", help=f"your own list of {words}") for words in WORD_LISTS),
    options.SETTINGS,
)
def filter_command(args: Namespace) -> None:
    """Keep the captions that have a gender pronoun, no gendered noun and no single-gender profession.

    example:
      mmtcheck filter captions.tsv.gz -o kept.tsv --professions-found professions.tsv
    """
    lists = {name: getattr(args, name) for name in WORD_LISTS}
    settings = settings_of(args, words=lists)
    words = settings.words
    gender_filter = GenderFilter(
        load_pronouns(words.pronouns), load_nouns(words.nouns), load_professions(words.professions), settings.filter
    )
    rows, translated = read_corpus(args.captions, args.layout, options.corpus_columns(args), args.translations)
    damage = {}
    if translated:
        gender_filter.read = gender_filter.removed["no whole translation"] = translated.untranslated
        damage = {"lines_mended": translated.mended, "lines_left_out": translated.left_out}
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


@command(
    argument("captions", type=Path, help="captions with URLs, or a manifest"),
    output("DIR", "gets photos/, manifest.tsv and link_loss.tsv"),
    argument("--reports", type=Path, metavar="DIR", help="another folder for the two tables"),
    argument("--timeout", type=float, metavar="S", help="for the whole of one download"),
    argument("--threads", type=int, metavar="N", help="downloads at once"),
    argument("--per-host", type=int, metavar="N", help="downloads at once from one host"),
    argument("--retries", type=int, metavar="N", help="further tries after a passing failure"),
    argument("--retry-failed", action="store_true", default=None, help="try again what failed for a passing cause"),
    argument(
        "--allow-private-hosts",
        action="store_true",
        default=None,
        help="also fetch from private and loopback addresses",
    ),
    options.SETTINGS,
)
def download_command(args: Namespace) -> None:
    """Download the photos of a caption file. A dead link becomes a row of the manifest, with its cause.

    After a kill, the same command goes on. Given someone's manifest, it fetches that corpus again, and says
    which photos have gone or changed.

    example:
      mmtcheck download kept.tsv -o photos/
    """
    settings = settings_of(args, download={flag: getattr(args, flag) for flag in DOWNLOAD_FLAGS})
    reports = args.reports or args.output
    is_job = COMMAND_VARIABLE in os.environ  # A study's outputs are on record in its receipts.
    with nullcontext(reports) if is_job else output_folder(reports, DOWNLOAD_TABLES, folders.download_tables) as new:
        links = _download(args.captions, PhotoStore(args.output, settings.download), settings)
        loss = list(manifest.link_loss(links, load_gendered_words(settings.words)))
        write_tsv(new / LINK_LOSS, manifest.LOSS_HEADER, loss)
        manifest.write_manifest(new / MANIFEST, links)
    log.info(tabulate(loss, manifest.LOSS_HEADER))
    if passing := sum(may_pass(link.status) for link in links):
        log.info(f"{passing:,} failed for a cause that may pass. To try those again: --retry-failed")
    if any(link.status == "private_address" for link in links):
        log.warning("Some URLs lead to private addresses. If those hosts are yours: --allow-private-hosts")


def _download(captions: Path, store: PhotoStore, settings: Settings) -> list[manifest.Link]:
    if manifest.is_manifest(captions):
        handed_over = manifest.read_manifest(captions)
        urls = [link.url for link in handed_over if link.original_sha256]
        links = list(manifest.rebuilt(handed_over, download_all(urls, store, settings.download)))
        lost = [link for link in links if link.expected_sha256 and link.status != OK]
        for what, changed in [("gone", False), ("changed", True)]:
            if urls := list(dict.fromkeys(link.url for link in lost if (link.status == "changed") == changed)):
                log.warning(f"{len(urls):,} of the manifest's photos have {what}: {some_of(urls)}")
        return links
    rows = list(read_captions([captions]))
    if not any("://" in row.image for row in rows):
        raise InputError(
            f"{captions} has no URLs in its image column. Name the right column: "
            "`columns: {image: url}` in a study, or `mmtcheck filter --image-column url`."
        )
    outcomes = download_all([row.image for row in rows], store, settings.download)
    return manifest.links_of(rows, outcomes, settings.download.placeholder_urls)


@command(
    argument("english", type=Path, help="one sentence a line, or alone, a table with caption and source"),
    argument("source", type=Path, nargs="?", help="their translations"),
    output("AUDIT.json", "all that was found (default: print)", required=False),
    argument("--source-language", type=language_code, metavar="CODE", help="tr adds a list of nouns"),
    options.SETTINGS,
)
def audit_command(args: Namespace) -> None:
    """Find the words by which a back-translation still tells the gender, and count the sentences that have one.

    example:
      mmtcheck audit captions.en captions.tr -o audit.json
    """
    from mmtcheck.alignment.audit import audit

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
    if commonest := [{"word": word, **dict(leak)} for word, leak in list(found.words.items())[:LEAKS_SHOWN]]:
        print(tabulate(commonest, "keys", floatfmt=".2f"))


@command(
    argument("--cue", choices=["picture", "text"], required=True, help="what tells the gender"),
    argument("--pictures", type=int, required=True, metavar="N"),
    output("CAPTIONS.tsv", "the captions"),
    argument("--photos", type=Path, required=True, metavar="PICTURES.tar"),
)
def generate_command(args: Namespace) -> None:
    """Draw a synthetic corpus in which either only the picture, or only the text, tells the gender.

    example:
      mmtcheck generate --cue picture --pictures 500 -o captions.tsv --photos pictures.tar
    """
    if not 10 <= args.pictures <= 1_000_000:
        raise InputError(f"--pictures is {args.pictures}, but must be from 10 to 1,000,000.")
    write_rows(args.output, generate(Synthetic(cue=args.cue, pictures=args.pictures), args.photos))
