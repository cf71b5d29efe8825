"""A photo as an endpoint gets it."""

import base64
import io
from contextlib import suppress

from PIL import ExifTags, Image

from mmtcheck.vision.decoding import decode_photo

MAX_PHOTO_BYTES, MAX_PHOTO_SIDE = 3 * 2**20, 2048


def data_url(content: bytes) -> str:
    """The file itself where every server reads it as we do, and else the pixels that a local model would get."""
    kind = _plain_format(content)
    if kind is None:
        photo = decode_photo(content)
        photo.info.clear()  # PNG would carry a colour profile along.
        photo.thumbnail((MAX_PHOTO_SIDE, MAX_PHOTO_SIDE))
        kind, content = "PNG", _saved(photo, "PNG")
        if len(content) > MAX_PHOTO_BYTES:
            kind, content = "JPEG", _saved(photo, "JPEG")
    return f"data:image/{kind.lower()};base64,{base64.b64encode(content).decode()}"


def _plain_format(content: bytes) -> str | None:
    with suppress(Exception), Image.open(io.BytesIO(content)) as image:  # Tags can be mistyped in many ways.
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        is_opaque_still = image.mode == "RGB" and not image.has_transparency_data and getattr(image, "n_frames", 1) == 1
        if image.format in ("JPEG", "PNG") and is_upright and is_opaque_still and len(content) <= MAX_PHOTO_BYTES:
            return image.format
    return None


def _saved(photo: Image.Image, kind: str) -> bytes:
    buffer = io.BytesIO()
    photo.save(buffer, kind, quality=90, compress_level=1)
    return buffer.getvalue()
