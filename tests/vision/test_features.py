import io
from pathlib import Path

import numpy as np
import pytest
import timm
from PIL import Image, ImageOps
from safetensors.torch import save_file

from mmtcheck.vision.decoding import decode_photo
from mmtcheck.vision.features import ImageFeatures
from support.files import archive, photo, write

TINY = ["--settings", "features: {backbone: test_resnet, pretrained: false, image_size: 64}"]
PHOTOS = {f"{number}.jpg": photo(number) for number in range(3)}


def encode(mmtcheck, photos, names=PHOTOS, status=0):
    write("rows.tsv", "caption\timage", *(f"x\t{name}" for name in names))
    return mmtcheck("features", "rows.tsv", "--photos", photos, "-o", "cache/index.json", *TINY, status=status).err


def pooled(names):
    return ImageFeatures(Path("cache/index.json"), "pooled").read(list(names))


def test_a_photo_is_encoded_once_wherever_it_lies(mmtcheck):
    assert "Encoded 4 of 4" in encode(mmtcheck, archive("a.tar", PHOTOS))
    first = pooled(PHOTOS)
    assert len(np.unique(first, axis=0)) == 3
    assert "Encoded 0 of 4" in encode(mmtcheck, archive("b.zip", {f"Images/{n}": p for n, p in PHOTOS.items()}))
    Path("folder").mkdir()
    for name, content in {"new.jpg": photo("new"), "renamed.JPG": PHOTOS["2.jpg"]}.items():
        Path("folder", name).write_bytes(content)
    assert "Encoded 1 of 3" in encode(mmtcheck, "folder", ["new", "renamed.jpg#4"])
    assert (pooled(["renamed.jpg#4"]) == first[2]).all()


def test_a_cut_off_shard_is_encoded_again(mmtcheck):
    encode(mmtcheck, archive("a.tar", PHOTOS))
    whole = pooled(PHOTOS)
    (shard,) = Path("cache").glob("*/*pooled.npy")
    shard.write_bytes(shard.read_bytes()[:-10])
    assert "cut off" in encode(mmtcheck, "a.tar")
    assert (pooled(PHOTOS) == whole).all()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({}, "lacks 1 of 1 photos: x.jpg"),
        ({"x.jpg": photo()[:300]}, "x.jpg (broken image)"),
        ({"x.jpg": b"\0\0\0\x18ftypheic" + bytes(99)}, "HEIC, which is not read: convert it to JPEG"),
        ({"a/x.jpg": b"", "b/x.jpg": b""}, "could be any of"),
    ],
)
def test_a_missing_or_broken_photo_is_named(members, message, mmtcheck):
    assert message in encode(mmtcheck, archive("a.tar", PHOTOS | members), ["x.jpg"], status=2)
    assert not Path("cache/index.json").exists()


def test_a_zip_with_a_password_is_refused(mmtcheck):
    content = bytearray(archive("a.zip", PHOTOS).read_bytes())
    content[content.index(b"PK\x01\x02") + 8] |= 1  # the first member's flag for encryption
    Path("a.zip").write_bytes(content)
    assert "encrypted" in encode(mmtcheck, "a.zip", status=2)


def test_a_device_that_is_not_there_is_refused(mmtcheck):
    write("rows.tsv", "caption\timage", "x\t0.jpg")
    command = ["features", "rows.tsv", "--photos", archive("a.tar", PHOTOS), "-o", "index.json", *TINY]
    assert "'cuda:99'" in mmtcheck(*command, "--device", "cuda:99", status=2).err


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "expected"),
    [
        ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0)),
        ("I;16", 32896, "PNG", (128, 128, 128)),
        ("F", 0.5, "TIFF", (128, 128, 128)),
        ("F", 100.0, "TIFF", (100, 100, 100)),
        ("P", (255, 0, 0), "PNG", (255, 0, 0)),
        ("RGBA", (0, 0, 0, 0), "PNG", (255, 255, 255)),
        ("RGB", (255, 0, 0), "GIF", (255, 0, 0)),
        ("RGB", (255, 0, 0), "WEBP", (255, 0, 0)),
    ],
)
def test_every_valid_photo_keeps_its_colour(mode, colour, kind, expected):
    buffer = io.BytesIO()
    frames = {"save_all": True, "append_images": [Image.new("RGB", (8, 8), "blue")]} if mode == "RGB" else {}
    Image.new(mode, (8, 8), colour).save(buffer, kind, **frames)
    assert decode_photo(buffer.getvalue()).getpixel((4, 4)) == pytest.approx(expected, abs=4)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright_though_another_tag_is_mistyped(orientation):
    buffer, exif = io.BytesIO(), Image.Exif()
    exif[0x0112], exif[0x010F] = orientation, "abc"
    Image.open(io.BytesIO(photo())).save(buffer, "JPEG", exif=exif)
    # The camera's maker, which is text, becomes the resolution, which should be a number.
    odd = buffer.getvalue().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")
    assert odd != buffer.getvalue()
    assert decode_photo(odd).tobytes() == ImageOps.exif_transpose(Image.open(buffer)).tobytes()


def test_a_name_in_a_zip_is_utf_8_though_no_flag_says_so(mmtcheck):
    content = archive("a.zip", {"XXocuk.jpg": photo()}).read_bytes()
    Path("a.zip").write_bytes(content.replace(b"XXocuk", "çocuk".encode()))
    assert "Encoded 2 of 2" in encode(mmtcheck, "a.zip", ["çocuk.jpg"])


def test_other_weights_give_other_features_also_where_an_earlier_release_filled_the_store(mmtcheck):
    write("rows.tsv", "caption\timage", "x\t0.jpg")
    command = ["features", "rows.tsv", "--photos", archive("a.tar", PHOTOS), "-o", "cache/index.json"]
    command += ["--settings", "features: {backbone: test_resnet.r160_in1k, image_size: 64}", "--weights"]
    found = []
    for name in "ab":
        save_file(timm.create_model("test_resnet", zero_init_last=False).state_dict(), f"{name}.safetensors")
    for name, encoded in [("a", 2), ("b", 2), ("a", 0)]:
        assert f"Encoded {encoded} of 2" in mmtcheck(*command, f"{name}.safetensors").err
        found.append(pooled(["0.jpg"]).tolist())
        for claim in Path("cache").glob("*/claim.json"):
            claim.unlink()
    assert found[0] == found[2] != found[1]


def test_published_features_are_read_in_place_a_row_for_each_sentence(mmtcheck):
    grid = np.random.default_rng(0).random((2, 1024, 14, 14)).astype(np.float16)
    np.save("val-res4frelu.npy", grid)
    command = ["features", "rows.tsv", "--published", "valid", "val", "-o", "index.json"]
    write("rows.tsv", "caption\timage\tsplit", "x\ta.jpg\tvalid", "y\tb.jpg\tvalid")
    mmtcheck(*command)
    assert (ImageFeatures(Path("index.json"), "grid").read(["b.jpg"])[0, 15] == grid[1, :, 1, 1]).all()
    write("rows.tsv", "caption\timage\tsplit", "x\ta.jpg\tvalid")
    assert "2 rows, but its split has 1" in mmtcheck(*command, status=2).err
