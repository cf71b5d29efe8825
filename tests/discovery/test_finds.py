"""What `discover` finds, and what it must not."""

import json
import random

import numpy as np
import pytest
from scipy.stats import kstest

from mmtcheck.discovery.choices import are_forms_of_one_word
from mmtcheck.discovery.evidence import p_value
from support import choices
from support.choices import VISIBLE
from support.files import photo, table, write


def found_by(mmtcheck, *arguments):
    summary = json.loads(mmtcheck(*arguments, "--json").out)
    return summary, {choice["source"]: set(choice["translations"]) for choice in summary["choices"]}


def test_it_finds_what_the_photo_decides_and_not_what_a_coin_or_the_source_does(mmtcheck):
    summary, found = found_by(mmtcheck, *choices.save(*choices.make()))
    assert found == {word: set(translations) for word, translations in VISIBLE.items()}
    assert summary["sentences"] == 1400
    assert summary["sentences_decided"] > 1300
    for choice in summary["choices"]:
        assert 0.5 * np.log2(len(choice["translations"])) < choice["bits"] < choice["open_bits"]
        assert 250 < choice["count"] < 350
        assert choice["p_value"] < 1e-6
    assert {choice["source"] for choice in summary["left_open"][:2]} == set(choices.COIN)
    assert "futbolcu" not in str(summary)


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_photos_decide_nothing(mmtcheck, seed):
    rows, features = choices.make(seed=seed)
    shuffled = dict(zip(features, random.Random(seed).sample(list(features.values()), len(features)), strict=True))
    said = mmtcheck(*choices.save(rows, shuffled)).out
    assert "was not found to decide any" in said
    assert table("found/choices.tsv") == []


def test_a_coin_that_is_tossed_once_for_each_photo_is_not_learned_by_heart(mmtcheck):
    rows, features = choices.make(photos=150)
    noise = {name: np.random.default_rng(number).normal(size=200) for number, name in enumerate(features)}
    summary, found = found_by(mmtcheck, *choices.save(rows * 8, noise))
    assert summary["choices_tested"] >= len(VISIBLE)
    assert not found


def test_copies_of_a_photo_under_other_names_count_as_one(mmtcheck):
    rows, features = choices.make(photos=150)
    noise = {name: np.random.default_rng(number).normal(size=200) for number, name in enumerate(features)}
    rows = [row._replace(image=f"{line}-{row.image}", split="") for line, row in enumerate(rows * 8)]
    summary, found = found_by(
        mmtcheck, *choices.save(rows, {row.image: noise[row.image.split("-")[1]] for row in rows})
    )
    assert not found
    assert 100 <= summary["photos"] == summary["sentences_choosing"] / 16 < 150


def test_features_that_are_classes_are_no_copies(mmtcheck):
    rows, features = choices.make()
    classes = {name: np.eye(2)[vector[:2].argmax()] for name, vector in features.items()}
    assert list(found_by(mmtcheck, *choices.save(rows, classes))[1]) == ["duvar"]


def test_the_held_out_lines_have_no_part_in_choosing(mmtcheck):
    rows, features = choices.make()
    before, _ = found_by(mmtcheck, *choices.save(rows, features))
    rows = [
        row._replace(caption=row.caption.replace("wall", "fence x")) if row.split == "test" else row for row in rows
    ]
    features |= {row.image: -features[row.image] for row in rows if row.split == "test"}
    after, _ = found_by(mmtcheck, *choices.save(rows, features))
    for choice in before["choices"] + after["choices"]:
        del choice["test_lines"]
    assert after["choices"] == before["choices"]


UNSPACED = {
    "thai": "กำแพง รั้ว ถนน เส้นทาง สนาม แมว ทราย น้ำ บ้าน กลางคืน หิมะ และ กับ สอง หนึ่ง วิ่ง ใหญ่ "
    "กระโดด นก ปลา ต้นไม้ ดอกไม้ ภูเขา ทะเล เด็ก หนังสือ โต๊ะ เก้าอี้ ประตู หน้าต่าง",
    "japanese": "かべ フェンス 道路 ボール サッカー テーブル パン 電車 学校 ピアノ 公園 カメラ 自転車 ギター "
    "帽子 ドア 椅子 ベッド 新聞 バス 野球 コーヒー 病院 トマト 時計 ホテル 写真 ケーキ 電話 ナイフ",
    "chinese": "墙壁 栅栏 道路 小径 跑道 冰箱 沙滩 房子 蓝色 黄色 夜晚 学校 公园 相机 自行车 帽子 椅子 报纸 医院 照片 "
    "电话 咖啡 蛋糕 钢琴 火车 老师 朋友 森林 河流 飞机",
}


