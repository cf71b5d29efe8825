"""The same weights in both engines."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from mmtcheck.models.fairseq.commands import Fairseq, from_fairseq, to_fairseq
from mmtcheck.nmt.batching import Batch
from mmtcheck.nmt.checkpoints import Checkpoints
from mmtcheck.nmt.fast.gradients import batch_loss
from mmtcheck.nmt.fusion import features_read_by
from mmtcheck.nmt.recipe import learning_rate
from mmtcheck.nmt.training import train
from mmtcheck.nmt.translation import translate
from mmtcheck.settings.sections import Search
from mmtcheck.vision.features import ImageFeatures, Noise
from support.models import CPU, card_for, copy_task, random_examples, stored_features

# Untrained models in each engine. Over so many, the spreads of even a 32-value bias differ by about 1% by chance.
DRAWS = 100


@pytest.mark.parametrize(
    ("fusion", "options"), [("none", []), ("gated", ["noise", "unit_features"]), ("concat", []), ("selective", [])]
)
def test_both_engines_compute_the_same(fusion, options, fairseq_python, tmp_path, monkeypatch):
    monkeypatch.setattr("mmtcheck.nmt.fast.gradients.has_bfloat16", lambda device: False)
    card = card_for(fusion, batch_tokens=256, warmup_updates=20, max_epochs=12, average_last=1)
    card = replace(card, system=card.system.model_copy(update=dict.fromkeys(options, True)))
    index, kind = stored_features(tmp_path, 400), features_read_by(card.system)
    images = kind and (Noise(index, kind, unit_length=True) if options else ImageFeatures(index, kind))
    network = card.build()
    # Half trained, so that the search has both likely words and close calls.
    weights, _ = train(card, copy_task(400), copy_task(20), images, Checkpoints(tmp_path, "0" * 16, 1), CPU)
    network.load_state_dict(weights)
    fairseq, examples = Fairseq(fairseq_python, card, tmp_path / "fairseq", "cpu", 1), random_examples(200)
    names = [example.image for example in examples]

    def features_of(numbers):
        return images and images.read([names[number] for number in numbers])

    sources, search = [example.source for example in examples], Search(beam=5, max_length=12)
    theirs = fairseq.translate(weights, sources, {"right": names}, index, search)["right"]
    ours = translate(network.eval(), sources, {"right": features_of}, search)["right"]
    assert len(set(map(tuple, ours))) > 20
    assert sum(a == b for a, b in zip(ours, theirs, strict=True)) >= 198

    fairseq.write_split("train", examples[:24])
    script = Path(__file__).with_name("inside_fairseq.py")
    fairseq.call(str(script), str(fairseq.folder), str(DRAWS), *fairseq.training_flags(index))
    found = np.load(fairseq.folder / "found.npz")
    batch = Batch.of(examples[:24], images and torch.from_numpy(features_of(range(24))), CPU)
    memory = network.fuse(network.encode(batch.source, batch.source_packing), batch.source_packing, batch.image)
    logits = F.linear(network.decode(batch.previous, batch.target_packing, memory), network.embedding.weight)
    np.testing.assert_allclose(logits.detach(), found["logits"], atol=1e-4, rtol=0)
    loss = batch_loss(network, batch, card.training.label_smoothing)
    loss.backward()
    assert loss.item() == pytest.approx(float(found["loss"]), rel=1e-5)
    gradients = {name: weight.grad for name, weight in network.named_parameters()}
    torch.testing.assert_close(gradients, from_fairseq(found, gradients), atol=2e-4, rtol=1e-4)
    np.testing.assert_allclose([learning_rate(n, card.training) for n in range(10_000)], found["rates"], rtol=1e-9)
    initial = [to_fairseq(card.build().state_dict()) for _ in range(DRAWS)]
    spreads = {name: np.std([weights[name] for weights in initial]) for name in initial[0]}
    assert spreads == pytest.approx({name: float(found[f"spread.{name}"]) for name in spreads}, rel=0.05)
