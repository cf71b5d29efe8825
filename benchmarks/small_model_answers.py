"""Real answers of two small chat models, for `answer_quality.py real`. It takes a few minutes on one core.

python benchmarks/small_model_answers.py multi30k_overlap.tsv images.tar test -o answers.jsonl

The table has the columns image, en and de. The parts share no sentence and no photo. Only `test` is held out.
"""

import argparse
import csv
import json
import random
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from PIL import Image
from transformers.modeling_outputs import BaseModelOutputWithPooling

from mmtcheck.settings.studies import load_settings
from mmtcheck.text.gender import WORD, words_of
from mmtcheck.text.word_lists import load_gendered_words

SEEING, BLIND = "HuggingFaceTB/SmolVLM-256M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"
MOST_TOKENS, MOST_WORDS = 56, 12
# Where the part starts among the shuffled rows, and how many lines each model gets.
PARTS = {
    "development": (0, {SEEING: 8, BLIND: 12}),
    "validation": (100, {SEEING: 15, BLIND: 20}),
    "test": (200, {SEEING: 15, BLIND: 20}),
}


class Task(NamedTuple):
    prompt: str
    source: str  # a column
    reference: str


TASKS = {
    "rewrite": Task('Rewrite this sentence with the right gender, given the photo: "{source}"', "neutral", "en"),
    "explain": Task("{source}\nRewrite this to say if it is a man or a woman, and explain why.", "neutral", "en"),
    "into_english": Task(
        "Translate this sentence into English. Use the photo where the sentence is ambiguous. "
        'Answer with the translation only: "{source}"',
        "de",
        "en",
    ),
    "into_german": Task("How would you say this in German? {source}", "en", "de"),
}


def gendered_rows(table: Path) -> list[dict[str, str]]:
    lexicon = load_gendered_words(load_settings().words)

    def neutral(word: str) -> str:
        return lexicon[word.lower()].neutral or word if word.lower() in lexicon else word

    with table.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    for row in rows:
        row["neutral"] = WORD.sub(lambda word: neutral(word[0]), row["en"])
    rows = [row for row in rows if row["neutral"] != row["en"] and len(words_of(row["en"])) <= MOST_WORDS]
    random.Random(1).shuffle(rows)
    return rows


def continued(network: Any, tokeniser: Any, inputs: dict[str, Any]) -> list[str]:
    written = network.generate(**inputs, max_new_tokens=MOST_TOKENS, do_sample=False)
    return tokeniser.batch_decode(written[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


def blind_answers(prompts: dict[str, list[str]]) -> Iterator[tuple[str, dict[str, list[str]]]]:
    tokeniser = transformers.AutoTokenizer.from_pretrained(BLIND, padding_side="left")
    network = transformers.AutoModelForCausalLM.from_pretrained(BLIND, dtype=torch.float32)
    for task, own in prompts.items():
        chats = [[{"role": "user", "content": prompt}] for prompt in own]
        inputs = tokeniser.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
        yield task, {"none": continued(network, tokeniser, inputs)}


def seeing_answers(
    prompts: dict[str, list[str]], photos: list[Image.Image]
) -> Iterator[tuple[str, dict[str, list[str]]]]:
    processor = transformers.AutoProcessor.from_pretrained(SEEING, do_image_splitting=False)
    processor.tokenizer.padding_side = "left"
    network = transformers.AutoModelForImageTextToText.from_pretrained(SEEING, dtype=torch.float32)
    pixels = (processor.image_processor([[photo]], return_tensors="pt")["pixel_values"] for photo in photos)
    features = [network.model.get_image_features(own).pooler_output[0] for own in pixels]  # once for all prompts
    for task, own in prompts.items():
        chats = [[{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}] for text in own]
        texts = processor.apply_chat_template(chats, add_generation_prompt=True)
        inputs = processor(text=texts, images=[[photo] for photo in photos], padding=True, return_tensors="pt")
        words = {name: inputs[name] for name in ("input_ids", "attention_mask")}
        answers = {}
        for condition, shown in {"right": features, "wrong1": [*features[1:], features[0]]}.items():
            encoded = {"image": BaseModelOutputWithPooling(pooler_output=shown)}
            answers[condition] = continued(network, processor, words | {"mm_encoder_outputs": encoded})
        yield task, answers


def runs_of(model: str, rows: list[dict[str, str]], photos: Path) -> Iterator[dict[str, Any]]:
    prompts = {name: [task.prompt.format(source=row[task.source]) for row in rows] for name, task in TASKS.items()}
    with tarfile.open(photos) as archive:
        opened = [Image.open(archive.extractfile(row["image"])).convert("RGB") for row in rows]
    for name, answers in seeing_answers(prompts, opened) if model == SEEING else blind_answers(prompts):
        task = TASKS[name]
        lines = [
            {"source": row[task.source], "prompt": prompt, "references": [row[task.reference]], "rival": ""}
            for row, prompt in zip(rows, prompts[name], strict=True)
        ]
        yield {
            "model": model,
            "task": name,
            "one_language": task.source == "neutral",
            "lines": lines,
            "answers": answers,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("-o", "--output", type=Path, required=True)
    args = parser.parse_args()
    start, counts = PARTS[args.part]
    rows = gendered_rows(args.table)[start:]
    with torch.inference_mode(), args.output.open("w", encoding="utf-8") as file:
        for model, count in counts.items():
            for run in runs_of(model, rows[:count], args.photos):
                print(json.dumps(run, ensure_ascii=False), file=file, flush=True)


if __name__ == "__main__":
    main()
