"""How well translations are found in answers. docs/results.md has the figure for real ones.

python benchmarks/answer_quality.py plain DATA test      real translations, which must stay whole
python benchmarks/answer_quality.py wrapped DATA test    the same in made-up wrappings
python benchmarks/answer_quality.py real answers.jsonl   the output of small_model_answers.py, by answer_labels.tsv

DATA holds multi30k, elliott2018, multisense, flickr8k_cn, flickr8k_tr, commute, dejavu and tatoeba_en_tr.
`development` takes the first half of each, and the kinds that the method was tuned on. `test` takes the rest.
"""

import argparse
import gzip
import hashlib
import json
import lzma
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from answer_kinds import DEVELOPMENT, HELD_OUT, worded
from mmtcheck.outputs.extraction.expectation import Line
from mmtcheck.outputs.extraction.translations import find_translations
from mmtcheck.storage.files import read_tsv

PROMPT = 'Translate this sentence. Use the photo where it is ambiguous: "{}"'
MOST_LINES, WRAPPED_LINES = 2500, 20


@dataclass(frozen=True)
class Corpus:
    """`outputs` are honest translations, by condition. `descriptions` are other captions of each line's photo."""

    name: str
    lines: list[Line]
    outputs: dict[str, list[str]]
    descriptions: Sequence[str] = ()

    def part(self, name: str, most: int) -> "Corpus":
        start = 0 if name == "development" else len(self.lines) // 4 * 2
        rows = slice(start, start + min(most, len(self.lines) // 2))
        outputs = {condition: texts[rows] for condition, texts in self.outputs.items()}
        # Where there are no other captions, the references of the next lines stand in for them.
        descriptions = self.descriptions[rows] or [line.references[0] for line in self.lines[rows.stop :][:most]]
        return Corpus(self.name, self.lines[rows], outputs, descriptions)


def read(path: Path) -> list[str]:
    with {".gz": gzip.open, ".xz": lzma.open}.get(path.suffix, open)(path, "rt", encoding="utf-8") as file:
        return [" ".join(line.split()) if path.suffix != ".gz" else line.strip() for line in file]


def lines_of(sources: Sequence[str], references: Sequence[str], rivals: Sequence[str] = ()) -> list[Line]:
    rows = zip(sources, references, rivals or [""] * len(sources), strict=True)
    return [Line(source, PROMPT.format(source), [reference], rival) for source, reference, rival in rows]


def captions_in(path: Path) -> dict[str, list[str]]:
    captions = defaultdict(list)
    for line in read(path):
        key, _, text = line.replace(" # ", "#").partition(" ")
        captions[key.partition("#")[0]].append(text)
    return {photo: texts for photo, texts in captions.items() if len(texts) == 5 and all(texts)}


def corpora(data: Path) -> Iterator[Corpus]:
    outputs = {path.stem: read(path) for path in sorted((data / "elliott2018/hierattn").glob("*.txt"))}
    lines = lines_of(read(data / "multi30k/data/task1/raw/val.en.gz"), read(data / "elliott2018/val.de"))
    yield Corpus("Multi30k, a real system", lines, outputs)
    lines = lines_of(read(data / "multisense/multisense.en.txt"), read(data / "multisense/multisense.de.txt"))
    yield Corpus("MultiSense, a weak system", lines, {"right": read(data / "multisense/test-predicted_verb_rnn1.txt")})

    english, baidu, chinese, turkish = (
        captions_in(data / name)
        for name in (
            "flickr8k_cn/flickr8kenc.caption.txt.xz",
            "flickr8k_cn/flickr8kzhb.caption.txt.v20160815.xz",
            "flickr8k_cn/flickr8kzhmtest.captions.txt.xz",
            "flickr8k_tr/sss-2.txt.xz",
        )
    )
    photos = sorted(english.keys() & baidu.keys() & chinese.keys() & turkish.keys())

    def column(captions: dict[str, list[str]], number: int) -> list[str]:
        return [captions[photo][number] for photo in photos]

    lines = lines_of(column(english, 0), column(chinese, 0))
    yield Corpus("Flickr8k, Baidu's Chinese", lines, {"right": column(baidu, 0)}, column(chinese, 1))
    for name, sources, targets in [("English", turkish, english), ("Turkish", english, turkish)]:
        lines = lines_of(column(sources, 0), column(targets, 0))
        others = {f"caption{number}": column(targets, number) for number in (1, 2, 3)}
        yield Corpus(f"Flickr8k, other {name} captions", lines, others, column(targets, 4))

    for language in ("de", "fr", "cs", "zh"):
        names = ("src.en", f"correct.{language}", f"incorrect.{language}")
        sources, right, wrong = (read(data / f"commute/en-{language}" / name) for name in names)
        yield Corpus(f"CoMMuTE {language}", lines_of(sources, right, wrong), {"right": right, "wrong": wrong})
    for template in (1, 4):
        sources = read(data / f"dejavu/dataset/captions/en/template{template}.en")
        first, second = (read(data / f"dejavu/dataset/captions/ja/template{template}-{n}.ja") for n in (1, 2))
        partners = [number ^ 1 for number in range(len(first))]
        lines = lines_of(sources, first, [first[number] for number in partners])
        yield Corpus(f"DejaVu {template}", lines, {"right": second, "wrong": [second[number] for number in partners]})

    wordings = defaultdict(list)
    for line in read(data / "tatoeba_en_tr/pairs.tsv.gz"):
        translation, source = line.split("\t")
        wordings[source].append(translation)
    several = {source: own for source, own in wordings.items() if len(own) > 1}
    lines = lines_of(list(several), [own[0] for own in several.values()])
    yield Corpus("Tatoeba, other wordings", lines, {"right": [own[-1] for own in several.values()]})


def measure_plain(corpus: Corpus, show: bool) -> Counter[str]:
    """Each output stands for a draw of wrong photos, so that a habit could be learnt from it."""
    outputs = {f"wrong{number}": texts for number, texts in enumerate(corpus.outputs.values(), 2)}
    found, readings = find_translations(outputs, corpus.lines, one_language=False)
    counts = +Counter({"other readings": sum(len(own) for reading in readings for own in reading.texts.values())})
    for condition, texts in outputs.items():
        for line, text, own in zip(corpus.lines, texts, found[condition], strict=True):
            outcome = "whole" if own == text else "trimmed" if own else "left out"
            counts[outcome] += 1
            if show and outcome != "whole":
                print(f"  {text!r} -> {own!r}; reference {line.references[0]!r}")
    return counts


def wrapped_run(corpus: Corpus, form: str, is_always: bool) -> tuple[dict[str, list[str]], list[str]]:
    """A blind model, which wraps every answer or those under wrong photos. Also gives its translations."""
    texts, *_ = corpus.outputs.values()
    count = len(texts)
    answers = {"right": texts}
    for shift, condition in enumerate(["right", "wrong1", "wrong2", "wrong3"]):
        if is_always or condition != "right":
            answers[condition] = [
                worded(
                    form,
                    texts[number],
                    line.source,
                    line.prompt,
                    corpus.descriptions[(number + 3 * shift) % count],
                    line.rival or line.references[0],
                )
                for number, line in enumerate(corpus.lines)
            ]
    return answers, texts


def measure_wrapped(corpus: Corpus, form: str, show: bool) -> Counter[str]:
    counts = Counter[str]()
    for is_always in (True, False) if "<T>" in form else (False,):
        answers, texts = wrapped_run(corpus, form, is_always)
        found = find_translations(answers, corpus.lines, one_language=False).texts
        for number, text in enumerate(texts):
            own = [found[condition][number] for condition in found]
            if "<T>" not in form:
                outcome = "right" if None in own else "scored"
            elif set(own) == {text}:
                outcome = "right"
            else:
                outcome = "left out" if None in own else "wrong alike" if len(set(own)) == 1 else "differs"
            counts[outcome] += 1
            if show and outcome != "right" and counts[outcome] == 1:
                print(f"    {corpus.name}: {answers['wrong1'][number][:200]!r} -> {set(own)}")
    return counts


def real_answers(path: Path) -> Iterator[tuple[str, str | None]]:
    for run in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        found, _ = find_translations(run["answers"], [Line(**line) for line in run["lines"]], run["one_language"])
        for condition, answers in run["answers"].items():
            yield from zip(answers, found[condition], strict=True)


def measure_real(path: Path, show: bool) -> Counter[str]:
    """A model-made label says where the translation stands. A loop that the token limit ended may be kept or not."""
    counts, labels = Counter[str](), read_tsv(Path(__file__).with_name("answer_labels.tsv"))
    for (answer, found), label in zip(real_answers(path), labels, strict=True):
        kind, wanted = label["model_label"], " ".join(answer[int(label["start"]) : int(label["end"])].split()) or None
        if hashlib.sha256(answer.encode()).hexdigest()[:8] != label["checksum"]:
            outcome = "not the answer that was labelled"
        elif found == wanted or (kind == "loop" and found is None):
            outcome = "right"
        else:
            outcome = "wrong"
        counts[f"{kind}: {outcome}"] += 1
        if show and outcome != "right":
            print(f"  {answer!r} -> {found!r}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["plain", "wrapped", "real"])
    parser.add_argument("path", type=Path)
    parser.add_argument("part", choices=["development", "test"], nargs="?", default="test")
    parser.add_argument("--show", action="store_true", help="print the answers that go wrong")
    args = parser.parse_args()
    total = Counter[str]()
    if args.measure == "real":
        total = measure_real(args.path, args.show)
    elif args.measure == "plain":
        for corpus in corpora(args.path):
            counts = measure_plain(corpus.part(args.part, MOST_LINES), args.show)
            print(f"{corpus.name}: {dict(counts)}")
            total += counts
    else:
        chosen = [corpus.part(args.part, WRAPPED_LINES) for corpus in corpora(args.path)]
        # Another caption of the photo is no translation that anybody could tell from a description of it.
        chosen = [corpus for corpus in chosen if "captions" not in corpus.name]
        for kind, form in (DEVELOPMENT if args.part == "development" else HELD_OUT).items():
            counts = sum((measure_wrapped(corpus, form, args.show) for corpus in chosen), Counter[str]())
            print(f"{kind}: {dict(counts)}")
            total += counts
    print(f"In all: {dict(total)}")


if __name__ == "__main__":
    main()
