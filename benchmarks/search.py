"""Our search beside CTranslate2's, on the same text-only weights and one thread.

    python benchmarks/search.py results/multi30k/multi30k/transformer/seed1/model test.en

Times are CPU seconds, with each model loaded and the text already in subwords. The engines take turns.
"""

import time
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from operator import eq
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import ctranslate2
import torch
from ctranslate2.specs import TransformerSpec
from tabulate import tabulate

from measure import machine
from mmtcheck.nmt.checkpoints import load_model
from mmtcheck.nmt.model import Transformer, sinusoids
from mmtcheck.nmt.subwords import Codec
from mmtcheck.nmt.translation import translate
from mmtcheck.nmt.vocabulary import EOS, PAD
from mmtcheck.runtime.hardware import set_up
from mmtcheck.settings.sections import Search
from mmtcheck.settings.studies import load_settings
from mmtcheck.storage.files import read_lines

Sentences = Sequence[Sequence[int]]
OURS, OURS_EXACT = "mmtcheck", "mmtcheck, float32"
PEER, PEER_INT8 = "CTranslate2, float32", "CTranslate2, int8"
BATCH_SIZES = (32, 64, 128)  # CTranslate2 is timed at each, and gets its best.
POSITIONS = 1024


def save_for_ctranslate2(network: Transformer, folder: str) -> None:
    """A token is named by its id."""
    shape = network.shape
    spec = TransformerSpec.from_config((shape.encoder_layers, shape.decoder_layers), shape.heads, pre_norm=False)

    def linear(theirs: Sequence[Any], *ours: Any) -> None:
        for target, layer in zip(theirs, ours, strict=True):
            target.weight, target.bias = layer.weight.detach().numpy(), layer.bias.detach().numpy()

    def norm(theirs: Any, ours: Any) -> None:
        theirs.layer_norm.gamma, theirs.layer_norm.beta = ours.weight.detach().numpy(), ours.bias.detach().numpy()

    layers = [*spec.encoder.layer, *spec.decoder.layer], [*network.encoder, *network.decoder]
    for theirs, ours in zip(*layers, strict=True):
        linear(theirs.self_attention.linear, ours.self_attention.query_key_value, ours.self_attention.output)
        norm(theirs.self_attention, ours.self_norm)
        linear([theirs.ffn.linear_0, theirs.ffn.linear_1], ours.feed_forward[0], ours.feed_forward[2])
        norm(theirs.ffn, ours.final_norm)
        if cross := getattr(ours, "cross_attention", None):
            linear(theirs.attention.linear, cross.query, cross.key_value, cross.output)
            norm(theirs.attention, ours.cross_norm)
    embedding = network.embedding.weight.detach().numpy()
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = spec.decoder.projection.weight = embedding
    for side in (spec.encoder, spec.decoder):
        side.position_encodings.encodings = sinusoids(POSITIONS, shape.width, network.device).numpy()
    vocabulary = list(map(str, range(len(embedding))))
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.config.unk_token, spec.config.bos_token = str(PAD), str(PAD)
    spec.config.eos_token = spec.config.decoder_start_token = str(EOS)
    spec.validate()
    spec.optimize()
    spec.save(folder)


def peer_search(translator: Any, sources: Sentences, search: Search, batch_size: int) -> Sentences:
    results = translator.translate_batch(
        [list(map(str, source)) for source in sources],
        max_batch_size=batch_size,
        beam_size=search.beam,
        max_decoding_length=search.max_length,
    )
    return [list(map(int, result.hypotheses[0])) for result in results]


def our_search(network: Transformer, sources: Sentences, search: Search) -> Sentences:
    return translate(network, sources, {"text": lambda numbers: None}, search)["text"]


def against_ctranslate2(network: Transformer, sources: Sentences, search: Search, turns: int = 5) -> dict[str, Any]:
    """For each engine, its median time and how many of its translations equal ours in float32."""
    works: dict[tuple[str, int], Callable[[], Sentences]] = {
        (OURS, 0): partial(our_search, network, sources, search),
        (OURS_EXACT, 0): partial(our_search, network, sources, search.model_copy(update={"precision": "float32"})),
    }
    with TemporaryDirectory() as folder:
        save_for_ctranslate2(network, folder)
        for name, compute_type in [(PEER, "float32"), (PEER_INT8, "int8")]:
            translator = ctranslate2.Translator(
                folder, compute_type=compute_type, intra_threads=torch.get_num_threads()
            )
            works |= {(name, size): partial(peer_search, translator, sources, search, size) for size in BATCH_SIZES}
    seconds, found = defaultdict(list), {}
    for _ in range(turns):
        for (name, size), work in works.items():
            start = time.process_time()
            found[name] = work()
            seconds[name, size].append(time.process_time() - start)
    return {
        name: {
            "seconds": min(median(times) for (engine, _), times in seconds.items() if engine == name),
            "same": sum(map(eq, translations, found[OURS_EXACT])),
        }
        for name, translations in found.items()
    }


def speedups(engines: dict[str, Any]) -> dict[str, float]:
    pairs = {"": (PEER, OURS), "_int8": (PEER_INT8, OURS), "_float32": (PEER, OURS_EXACT)}
    return {
        f"ctranslate2{case}_speedup": engines[peer]["seconds"] / engines[ours]["seconds"]
        for case, (peer, ours) in pairs.items()
    }


def as_table(engines: dict[str, Any]) -> str:
    rows = [[name, found["seconds"], found["same"]] for name, found in engines.items()]
    return tabulate(rows, ["search", "CPU seconds", "translations as ours in float32"], floatfmt=".2f")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the folder of a text-only model")
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--turns", type=int, default=5)
    args = parser.parse_args()
    set_up("cpu", 1)
    trained, card = load_model(args.model)
    encoded = list(map(Codec(card.codec).encode_source, read_lines(args.sentences)))
    timed = against_ctranslate2(trained, encoded, load_settings().search, args.turns)
    print(f"{machine()}; {len(encoded):,} sentences", as_table(timed), sep="\n")
    print(", ".join(f"{name}: {ratio:.2f}" for name, ratio in speedups(timed).items()))
