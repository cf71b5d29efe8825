"""A region of a photo. Its name is the photo's with a box in pixels, as in the W3C's media fragments.

`17.jpg#xywh=40,10,200,120` starts 40 from the left and 10 from the top, and is 200 wide and 120 high.
"""

import re
from collections.abc import Iterator, Sequence

from PIL import Image

from mmtcheck.errors import InputError
from mmtcheck.vision.decoding import BadPhotoError, as_bmp, decode_photo

BOX = re.compile(r"#xywh=(-?\d+),(-?\d+),(\d+),(\d+)$")


def region_name(photo: str, x: int, y: int, width: int, height: int) -> str:
    return f"{photo}#xywh={x},{y},{width},{height}"


def whole_photo(name: str) -> str:
    return BOX.sub("", name)


def regions_of(content: bytes, names: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """What each name shows of one photo. A broken photo stays as it is, for whatever opens it to report."""
    try:
        photo = decode_photo(content) if any(map(BOX.search, names)) else None
    except BadPhotoError:
        photo = None
    for name in names:
        box = BOX.search(name)
        yield name, as_bmp(_cropped(photo, box)) if photo and box else content


def _cropped(photo: Image.Image, box: re.Match[str]) -> Image.Image:
    """Published boxes often reach a little past the edge."""
    x, y, width, height = map(int, box.groups())
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, photo.width), min(y + height, photo.height)
    if left >= right or top >= bottom:
        raise InputError(
            f"The region {box.string} lies outside its photo, of {photo.width} by {photo.height} pixels. "
            "Give the photos in their published size, or show them whole with --columns '{box: none}'."
        )
    return photo.crop((left, top, right, bottom))
