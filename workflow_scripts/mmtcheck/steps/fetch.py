"""Fetch what a later job needs, for that job's machine may have no network.

example:
  mmtcheck fetch --backbone resnet50.tv_in1k -o resnet50.safetensors
"""

import hashlib
from argparse import ArgumentParser, Namespace

from mmtcheck.commands.options import add_output
from mmtcheck.errors import StepError
from mmtcheck.settings.studies import load_settings
from mmtcheck.storage.files import write_bytes

TIMEOUT_SECONDS = 300
MAX_BYTES = 2**30
ADVICE = "Try again, or put a copy under data_dir (see docs/paper.md)."


def add_arguments(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--backbone", metavar="NAME", help="a timm model's weights, or a Hugging Face model's folder")
    what.add_argument("--translator", metavar="NAME", help="a Hugging Face translation model, into a folder")
    what.add_argument("--file", nargs=2, metavar=("URL", "SHA256"), help="a file with a known checksum")
    add_output(parser, "PATH", "where it goes")


def run(args: Namespace) -> None:
    if args.backbone:
        from mmtcheck.vision.weights import files_of, find_weights

        found = find_weights(load_settings({"features": {"backbone": args.backbone, "pretrained": True}}).features)
        assert found
        for file in files_of(found) if found.is_dir() else [found]:
            write_bytes(args.output / file.name if found.is_dir() else args.output, file.read_bytes())
    elif args.translator:
        from mmtcheck.corpora.translators.local import load_pretrained

        for part in load_pretrained(args.translator):
            part.save_pretrained(args.output)
    else:
        write_bytes(args.output, _fetch_verified(*args.file))


def _fetch_verified(url: str, sha256: str) -> bytes:
    import requests

    from mmtcheck.net.client import Client
    from mmtcheck.net.retries import FetchError

    try:
        content = Client(TIMEOUT_SECONDS, MAX_BYTES, allow_private=True).fetch(requests.Request("GET", url)).content
    except FetchError as error:
        raise StepError(f"Cannot fetch {url}: {error.cause.replace('_', ' ')}. {ADVICE}") from error
    if (found := hashlib.sha256(content).hexdigest()) != sha256.lower():
        raise StepError(f"{url} has the checksum {found}, not {sha256}, so it was not kept. {ADVICE}")
    return content
