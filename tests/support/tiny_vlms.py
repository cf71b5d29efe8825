"""Real vision-language architectures and their processors, with a few random weights."""

import pytest

from support.scoring import captions

transformers = pytest.importorskip("transformers")

MARKS = {
    "image_token": "<image>",
    "video_token": "<video>",
    "audio_token": "<audio>",
    "boi_token": "<boi>",
    "eoi_token": "<eoi>",
    "boa_token": "<boa>",
    "eoa_token": "<eoa>",
    "start_image_token": "<boi>",
    "end_image_token": "<eoi>",
    "context_image_token": "<image>",
    "vision_start_token": "<boi>",
    "vision_end_token": "<eoi>",
}
SPECIAL = ["<pad>", "<fake_token_around_image>", "<end_of_utterance>", "<global-img>", "[IMG_BREAK]", "[IMG_END]"]
SPECIAL += ["<|image_start|>", "<|image_end|>", "<|img_thumbnail|>", "<|video|>", *dict.fromkeys(MARKS.values())]
SPECIAL += [f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)]
CHAT = (
    "{% for m in messages %}{{ m.role }}:{% for part in m.content ORDER %}"
    "{% if part.type == 'image' %}IMAGE{% else %} {{ part.text }}{% endif %}{% endfor %}<end>{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)
# Weights this large make every token matter, so that a token in the wrong place shows.
SIZE = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3}
VISION = SIZE | {"num_attention_heads": 2, "image_size": 32, "patch_size": 8}
SQUARE = {"height": 32, "width": 32}
QWEN_ROPE = {"rope_type": "default", "mrope_section": [2, 3, 3], "rope_theta": 100, "partial_rotary_factor": 1.0}
# The window is shorter than a prompt, so that it matters.
SLIDING = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 12}


def idefics3(tokeniser, text, ids, name="Idefics3", *more_parts):
    config = getattr(transformers, f"{name}Config")(
        text_config=text, vision_config=VISION, image_token_id=ids["image_token"], pad_token_id=text["pad_token_id"]
    )
    images = getattr(transformers, f"{name}ImageProcessor")(
        size={"longest_edge": 64}, max_image_size={"longest_edge": 32}
    )
    processor = getattr(transformers, f"{name}Processor")(images, tokeniser, *more_parts, image_seq_len=4)
    return config, processor, "<image>"


def smolvlm(tokeniser, text, ids):
    return idefics3(tokeniser, text, ids, "SmolVLM", transformers.SmolVLMVideoProcessor())


def _qwen(name, processor_name, tokeniser, text, ids, vision):
    marks = {f"{mark}_token_id": ids[f"{mark}_token"] for mark in ("image", "video", "vision_start", "vision_end")}
    config = getattr(transformers, f"{name}Config")(
        text_config=text | {"rope_parameters": dict(QWEN_ROPE)},
        vision_config={"depth": 1, "hidden_size": 32, "num_heads": 2, "patch_size": 14} | vision,
        **marks,
    )
    images = transformers.Qwen2VLImageProcessor(size={"shortest_edge": 84 * 84, "longest_edge": 112 * 112})
    videos = transformers.Qwen2VLVideoProcessor()
    return config, getattr(transformers, f"{processor_name}Processor")(images, tokeniser, videos), "<boi><image><eoi>"


def qwen2_vl(*parts):
    return _qwen("Qwen2VL", "Qwen2VL", *parts, {"embed_dim": 16})


def qwen2_5_vl(*parts):
    vision = {"intermediate_size": 32, "out_hidden_size": 32, "fullatt_block_indexes": [0]}
    return _qwen("Qwen2_5_VL", "Qwen2_5_VL", *parts, vision)


def qwen3_vl(*parts):
    vision = {"intermediate_size": 32, "out_hidden_size": 32, "deepstack_visual_indexes": [0]}
    return _qwen("Qwen3VL", "Qwen3VL", *parts, vision)


def qwen3_5(tokeniser, text, ids):
    linear = {f"linear_{part}_head_dim": 8 for part in ("key", "value")}
    linear |= {f"linear_num_{part}_heads": 2 for part in ("key", "value")}
    text = text | linear | {"layer_types": ["linear_attention", "full_attention"]}
    return _qwen("Qwen3_5", "Qwen3VL", tokeniser, text, ids, {"intermediate_size": 32, "out_hidden_size": 32})


def gemma3(tokeniser, text, ids):
    marks = {f"{mark}_token_index": ids[f"{mark}_token"] for mark in ("image", "boi", "eoi")}
    config = transformers.Gemma3Config(text_config=text | SLIDING, vision_config=VISION, mm_tokens_per_image=4, **marks)
    images = transformers.Gemma3ImageProcessor(size=SQUARE)
    return config, transformers.Gemma3Processor(images, tokeniser, image_seq_length=4), "<boi>"


