"""Steps that fetch, train and run models."""

import hashlib
from argparse import Namespace
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from mmtcheck.commands import options
from mmtcheck.commands.options import argument, command, one_of, output, repeatable, settings_of
from mmtcheck.corpora.rows import read_rows
from mmtcheck.errors import InputError, StepError
from mmtcheck.models.inference import Inference
from mmtcheck.models.registry import system_named, system_of
from mmtcheck.models.system import Context
from mmtcheck.nmt.vocabulary import MODEL_FILE
from mmtcheck.runner.running import run_in_full
from mmtcheck.settings.sections import SystemDefinition
from mmtcheck.settings.studies import load_settings
from mmtcheck.storage.files import copy_files, write_bytes
from mmtcheck.testsets.conditions import NO_PHOTO
from mmtcheck.testsets.saved import has_lines, load_test
from mmtcheck.testsets.test_set import TestFiles
from mmtcheck.vision.given import index_given, index_published
from mmtcheck.vision.store import encode_photos

FETCH_TIMEOUT_SECONDS = 300
FETCH_MAX_BYTES = 2**30
FETCH_ADVICE = "Try again, or put a copy under data_dir (see docs/paper.md)."


@command(argument("device", nargs="?", default="auto", help="auto (the default), cpu, cuda or cuda:N"))
def device_command(args: Namespace) -> None:
    """Say which device the work would run on, after trying it.

    example:
      mmtcheck device cuda
    """
    from mmtcheck.runtime.hardware import set_up

    print(f"Device: {set_up(args.device)}")


@command(
    one_of(
        argument("--backbone", metavar="NAME", help="a timm model's weights, or a Hugging Face model's folder"),
        argument("--translator", metavar="NAME", help="a Hugging Face translation model, into a folder"),
        argument("--file", nargs=2, metavar=("URL", "SHA256"), help="a file with a known checksum"),
    ),
    output("PATH", "where it goes"),
)
def fetch_command(args: Namespace) -> None:
    """Fetch what a later job needs, for that job's machine may have no network.

    example:
      mmtcheck fetch --backbone resnet50.tv_in1k -o resnet50.safetensors
    """
    if args.backbone:
        from mmtcheck.vision.weights import files_of, find_weights

        found = find_weights(load_settings({"features": {"backbone": args.backbone, "pretrained": True}}).features)
        assert found
        for file in files_of(found) if found.is_dir() else [found]:
            write_bytes(args.output / file.name if found.is_dir() else args.output, file.read_bytes())
    elif args.translator:
        from mmtcheck.translators.local import load_pretrained

        with TemporaryDirectory() as saved:
            for part in load_pretrained(args.translator):
                part.save_pretrained(saved)
            copy_files(Path(saved), args.output)
    else:
        write_bytes(args.output, _fetch_verified(*args.file))


def _fetch_verified(url: str, sha256: str) -> bytes:
    import requests

    from mmtcheck.net.client import Client
    from mmtcheck.net.retries import FetchError

    try:
        content = (
            Client(FETCH_TIMEOUT_SECONDS, FETCH_MAX_BYTES, allow_private=True)
            .fetch(requests.Request("GET", url))
            .content
        )
    except FetchError as error:
        raise StepError(f"Cannot fetch {url}: {error.cause.replace('_', ' ')}. {FETCH_ADVICE}") from error
    if (found := hashlib.sha256(content).hexdigest()) != sha256.lower():
        raise StepError(f"{url} has the checksum {found}, not {sha256}, so it was not kept. {FETCH_ADVICE}")
    return content


