"""Bytes to an upright RGB picture, whatever form a valid photo comes in."""

import io
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image

MAX_PIXELS = 80_000_000
# Not all that Pillow knows: some of its formats start other programs.
FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
HEIC_BRANDS = (b"ftyphei", b"ftyphev")
# What makes a photo upright, by its EXIF orientation.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class BadPhotoError(ValueError):
    """`cause` is `not_an_image`, `broken_image`, `heic` or `too_many_pixels`."""

    def __init__(self, cause: str) -> None:
        super().__init__("HEIC, which is not read: convert it to JPEG" if cause == "heic" else cause.replace("_", " "))
        self.cause = cause


def decode_photo(content: bytes, max_pixels: int = MAX_PIXELS, quickly: bool = False) -> Image.Image:
    """`quickly` may give a smaller picture, but still reads all the data."""
    if content.startswith(HEIC_BRANDS, 4):
        raise BadPhotoError("heic")
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > max_pixels:
            raise Image.DecompressionBombError
        if quickly:
            image.draft(None, (1, 1))
        image.load()
        return _as_rgb(_upright(image))
    except Image.UnidentifiedImageError as error:
        raise BadPhotoError("not_an_image") from error
    except Image.DecompressionBombError as error:
        raise BadPhotoError("too_many_pixels") from error
    except Exception as error:  # Pillow's decoders raise many kinds on damaged data.
        raise BadPhotoError("broken_image") from error


def _upright(image: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` also writes the tags back, and fails on a mistyped one."""
    with suppress(Exception):  # Tags that cannot be read say nothing of the pixels.
        return image.transpose(TURNS[image.getexif()[ExifTags.Base.Orientation]])
    return image


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":  # Its values run to 1, to 255, or to whatever its brightest is.
        values = np.nan_to_num(np.asarray(image), posinf=0).clip(0)
        white = 1 if values.max() <= 1 else max(255, values.max())
        image = Image.fromarray((values * (255 / white)).round().astype(np.uint8))
    if image.mode.startswith("I"):
        # `convert` would clip 16-bit values to white.
        image = image.convert("I").point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image if image.mode == "RGB" else image.convert("RGB")


def encoded(picture: Image.Image, kind: str, **options: object) -> bytes:
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def as_bmp(picture: Image.Image) -> bytes:
    """Without loss, quick to write, and the same bytes with every release of Pillow, so that caches stay valid."""
    return encoded(_as_rgb(picture), "BMP", dpi=(96, 96))


def blank_picture() -> Image.Image:
    """Mid-grey: an image with nothing in it."""
    return Image.new("RGB", (256, 256), (128, 128, 128))