def gemma4(tokeniser, text, ids):
    text = text | SLIDING | {"vocab_size_per_layer_input": len(tokeniser), "hidden_size_per_layer_input": 8}
    text |= {"num_hidden_layers": 4, "layer_types": SLIDING["layer_types"] * 2, "num_kv_shared_layers": 2}
    text |= {"use_bidirectional_attention": "vision", "initializer_range": 0.1, "global_head_dim": 16}
    vision = SIZE | {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16}
    marks = {f"{mark}_token_id": ids[f"{mark}_token"] for mark in ("image", "video", "audio", "boi", "eoi")}
    config = transformers.Gemma4Config(text_config=text, vision_config=vision, **marks)
    images = transformers.Gemma4ImageProcessor(max_soft_tokens=70)
    sounds, videos = transformers.Gemma4AudioFeatureExtractor(), transformers.Gemma4VideoProcessor()
    return config, transformers.Gemma4Processor(sounds, images, tokeniser, videos), "<image>"


def llava(tokeniser, text, ids, name="Llava", **tiles):
    config = getattr(transformers, f"{name}Config")(
        text_config=text, vision_config=VISION, image_token_index=ids["image_token"], **tiles
    )
    images = getattr(transformers, f"{name}ImageProcessor")(size={"shortest_edge": 32}, crop_size=SQUARE, **tiles)
    processor = getattr(transformers, f"{name}Processor")(
        images, tokeniser, patch_size=8, vision_feature_select_strategy="default", num_additional_image_tokens=1
    )
    return config, processor, "<image>"


def llava_next(*parts):
    return llava(*parts, "LlavaNext", image_grid_pinpoints=[[32, 64], [64, 32], [64, 64]])


def internvl(tokeniser, text, ids):
    config = transformers.InternVLConfig(text_config=text, vision_config=VISION, image_token_id=ids["image_token"])
    images = transformers.GotOcr2ImageProcessor(size=SQUARE)
    videos = transformers.InternVLVideoProcessor()
    return config, transformers.InternVLProcessor(images, tokeniser, videos, image_seq_length=4), "<image>"


def mistral3(tokeniser, text, ids):
    config = transformers.Mistral3Config(
        text_config=text, vision_config=VISION | {"head_dim": 16}, image_token_index=ids["image_token"]
    )
    images = transformers.PixtralImageProcessor(size={"longest_edge": 32}, patch_size={"height": 8, "width": 8})
    processor = transformers.PixtralProcessor(images, tokeniser, 8, spatial_merge_size=2, image_token="<image>")
    return config, processor, "<image>"


def lfm2_vl(tokeniser, text, ids):
    config = transformers.Lfm2VlConfig(
        text_config=text | {"layer_types": ["conv", "full_attention"], "block_auto_adjust_ff_dim": False},
        vision_config=SIZE | {"num_attention_heads": 2, "num_patches": 16},
        image_token_id=ids["image_token"],
        projector_hidden_size=32,
    )
    images = transformers.Lfm2VlImageProcessor(min_image_tokens=2, max_image_tokens=4, tile_size=64)
    return config, transformers.Lfm2VlProcessor(images, tokeniser), "<image>"


def mllama(tokeniser, text, ids):
    vision = SIZE | {"attention_heads": 2, "image_size": 32, "patch_size": 8, "num_global_layers": 1}
    config = transformers.MllamaConfig(
        text_config=text | {"num_hidden_layers": 3, "cross_attention_layers": [1]},
        vision_config=vision | {"intermediate_layers_indices": [0], "vision_output_dim": 64},
        image_token_index=ids["image_token"],
    )
    return config, transformers.MllamaProcessor(transformers.MllamaImageProcessor(size=SQUARE), tokeniser), "<image>"


# bitsandbytes rounds weights in blocks of 64.
QUANTISABLE = {"hidden_size": 64, "intermediate_size": 64, "head_dim": 32, "initializer_range": 0.1}
BUILDERS = [idefics3, smolvlm, qwen2_vl, qwen2_5_vl, qwen3_vl, qwen3_5, gemma3, gemma4]
BUILDERS += [llava, llava_next, internvl, mistral3, lfm2_vl, mllama]
FAMILIES = {builder.__name__: builder for builder in BUILDERS}


def save_model(family, folder="model", photo_first=True, **text_shape):
    tokeniser = transformers.GPT2Tokenizer(
        vocab={"<end>": 0}, merges=[], eos_token="<end>", bos_token="<end>", unk_token="<end>"
    )
    tokeniser = tokeniser.train_new_from_iterator(captions(200), 440, new_special_tokens=SPECIAL, show_progress=False)
    tokeniser.save_pretrained(folder)
    tokeniser = transformers.GPT2Tokenizer.from_pretrained(folder, pad_token="<pad>", extra_special_tokens=MARKS)
    ids = {mark: tokeniser.convert_tokens_to_ids(token) for mark, token in MARKS.items()}
    text = SIZE | {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16, "vocab_size": len(tokeniser)}
    text |= {"eos_token_id": 0, "bos_token_id": 0, "pad_token_id": tokeniser.pad_token_id} | text_shape
    config, processor, placeholder = FAMILIES[family](tokeniser, text, ids)
    processor.chat_template = CHAT.replace("IMAGE", placeholder).replace("ORDER", "" if photo_first else "| reverse")
    network = transformers.AutoModelForImageTextToText.from_config(config).eval()
    for name, weight in network.named_parameters():
        if not weight.any() and ("gate" in name or "projection" in name):  # At zero, these would shut the photo out.
            weight.data.normal_(0.3, 0.3)
    processor.save_pretrained(folder)
    network.save_pretrained(folder)
    return processor, network
