"""Bytes to an upright RGB picture, whatever form a valid photo comes in."""

import io

from PIL import Image, ImageOps

MAX_PIXELS = 80_000_000
BLANK_PHOTO = "mmtcheck-blank.bmp"
# Not all that Pillow knows: some of its formats start other programs.
FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")


class BadPhotoError(ValueError):
    """`cause` is `not_an_image`, `broken_image` or `too_many_pixels`."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause.replace("_", " "))
        self.cause = cause


def decode_photo(content: bytes, max_pixels: int = MAX_PIXELS, quickly: bool = False) -> Image.Image:
    """`quickly` may give a smaller picture, but still reads all the data."""
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > max_pixels:
            raise Image.DecompressionBombError
        if quickly:
            image.draft(None, (1, 1))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return _as_rgb(image)
    except Image.UnidentifiedImageError as error:
        raise BadPhotoError("not_an_image") from error
    except Image.DecompressionBombError as error:
        raise BadPhotoError("too_many_pixels") from error
    except Exception as error:  # Pillow's decoders raise many kinds on damaged data.
        raise BadPhotoError("broken_image") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # `convert` would clip 16-bit values to white.
        image = image.convert("I").point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image if image.mode == "RGB" else image.convert("RGB")


def blank_photo() -> bytes:
    """A mid-grey picture: an image with nothing in it."""
    buffer = io.BytesIO()
    Image.new("RGB", (256, 256), (128, 128, 128)).save(buffer, "BMP")
    return buffer.getvalue()
