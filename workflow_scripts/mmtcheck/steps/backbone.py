"""Fetch a timm model's weights, for a machine without a network.

example:
  mmtcheck backbone resnet50.tv_in1k -o resnet50.safetensors
"""

from argparse import ArgumentParser, Namespace

from mmtcheck.files import write_bytes
from mmtcheck.steps.options import add_output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", help="a timm model, such as resnet50.tv_in1k")
    add_output(parser, "FILE.safetensors", "the weights")


def run(args: Namespace) -> None:
    from mmtcheck.vision.backbone import fetch_weights

    write_bytes(args.output, fetch_weights(args.name).read_bytes())
