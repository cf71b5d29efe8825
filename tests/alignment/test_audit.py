import gzip
import random
from pathlib import Path

from audit_check import shares
from mmtcheck.alignment.leaks import Audit
from mmtcheck.corpora.rows import Row, read_rows, write_rows
from support.files import write

SUBJECTS = {"He": "O", "She": "O", "The woman": "Kadın", "The man": "Adam"}
VERBS = {"runs": "koşar", "sleeps": "uyur", "sings": "söyler", "reads": "okur"}
PLACES = {"here": "burada", "there": "orada", "today": "bugün"}


def made_up_pairs():
    rng = random.Random(0)
    for number in range(300):
        subject, verb, place = (rng.choice(list(words.items())) for words in (SUBJECTS, VERBS, PLACES))
        verb = ("shaves", "tıraşlanır") if subject[0] in ("He", "The man") and number % 4 == 0 else verb
        english, source = f"{subject[0]} {verb[0]} {place[0]}.", f"{subject[1]} {place[1]} {verb[1]}."
        yield Row(english, source=source, split="train")


def test_a_noun_leaks_but_neither_the_pronoun_nor_a_verb_that_only_men_have(mmtcheck):
    write_rows(Path("pairs.tsv"), rows := list(made_up_pairs()))
    mmtcheck("audit", "pairs.tsv", "-o", "audit.json")
    found = Audit.load(Path("audit.json"))
    assert {word: (leak.gender, leak.english) for word, leak in found.words.items()} == {
        "kadın": ("female", "woman"),
        "adam": ("male", "man"),
    }
    without_noun = [row for row in rows if row.source.startswith("O ")]
    assert (found.gendered, found.leaking) == (300, 300 - len(without_noun))
    mmtcheck("drop-leaks", "pairs.tsv", "--audit", "audit.json", "-o", "kept.tsv")
    assert read_rows(Path("kept.tsv")) == without_noun


def test_an_untranslated_pronoun_leaks_and_a_split_that_would_be_emptied_is_named(mmtcheck):
    write_rows(Path("pairs.tsv"), [row._replace(source=row.caption) for row in made_up_pairs()])
    assert "300 of 300" in mmtcheck("audit", "pairs.tsv").out
    mmtcheck("audit", "pairs.tsv", "-o", "audit.json")
    assert "'train'" in mmtcheck("drop-leaks", "pairs.tsv", "--audit", "audit.json", "-o", "kept.tsv", status=2).err


def test_a_common_word_that_is_aligned_with_one_gender_now_and_then_does_not_leak(mmtcheck):
    # As Chinese 上 is: it has no counterpart in most captions, so the odd `his` is all that it can be aligned with.
    rows = [row._replace(source=f"{row.source} de") if n % 3 else row for n, row in enumerate(made_up_pairs())]
    rows += [Row("His.", source="De.", split="train")] * 20
    write_rows(Path("pairs.tsv"), rows)
    mmtcheck("audit", "pairs.tsv", "-o", "audit.json")
    assert Audit.load(Path("audit.json")).words.keys() == {"kadın", "adam"}


def test_a_neutral_pronoun_does_not_leak_where_nearly_all_are_men(mmtcheck):
    rows = list(made_up_pairs())
    men = [row for row in rows if row.caption.startswith(("He", "The man"))]
    dogs = [Row(f"The dog {verb}.", source=f"Köpek {turkish}.", split="train") for verb, turkish in VERBS.items()]
    write_rows(Path("pairs.tsv"), men * 2 + dogs * 20 + [row for row in rows if row not in men][:6])
    mmtcheck("audit", "pairs.tsv", "-o", "audit.json")
    assert Audit.load(Path("audit.json")).words.keys() == {"adam"}


def test_real_turkish_keeps_the_gender_of_nouns_but_not_of_pronouns(mmtcheck, data_dir):
    lines = gzip.decompress((data_dir / "tatoeba_en_tr/pairs.tsv.gz").read_bytes()).decode().strip().split("\n")
    english, turkish = zip(*(line.split("\t")[:2] for line in lines), strict=True)
    mmtcheck("audit", write("en", *english), write("tr", *turkish), "-o", "audit.json")
    found = shares(Audit.load(Path("audit.json")), english, turkish)
    assert found["only he or she"][1] < 10
    assert found["man or woman"][1] > 80
