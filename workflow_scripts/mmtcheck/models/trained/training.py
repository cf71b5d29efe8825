"""From prepared text and image features to a saved model, by our own engine or by fairseq."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, fields, replace
from pathlib import Path

from mmtcheck.corpora.rows import TRAIN, VALID, read_rows
from mmtcheck.discovery.files import KeptChoices
from mmtcheck.errors import InputError
from mmtcheck.models.fairseq.commands import Fairseq
from mmtcheck.models.system import Context, System
from mmtcheck.nmt.batching import Example
from mmtcheck.nmt.checkpoints import Checkpoints, Epoch, ModelCard, save_model
from mmtcheck.nmt.fusion import features_read_by
from mmtcheck.nmt.subwords import Codec
from mmtcheck.nmt.training import train
from mmtcheck.nmt.vocabulary import CODEC_FILE, PAIRS_FILE, CodecSpec, Vocabulary
from mmtcheck.runtime.extensions import code_checksums
from mmtcheck.runtime.hardware import set_up
from mmtcheck.runtime.progress import log
from mmtcheck.settings.sections import SystemDefinition
from mmtcheck.storage.files import file_sha256, fingerprint, write_tsv
from mmtcheck.text.segmentation import segmented
from mmtcheck.text.tokens import unspaced
from mmtcheck.vision.features import ImageFeatures, Noise


def train_system(
    system: System,
    text: Path,
    index: Path | None,
    seed: int,
    folder: Path,
    context: Context,
    choices: Path | None = None,
) -> None:
    """`index` is that of the photos' features, and `choices` is the table that `discover` writes."""
    definition, settings, codec = system.definition, system.settings, CodecSpec.load(text / CODEC_FILE)
    device = set_up(context.device, context.threads)
    training, validation = _read_examples(text / PAIRS_FILE, Vocabulary(codec.vocabulary))
    checksums = [file_sha256(text / PAIRS_FILE), *code_checksums(definition.fusion or "")]
    if definition.choice_weight != 1:
        if choices is None or settings.engine == "fairseq":
            raise InputError("A choice_weight needs --choices, from `mmtcheck discover`, and `engine: mmtcheck`.")
        training = with_decided_words(training, KeptChoices(choices).strong(), codec)
        checksums.append(fingerprint([example.decided for example in training]))
    features, image_width = None, 0
    if images := open_features(definition, index):
        images.require([example.image for example in training + validation])
        checksums.append(file_sha256(images.index_path))
        features, image_width = images.index.settings, images.shape[-1]
    card = ModelCard(definition, seed, settings.model, settings.training, codec, features, image_width)
    stamp = fingerprint([settings.engine, card.describe(), *checksums])
    checkpoints = Checkpoints(folder, stamp, settings.training.average_last)
    if settings.engine == "fairseq":
        fairseq = Fairseq(settings.fairseq.python, card, checkpoints.folder, context.device, context.threads)
        weights, history = fairseq.train(training, validation, index)
    else:
        weights, history = train(card, training, validation, images, checkpoints, device)
    write_tsv(folder / "history.tsv", [field.name for field in fields(Epoch)], map(astuple, history))
    save_model(folder, card, weights)
    checkpoints.remove()


def open_features(definition: SystemDefinition, index: Path | None) -> ImageFeatures | None:
    """Those that this system's fusion reads, if it reads any."""
    if (kind := features_read_by(definition)) is None:
        return None
    if index is None:
        raise InputError(
            f"The fusion '{definition.fusion}' reads images. Give --features, or to a trained model --photos."
        )
    return (Noise if definition.noise else ImageFeatures)(index, kind, definition.unit_features)


def with_decided_words(
    examples: Sequence[Example], choices: Mapping[str, Sequence[str]], spec: CodecSpec
) -> list[Example]:
    """Marks a choice's translations in the targets whose source has it."""
    codec = Codec(spec)

    def words(source: list[int]) -> str:
        """As `discover` cuts them, so that 人 is not found in 男人."""
        text = " ".join(codec.tokens(source))
        return f" {' '.join(segmented(unspaced(text)))} "

    def places(phrase: list[int], sentence: list[int]) -> Iterator[int]:
        for start in range(len(sentence)) if phrase[0] in sentence else ():
            is_inside_a_word = codec.vocabulary.symbols[sentence[start - 1]].endswith("@@")
            if sentence[start : start + len(phrase)] == phrase and not is_inside_a_word:
                yield from range(start, start + len(phrase))

    encoded = [
        (words(codec.encode_source(choice)), [codec.encode_target(word)[:-1] for word in translations])
        for choice, translations in choices.items()
    ]
    marked = []
    for example in examples:
        source = words(example.source)
        wanted = [phrase for choice, phrases in encoded if choice in source for phrase in phrases]
        decided = sorted({place for phrase in wanted for place in places(phrase, example.target)})
        marked.append(replace(example, decided=decided))
    if count := sum(bool(example.decided) for example in marked):
        log.info(f"The photo decides a word in {count:,} of {len(marked):,} training sentences.")
    else:
        log.warning(
            "`discover` found no word in these sentences that the photo decides, so choice_weight has no effect."
        )
    return marked


def _read_examples(path: Path, vocabulary: Vocabulary) -> tuple[list[Example], list[Example]]:
    splits: dict[str, list[Example]] = {TRAIN: [], VALID: []}
    for row in read_rows(path):
        if row.split in splits:
            source, target = (vocabulary.encode(side.split()) for side in (row.source, row.caption))
            splits[row.split].append(Example(source, target, row.image))
    for name, examples in splits.items():
        if not examples:
            raise InputError(f"{path}: the {name} split is empty.")
    return splits[TRAIN], splits[VALID]
