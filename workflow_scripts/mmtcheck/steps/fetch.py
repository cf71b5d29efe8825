"""Fetch what a later job needs, for that job's machine may have no network.

example:
  mmtcheck fetch --backbone resnet50.tv_in1k -o resnet50.safetensors
"""

from argparse import ArgumentParser, Namespace

from mmtcheck.commands.options import add_output
from mmtcheck.settings.studies import load_settings
from mmtcheck.storage.files import write_bytes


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
        from mmtcheck.corpora.web.public_files import fetch_verified

        write_bytes(args.output, fetch_verified(*args.file))
