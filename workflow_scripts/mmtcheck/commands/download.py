"""Download the photos of a caption file. A dead link becomes a row of the manifest, with its cause.

After a kill, the same command goes on. Given someone's manifest, it fetches that corpus again, and says
which photos have gone or changed.

example:
  mmtcheck download kept.tsv -o photos/
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from tabulate import tabulate

from mmtcheck.commands.options import add_output, add_settings, settings_of
from mmtcheck.corpora.captions import read_captions
from mmtcheck.corpora.web import manifest
from mmtcheck.corpora.web.download import download_all
from mmtcheck.corpora.web.photo_store import OK, PhotoStore
from mmtcheck.errors import InputError, some_of
from mmtcheck.net.retries import may_pass
from mmtcheck.runtime.progress import log
from mmtcheck.storage.tsv import write_tsv
from mmtcheck.text.word_lists import load_gendered_words

FLAGS = ("timeout", "threads", "per_host", "retries", "retry_failed", "allow_private_hosts")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("captions", type=Path, help="captions with URLs, or a manifest")
    add_output(parser, "DIR", "gets photos/, manifest.tsv and link_loss.tsv")
    parser.add_argument("--reports", type=Path, metavar="DIR", help="another folder for the two tables")
    parser.add_argument("--timeout", type=float, metavar="S", help="for the whole of one download")
    parser.add_argument("--threads", type=int, metavar="N", help="downloads at once")
    parser.add_argument("--per-host", type=int, metavar="N", help="downloads at once from one host")
    parser.add_argument("--retries", type=int, metavar="N", help="further tries after a passing failure")
    switch: dict[str, Any] = {"action": "store_true", "default": None}
    parser.add_argument("--retry-failed", help="try again what failed for a passing cause", **switch)
    parser.add_argument("--allow-private-hosts", help="also fetch from private and loopback addresses", **switch)
    add_settings(parser)


def run(args: Namespace) -> None:
    settings = settings_of(args, download={flag: getattr(args, flag) for flag in FLAGS})
    store, reports = PhotoStore(args.output, settings.download), args.reports or args.output
    if manifest.is_manifest(args.captions):
        handed_over = manifest.read_manifest(args.captions)
        urls = [link.url for link in handed_over if link.original_sha256]
        links = list(manifest.rebuilt(handed_over, download_all(urls, store, settings.download)))
        lost = [link for link in links if link.expected_sha256 and link.status != OK]
        for what, changed in [("gone", False), ("changed", True)]:
            if urls := list(dict.fromkeys(link.url for link in lost if (link.status == "changed") == changed)):
                log.warning(f"{len(urls):,} of the manifest's photos have {what}: {some_of(urls)}")
    else:
        rows = list(read_captions([args.captions]))
        if not any("://" in row.image for row in rows):
            raise InputError(
                f"{args.captions} has no URLs in its image column. Name the right column: "
                "`columns: {image: url}` in a study, or `mmtcheck filter --image-column url`."
            )
        outcomes = download_all([row.image for row in rows], store, settings.download)
        links = manifest.links_of(rows, outcomes, settings.download.placeholder_urls)

    loss = list(manifest.link_loss(links, load_gendered_words(settings.words)))
    write_tsv(reports / "link_loss.tsv", manifest.LOSS_HEADER, loss)
    manifest.write_manifest(reports / "manifest.tsv", links)
    log.info(tabulate(loss, manifest.LOSS_HEADER))
    if passing := sum(may_pass(link.status) for link in links):
        log.info(f"{passing:,} failed for a cause that may pass. To try those again: --retry-failed")
    if any(link.status == "private_address" for link in links):
        log.warning("Some URLs lead to private addresses. If those hosts are yours: --allow-private-hosts")