@pytest.mark.parametrize("side", ["source", "caption"])
@pytest.mark.parametrize("language", UNSPACED)
def test_a_side_without_spaces(mmtcheck, side, language):
    """Each word is replaced by a real word of that language, whatever its meaning."""
    rows, features = choices.make()
    words = sorted({word for row in rows for word in getattr(row, side).split()}, reverse=True)
    instead = dict(zip(words, UNSPACED[language].split(), strict=False))

    def unspaced(text):
        return "".join(instead.get(word, "") for word in text.split())

    rows = [row._replace(**{side: unspaced(getattr(row, side))}) for row in rows]
    _, found = found_by(mmtcheck, *choices.save(rows, features))
    for word in ("duvar", "yol"):
        if side == "source":
            assert found[unspaced(word)] == set(VISIBLE[word])
        else:
            assert found[word] == set(map(unspaced, VISIBLE[word]))


@pytest.mark.parametrize(("photos", "copies"), [(200, 1), (60, 10)])
def test_a_corpus_that_is_too_small_gets_a_statement_and_no_photo_is_encoded(mmtcheck, photos, copies):
    rows, features = choices.make(photos)
    choices.save(rows * copies, features)
    write("photos/0.png", "broken")
    said = mmtcheck("discover", "corpus.tsv", "--photos", "photos", "-o", "found").out
    assert "too small" in said
    summary, found = found_by(mmtcheck, "discover", "corpus.tsv", "--photos", "photos", "-o", "found")
    assert (found, summary["sentences_decided"], summary["too_small"]) == ({}, 0, True)


def test_features_that_are_all_alike_decide_nothing(mmtcheck):
    rows, features = choices.make()
    finished = mmtcheck(*choices.save(rows, dict.fromkeys(features, np.ones(4))))
    assert "All photos have the same features" in finished.err
    assert "was not found to decide any" in finished.out


@pytest.mark.parametrize("scale", [30, 5000])
def test_channels_in_other_units_do_not_hide_the_rest(mmtcheck, scale):
    rows, features = choices.make()
    rng = np.random.default_rng(1)
    with_sizes = {name: np.r_[vector, np.zeros(40), scale * rng.normal(4, size=2)] for name, vector in features.items()}
    summary, found = found_by(mmtcheck, *choices.save(rows, with_sizes))
    assert set(found) == set(VISIBLE)
    assert summary["sentences_decided"] > 1300


def test_a_colour_is_found_that_the_features_hardly_have(mmtcheck):
    rows, features = choices.make()
    is_wall = {row.image: "wall" in row.caption.split() for row in rows if "duvar" in row.source}
    rng = np.random.default_rng(0)
    faint = {name: np.r_[rng.normal(size=110), 0.05 * is_wall.get(name, rng.random() < 0.5)] for name in features}
    arguments = choices.save(rows, faint)
    assert "duvar" not in found_by(mmtcheck, *arguments)[1]
    for name, vector in faint.items():
        write(f"photos/{name}").write_bytes(choices.picture(np.full(choices.WIDTH, 80 * vector[-1])))
    write("photos/0.png").write_bytes(photo()[:100])
    assert "duvar" in found_by(mmtcheck, *arguments, "--photos", "photos")[1]


@pytest.mark.parametrize("translations", [2, 4])
def test_p_values_are_uniform_by_chance_where_each_photo_has_several_uses(translations):
    rng, clusters, found = np.random.default_rng(0), np.repeat(np.arange(60), 3), []
    for _ in range(400):
        shown = (rng.normal(size=(60, 20)) / np.arange(1, 21))[clusters]
        errors = np.eye(translations)[rng.integers(translations, size=60)[clusters]] - 1 / translations
        found.append(p_value(errors, shown - shown.mean(axis=0), clusters))
    assert kstest(found, "uniform").statistic < 0.1
    assert np.mean(np.array(found) < 0.05) < 0.08


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("mann", "männern", True),
        ("child", "children", True),
        ("life jacket", "life jackets", True),
        ("wand", "mauer", False),
        ("glasses", "goggles", False),
        ("football player", "football", False),
    ],
)
def test_forms_of_one_word(first, second, expected):
    assert are_forms_of_one_word(tuple(first.split()), tuple(second.split())) is expected