@command(
    argument("captions", type=Path, help="a table with a column `image`"),
    one_of(
        argument("--photos", type=Path, nargs="+", help="folders, tar or zip files"),
        argument(
            "--published", nargs=2, action="append", metavar=("SPLIT", "PREFIX"), help="Multi30k's PREFIX-avgpool.npy"
        ),
        argument("--given", type=Path, metavar="PATH", help="features of your own, by each photo's name"),
    ),
    output("INDEX.json", "says where each photo's features lie"),
    argument("--weights", type=Path, metavar="PATH", help="the output of `mmtcheck fetch`"),
    options.SETTINGS,
    *options.HARDWARE,
)
def features_command(args: Namespace) -> None:
    """Encode a corpus's photos. They are cached beside the index by content, so each is encoded once.

    example:
      mmtcheck features split.tsv --photos images.tar -o features/index.json
    """
    features = settings_of(args).features
    rows = read_rows(args.captions)
    if not rows:
        raise InputError(f"{args.captions} has no captions whose photos could be encoded.")
    if bare := next((row for row in rows if not row.image), None):
        raise InputError(
            f"{args.captions}: the caption '{bare.caption}' names no photo. If the file has a column of "
            "photos, give its name in the corpus's `columns: {image: NAME}`."
        )
    if args.published:
        split_photos = {split: [row.image for row in rows if row.split == split] for split, _ in args.published}
        index_published(split_photos, dict(args.published)).save(args.output)
        return
    if args.weights and not args.weights.exists():
        raise InputError(f"There is no file of weights {args.weights}.")
    names = dict.fromkeys(row.image for row in rows)
    if args.given:
        index_given(args.given, names, args.output.parent).save(args.output)
        return
    index = encode_photos(args.photos, names, features, args.output.parent, args.device, args.threads, args.weights)
    index.save(args.output)


@command(
    argument("text", type=Path, help="the output of `mmtcheck prepare`"),
    output("DIR", f"gets {MODEL_FILE} and history.tsv"),
    argument("--system", default="transformer", help="a name in `system_definitions`"),
    argument("--seed", type=int, default=1),
    argument("--features", type=Path, nargs="?", metavar="INDEX.json", help="from `mmtcheck features`"),
    argument("--choices", type=Path, metavar="TSV", help="from `mmtcheck discover`, for a system with a choice_weight"),
    *options.ENGINE,
)
def train_command(args: Namespace) -> None:
    """Train one system with one seed. After a kill, the same command goes on from the last epoch.

    example:
      mmtcheck train text/ --system gated --features features/index.json --seed 1 -o model/
    """
    system = system_named(args.system, settings_of(args, fairseq={"python": args.fairseq_python}))
    if not system.definition.fusion:
        raise InputError(f"The system '{args.system}' has no `fusion`, so there is nothing to train.")
    from mmtcheck.models.trained.training import train_system

    context = Context(args.device, args.threads)
    train_system(system, args.text, args.features, args.seed, args.output, context, args.choices)


@command(
    one_of(
        argument("--model", metavar="DIR", help="from `mmtcheck train`"),
        argument("--system", help="or a name in `system_definitions` that needs no training"),
    ),
    options.TEST_FOLDERS,
    argument("--features", type=Path, nargs="*", default=[], metavar="INDEX.json", help="one for each set"),
    repeatable("--photos", type=Path, nargs="+", help="once for each set"),
    argument("--weights", type=Path, metavar="PATH", help="the backbone's, to encode transformed photos"),
    output("DIR", "gets SET/CONDITION.txt"),
    argument("--lang", nargs="+", default=["en"], help="for a prompt: one for all sets, or one for each"),
    argument("--cache", type=Path, default=Context.cache, metavar="DIR", help="for a model's answers"),
    *options.ENGINE,
)
def decode_command(args: Namespace) -> None:
    """Translate test sets with one system, under every image condition that they list.

    example:
      mmtcheck decode --model model/ --test test/flickr8k --features features/index.json -o translations/
    """
    settings = settings_of(args, fairseq={"python": args.fairseq_python})
    system = (
        system_of(SystemDefinition(model=args.model), settings) if args.model else system_named(args.system, settings)
    )
    system = system.at(settings.search.only_guidance)
    model = system.load(Context(args.device, args.threads, args.cache, args.weights))
    given = zip_longest(args.test, args.lang, args.features, args.photos)
    for folder, language, features, photos in list(given)[: len(args.test)]:
        if not has_lines(folder):
            (args.output / folder.name).mkdir(parents=True, exist_ok=True)
            continue
        test = replace(load_test(folder, language or args.lang[0]), files=TestFiles((), photos or (), features))
        if NO_PHOTO.name not in settings.probes:  # The other probes are those that the folder lists.
            test = test.with_draws(test.draws.keys() - {NO_PHOTO.name})
        run_in_full(Inference(system, model, test, args.cache)).save(args.output / folder.name)
