"""Each family's features against those that its library gives when used as its documents say."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image

from mmtcheck.errors import InputError
from mmtcheck.migrations.formats import stored_features
from mmtcheck.settings.sections import Features
from mmtcheck.settings.studies import load_settings
from mmtcheck.vision.backbone import Backbone
from support.files import photo
from support.models import CPU

PICTURE = Image.open(io.BytesIO(photo(size=(40, 30)))).resize((500, 375), Image.Resampling.BICUBIC)
SMALL = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 32, "patch_size": 16}
SQUARE, TEXT = {"height": 32, "width": 32}, {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}


def backbone_for(name, **settings):
    return Backbone(load_settings({"features": {"backbone": name, **settings}}).features, CPU)


def assert_alike(backbone, pooled, grid):
    for ours, theirs in zip(backbone.encode([backbone.crop(PICTURE)], in_float32=True), (pooled, grid), strict=True):
        assert (ours.dtype, ours.shape) == (np.float16, theirs.shape)
        assert torch.cosine_similarity(torch.from_numpy(ours).double(), theirs.double(), -1, 1e-30).min() >= 0.999


def cells(stage):
    return stage.flatten(2).transpose(1, 2)


def pixels_for(model, **changes):
    return timm.data.create_transform(**timm.data.resolve_model_data_config(model) | changes)(PICTURE)[None]


@torch.no_grad()
@pytest.mark.parametrize(
    ("recipe", "changes"), [(None, {"crop_pct": 224 / 256, "interpolation": "bilinear"}), ("own", {})]
)
def test_a_resnet_has_the_paper_s_crop_unless_it_is_given_its_own(recipe, changes):
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    last, (third,) = model.forward_intermediates(pixels_for(model, **changes), indices=[3])
    assert_alike(backbone_for("resnet18.a1_in1k", recipe=recipe), last.mean((2, 3)), cells(third))


@pytest.mark.parametrize("name", ["resnet18.a1_in1k", "facebook/dinov2-small"])
def test_bfloat16_keeps_the_features(name, monkeypatch):
    monkeypatch.setattr("mmtcheck.vision.backbone.has_bfloat16", lambda device: True)
    backbone = backbone_for(name, image_size=112)
    crops = [backbone.crop(PICTURE)]
    for rounded, exact in zip(backbone.encode(crops), backbone.encode(crops, in_float32=True), strict=True):
        assert not np.array_equal(rounded, exact)
        vectors = (torch.tensor(values).double().flatten() for values in (rounded, exact))
        assert torch.cosine_similarity(*vectors, 0) >= 0.999


@torch.no_grad()
@pytest.mark.parametrize("name", ["test_efficientnet", "test_convnext", "test_vit"])
def test_a_timm_model_from_a_folder(name):
    model = timm.create_model(name)
    for _ in range(30):  # Untrained batch norms would let the values fade to nothing.
        model(torch.randn(2, 3, 160, 160))
    timm.models.save_for_hf(model.eval(), "saved", safe_serialization=True)
    pixels = pixels_for(model)
    last, stages = model.forward_intermediates(pixels)
    grid = last[:, 1:] if name == "test_vit" else cells([stage for stage in stages if stage.size(-1) == 10][-1])
    assert_alike(backbone_for("saved"), model.forward_head(last, pre_logits=True), grid)


def test_efficientnet_s_pooled_vector_comes_after_its_head_unless_release_0_1_stored_it():
    asked = {"backbone": "efficientnet_b0", "pretrained": False, "image_size": 64, "grid_size": None}
    today, stored = (Backbone(settings, CPU) for settings in (Features(**asked), stored_features(asked)))
    assert [backbone.encode([backbone.crop(PICTURE)])[0].shape for backbone in (today, stored)] == [(1, 1280), (1, 320)]
    assert (today.settings.name, stored.settings.name) == tuple(
        f"efficientnet_b0-untrained-64px{end}" for end in ("-own", "")
    )
    assert all(stored_features(backbone.settings.model_dump()) == backbone.settings for backbone in (today, stored))


@torch.no_grad()
def test_dinov2_by_its_name_on_the_hub():
    name = "facebook/dinov2-small"
    pixels = transformers.AutoImageProcessor.from_pretrained(name)(PICTURE, return_tensors="pt")
    output, backbone = transformers.AutoModel.from_pretrained(name)(**pixels), backbone_for(name)
    assert_alike(backbone, output.pooler_output, output.last_hidden_state[:, 1:])
    assert backbone.network.crop == 224 / 256


def save(family):
    if family == "clip":
        model = transformers.CLIPModel(transformers.CLIPConfig(text_config=TEXT, vision_config=SMALL))
        processor = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=SQUARE)
    elif family == "siglip":
        model = transformers.SiglipModel(transformers.SiglipConfig(text_config=TEXT, vision_config=SMALL))
        processor = transformers.SiglipImageProcessor(size=SQUARE)
    elif family == "registers":
        model = transformers.Dinov2WithRegistersModel(transformers.Dinov2WithRegistersConfig(**SMALL))
        processor = transformers.BitImageProcessor(size={"shortest_edge": 36}, crop_size=SQUARE)
    else:
        model = transformers.ViTForImageClassification(transformers.ViTConfig(**SMALL))
        processor = transformers.ViTImageProcessor(size=SQUARE)
    model.save_pretrained("saved")
    processor.save_pretrained("saved")
    encoder = getattr(model, "vision_model", getattr(model, "vit", model))
    return encoder.eval()(**processor(PICTURE, return_tensors="pt"))


@torch.no_grad()
@pytest.mark.parametrize(("family", "extra_tokens"), [("clip", 1), ("siglip", 0), ("registers", 5), ("vit", 1)])
def test_a_transformers_model_from_a_folder_at_its_own_size_and_another(family, extra_tokens):
    output = save(family)
    pooled = output.last_hidden_state[:, 0] if family == "vit" else output.pooler_output
    assert_alike(backbone_for("saved"), pooled, output.last_hidden_state[:, extra_tokens:])
    larger = backbone_for("saved", image_size=64)
    assert larger.encode([larger.crop(PICTURE)])[1].shape == (1, 16, 32)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"model_type": "vit_mae"}, "is a 'vit_mae' model"), ({"num_hidden_layers": 2}, "left random")],
)
def test_a_model_whose_features_would_be_wrong_is_refused(change, message):
    save("vit")
    config = Path("saved/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InputError, match=message):
        backbone_for("saved")


def test_a_thin_strip_is_cropped_before_it_is_enlarged():
    assert backbone_for("test_resnet", pretrained=False).crop(Image.new("RGB", (1, 2_000_000))).shape == (3, 224, 224)
