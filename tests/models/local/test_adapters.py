import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from support.tiny_vlms import QUANTISABLE, save_model

# isort: split
from mmtcheck.errors import InputError
from mmtcheck.models.protocol import Request
from mmtcheck.models.registry import system_of
from mmtcheck.settings.studies import define_system, load_settings
from support.local_models import DEVICE, local_model, noise, own_losses, own_network, responses_of, save_quantised

peft = pytest.importorskip("peft")
PHOTO, REQUEST = noise(32, 32), Request("Say: They ride.", "photo", "She rides her bike.")


def answer_of(name, **settings):
    return dict(responses_of(local_model(name, DEVICE, **settings), [REQUEST], {"photo": PHOTO}))[REQUEST]


def edit(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


@pytest.fixture
def tuned():
    """A LoRA of the text's and the photo's attention, trained for a few steps on the request's text."""
    processor, network = save_model("idefics3", **QUANTISABLE)
    network.name_or_path = "model"
    tuned = peft.get_peft_model(network, peft.LoraConfig(r=2, target_modules=["q_proj", "v_proj"]))
    chat = f"user:<image> {REQUEST.prompt}<end>assistant: {REQUEST.text}"
    inputs = processor(text=chat, images=[PHOTO], return_tensors="pt", do_image_splitting=False)
    optimiser = torch.optim.Adam(tuned.parameters(), 0.01)
    for _ in range(5):
        tuned(**inputs, labels=inputs["input_ids"]).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    tuned.save_pretrained("adapter")
    return processor, tuned


def test_an_adapter_changes_the_likelihood_to_that_of_the_merged_model(tuned):
    processor, network = tuned
    network.merge_and_unload().save_pretrained("merged")
    processor.save_pretrained("merged")
    base, adapted, merged = map(answer_of, ("model", "adapter", "merged"))
    assert adapted.loss < base.loss - 0.3
    np.testing.assert_allclose(adapted.tokens, merged.tokens, atol=1e-3)
    assert answer_of("adapter", precision="bfloat16").loss == pytest.approx(merged.loss, abs=0.1)


def test_an_adapter_is_refused_for_a_base_that_is_partly_on_the_disk(tuned):
    assert answer_of("adapter", max_memory={"cpu": "1GB"}).loss == pytest.approx(answer_of("adapter").loss, abs=1e-4)
    with pytest.raises(InputError, match="an adapter cannot act on weights that are offloaded"):
        answer_of("adapter", max_memory={"cpu": "100kB"})


def test_an_adapter_is_not_rounded_into_a_quantised_base(tuned):
    save_quantised("model", "quantised", DEVICE)
    edit("adapter/adapter_config.json", base_model_name_or_path="quantised")
    network = peft.PeftModel.from_pretrained(own_network("quantised", device=DEVICE), "adapter")
    _, losses = own_losses(tuned[0], network, REQUEST.prompt, PHOTO, REQUEST.text)
    assert answer_of("adapter").loss == pytest.approx(np.mean(losses), abs=0.002)


def test_an_adapter_is_known_by_its_content_and_its_base(tuned):
    identities = [local_model("adapter").identity]
    edit("adapter/adapter_config.json", lora_alpha=64)
    identities.append(local_model("adapter").identity)
    save_model("idefics3")
    identities.append(local_model("adapter").identity)
    assert len({json.dumps(identity) for identity in identities}) == 3
    assert system_of(define_system(model="adapter"), load_settings()).files() == ["adapter", "model"]


def test_an_adapter_is_asked_with_its_own_chat_template(tuned):
    before = answer_of("adapter").prompt_tokens
    tuned[0].tokenizer.save_pretrained("adapter")
    Path("adapter/chat_template.jinja").write_text("<pad>" + tuned[0].chat_template)
    assert answer_of("adapter").prompt_tokens == before + 1


def test_an_adapter_is_found_by_its_name_on_the_hub(tuned, monkeypatch):
    """In the hub's cache, as a download leaves it."""
    commit, repository = "a" * 40, Path("hub/models--someone--adapter")
    shutil.copytree("adapter", repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "hub")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert local_model("someone/adapter").identity["revision"] == commit
    assert answer_of("someone/adapter") == answer_of("adapter")


def renamed_weights():
    path = "adapter/adapter_model.safetensors"
    save_file({name.replace("text_model", "language"): weight for name, weight in load_file(path).items()}, path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (renamed_weights, "does not fit its base"),
        (lambda: edit("adapter/adapter_config.json", base_model_name_or_path="/gone/model"), "Cannot find the base"),
        (lambda: Path("adapter/adapter_model.safetensors").unlink(), "has no adapter_model.safetensors"),
        (lambda: shutil.copytree("model", "adapter", dirs_exist_ok=True), "holds both"),
    ],
)
def test_an_adapter_that_cannot_be_applied_is_refused(damage, message, tuned):
    damage()
    with pytest.raises(InputError, match=message):
        answer_of("adapter")
