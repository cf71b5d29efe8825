"""Commands that run a study, and use the models that it trained."""

import os
import sys
from argparse import Namespace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from mmtcheck.commands import options
from mmtcheck.commands.options import argument, command, settings_of
from mmtcheck.errors import InputError
from mmtcheck.runtime.progress import log
from mmtcheck.settings.studies import WORKFLOW

if TYPE_CHECKING:
    import numpy as np

    from mmtcheck.nmt.checkpoints import ModelCard


@command(argument("arguments", nargs="*", metavar="SNAKEMAKE_ARGUMENT"))
def run_command(args: Namespace) -> None:
    """Run the workflow in the current folder. All arguments go to Snakemake; results go to results/.

    example:
      mmtcheck run --cores 8 --config study=my_study.yaml
    """
    arguments = [
        word
        for given in args.arguments
        for word in (given.split("=", 1) if given.startswith("--profile=") else [given])
    ]
    if ("--profile", "slurm") in pairwise(arguments) and not Path("slurm").exists():
        after = list(pairwise(arguments)).index(("--profile", "slurm")) + 1
        # Snakemake would take the profile's `executor: slurm` for the path of the file beside it.
        arguments[after : after + 1] = [str(WORKFLOW / "slurm"), "--executor", "slurm"]
    _use_own_cache_without_a_home()
    sys.argv = ["snakemake", "--snakefile", str(WORKFLOW / "Snakefile"), *arguments]  # The default profile reads it.
    from snakemake.cli import main

    main()


def _use_own_cache_without_a_home() -> None:
    """Snakemake cannot start without a cache, and in a container or on a cluster the home folder may be read-only."""
    usual, own = user_cache_path(), Path(".snakemake/cache").absolute()
    try:
        (usual / "snakemake").mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=usual / "snakemake").close()
    except OSError:
        os.environ["XDG_CACHE_HOME"] = str(own)
        os.environ.setdefault("MPLCONFIGDIR", str(own / "matplotlib"))
        if os.access(usual / "huggingface", os.R_OK):  # Models that lie there can still be read.
            os.environ.setdefault("HF_HOME", str(usual / "huggingface"))


@command(
    argument("text", nargs="+", help="one or more sentences, each in quotes"),
    argument("--model", type=Path, required=True, metavar="DIR"),
    argument("--image", type=Path, metavar="PHOTO", help="for a model that reads images"),
    argument("--beam", type=int, help="default: 5"),
    argument("--guidance", type=float, metavar="X", help="above 1, the photo counts for more"),
    options.SETTINGS,
    *options.HARDWARE,
)
def translate_command(args: Namespace) -> None:
    """Translate new sentences with a trained model. Its output is in lower case, unless it was trained cased.

    example:
      mmtcheck translate --model results/flickr8k/flickr8k/gated/seed1/model --image photo.jpg "A person rides their bike."
    """  # noqa: E501
    from mmtcheck.nmt.checkpoints import load_model
    from mmtcheck.nmt.subwords import Codec
    from mmtcheck.nmt.translation import translate
    from mmtcheck.runtime.hardware import set_up

    search = settings_of(args, search={"beam": args.beam, "guidance": args.guidance}).search
    network, card = load_model(args.model)
    network.to(set_up(args.device, args.threads))
    codec = Codec(card.codec)
    sources = [codec.encode_source(sentence) for sentence in args.text if sentence.strip()]
    features = _encode_photo(args, card)
    given = {"given": lambda numbers: None if features is None else features.repeat(len(numbers), axis=0)}
    translations = iter(translate(network, sources, given, search)["given"])
    for sentence in args.text:
        print(codec.decode(next(translations)) if sentence.strip() else "")


def _encode_photo(args: Namespace, card: "ModelCard") -> "np.ndarray | None":
    from mmtcheck.nmt.fusion import features_read_by
    from mmtcheck.runtime.hardware import set_up
    from mmtcheck.vision.decoding import BadPhotoError, decode_photo
    from mmtcheck.vision.features import of_unit_length

    if card.features is None:
        if args.image:
            log.warning("This model reads only text, so the image is not used.")
        return None
    if not args.image:
        raise InputError(f"The model {args.model} reads an image. Give one with --image.")
    try:
        photo = decode_photo(args.image.read_bytes())
    except (OSError, BadPhotoError) as error:
        raise InputError(f"Cannot open {args.image}: {getattr(error, 'strerror', error)}.") from error
    from mmtcheck.vision.backbone import Backbone

    backbone = Backbone(card.features, set_up(args.device, args.threads))
    pooled, grid = backbone.encode([backbone.crop(photo)])
    features = pooled if features_read_by(card.system) == "pooled" else grid
    return of_unit_length(features) if card.system.unit_features else features
