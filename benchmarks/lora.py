"""Trains a LoRA on SmolVLM to put the gender back into a sentence, for the comparison in docs/results.md.

    python benchmarks/lora.py TRAIN -o lora

TRAIN is from `mmtcheck make-test --split train`. Each of a few checkpoints goes into a folder such as lora/step10.
"""

import argparse
import random
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from mmtcheck.models.system import REWRITE, SOURCE
from mmtcheck.storage.files import read_tsv

BASE = "HuggingFaceTB/SmolVLM-256M-Instruct"
CHECKPOINTS, BATCH, RATE = (5, 15, 40, 100), 4, 3e-4
IGNORED = -100


def example(processor, folder: Path, row: dict[str, str]) -> dict[str, torch.Tensor]:
    """The loss is on the answer alone."""
    question = [{"type": "image"}, {"type": "text", "text": REWRITE.replace(SOURCE, row["source"])}]
    prompt = processor.apply_chat_template([{"role": "user", "content": question}], add_generation_prompt=True)
    answer = processor.tokenizer(f" {row['reference']}<end_of_utterance>", add_special_tokens=False).input_ids
    with Image.open(folder / row["image"]) as photo:
        inputs = processor(text=prompt, images=[photo.convert("RGB")], do_image_splitting=False, return_tensors="pt")
    asked = inputs["input_ids"][0].tolist()
    return {
        "pixel_values": inputs["pixel_values"],
        "input_ids": torch.tensor([asked + answer]),
        "labels": torch.tensor([[IGNORED] * len(asked) + answer]),
    }


def train(folder: Path, output: Path) -> None:
    torch.manual_seed(1)
    processor = AutoProcessor.from_pretrained(BASE)
    base = AutoModelForImageTextToText.from_pretrained(BASE, dtype=torch.bfloat16)
    model = get_peft_model(base, LoraConfig(r=8, lora_alpha=16, target_modules=r".*text_model.*\.[qkvo]_proj"))
    optimiser = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], RATE)
    rows = random.Random(1).sample(list(read_tsv(folder / "test.tsv")), BATCH * max(CHECKPOINTS))
    for step in range(1, max(CHECKPOINTS) + 1):
        mean = 0.0
        for row in rows[(step - 1) * BATCH : step * BATCH]:
            loss = model(**example(processor, folder, row)).loss / BATCH
            loss.backward()
            mean += loss.item()
        optimiser.step()
        optimiser.zero_grad()
        print(f"step {step}: loss {mean:.3f}", flush=True)
        if step in CHECKPOINTS:
            model.save_pretrained(output / f"step{step}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    train(args.train, args.output)
