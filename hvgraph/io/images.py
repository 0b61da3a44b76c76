"""One picture, from a file or an array, as (channel, y, x) in [0, 1] at an input's size."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hvgraph.errors import InputError
from hvgraph.io.deep import Deep, deep_picture
from hvgraph.io.files import PathName, reading
from hvgraph.io.fitting import padded, resized
from hvgraph.ir.step import BOUND, Inlet

if TYPE_CHECKING:
    from PIL.Image import Image

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
# A folder's images. The last few cannot be read, and so give an error instead of being passed over.
SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".jxl", ".heic", ".avif", ".exr", ".tga", ".dcm"),
}
MOST_PIXELS = 80_000_000
_RED, _BLUE = 0.299, 0.114  # Their shares of gray, in Rec. 601.
_BITS, _PHOTOMETRIC, _SAMPLE_FORMAT = 258, 262, 339  # TIFF tags.
_ORIENTATION, _QUARTER_TURNS = 0x0112, (5, 6, 7, 8)


def _too_many_pixels(path: PathName) -> InputError:
    return InputError(f"{path} has more pixels than the limit of {MOST_PIXELS:,}.")


def require_few_pixels(path: PathName, size: tuple[int, int]) -> None:
    if size[0] * size[1] > MOST_PIXELS:
        raise _too_many_pixels(path)


@contextmanager
def decoding(path: PathName, what: str) -> Iterator[Path]:
    """As `reading`, with our limit in place of Pillow's higher one."""
    from PIL import Image

    with reading(path, what) as found:
        try:
            yield found
        except Image.DecompressionBombError:
            raise _too_many_pixels(path) from None


@contextmanager
def _opened(path: PathName) -> Iterator["Image | Deep"]:
    from PIL import Image

    with (
        decoding(path, "an image") as found,
        deep_picture(found) as deep,
        nullcontext(deep) if deep else Image.open(found, formats=FORMATS) as image,
    ):
        require_few_pixels(path, image.size)
        animated = getattr(image, "is_animated", False) and image.format != "MPO"  # type: ignore[union-attr]
        if animated or (deep and deep.frames > 1):
            raise InputError(f"{path} holds several frames. Give it to `hv.Movie`, or use --movie.")
        yield image


def size_of_file(path: PathName) -> tuple[int, int]:
    with _opened(path) as image:
        if isinstance(image, Deep):
            return image.size[::-1] if image.orientation in _QUARTER_TURNS else image.size
        # Pillow turns a TIFF, and its size, by itself.
        turned = image.format != "TIFF" and image.getexif().get(_ORIENTATION) in _QUARTER_TURNS
        return image.size if turned else image.size[::-1]


def pixels_of_file(path: PathName) -> np.ndarray:
    with _opened(path) as image:
        return image.pixels() if isinstance(image, Deep) else pixels_of(image)


def pixels_of(image: "Image") -> np.ndarray:
    """(channel, y, x), upright, in the file's own type, with any alpha last."""
    from PIL import ImageOps

    tags = getattr(image, "tag_v2", {})
    kind, bits = tags.get(_SAMPLE_FORMAT, (1,))[0], tags.get(_BITS, (8,))[0]
    if kind == 2 or (kind == 1 and bits in (12, 32)):
        raise InputError(
            f"{image.filename or 'A TIFF'} holds {'signed ' * (kind == 2)}{bits}-bit integers, "  # type: ignore[attr-defined]
            "which do not say what white is. Save it as uint8, uint16 or float32."
        )
    from_netpbm_or_png = image.format in ("PPM", "PNG")
    image.load()  # Pillow turns a TIFF as it does so.
    if image.getexif().get(_ORIENTATION, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode[0] in "IF":
        pixels = np.asarray(image, np.uint16 if from_netpbm_or_png and image.mode == "I" else None)[
            None
        ]
        if "transparency" in image.info:
            opaque = pixels != image.info["transparency"]
            return np.concatenate([pixels, opaque * np.uint16(65535)])
        inverted = tags.get(_PHOTOMETRIC) == 0  # Pillow undoes this only for 8 bits.
        return pixels if not inverted else 1 - pixels if image.mode == "F" else ~pixels
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" * image.has_transparency_data
    pixels = np.asarray(image if image.mode == mode else image.convert(mode))
    return np.atleast_3d(pixels).transpose(2, 0, 1)


def scaled(pixels: np.ndarray, dtype: np.dtype, name: str) -> np.ndarray:
    """Unsigned integers run from black to white over their whole range; floats are as they are."""
    if pixels.dtype.kind == "u" and pixels.itemsize <= 2:
        return np.divide(pixels, np.iinfo(pixels.dtype).max, dtype=dtype, order="C")
    if pixels.dtype.kind not in "fb":
        raise InputError(
            f"{name} holds {pixels.dtype} values, which do not say what white is. "
            "Give uint8, uint16, or floats from 0 to 1."
        )
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(pixels, dtype)


def check_range(values: np.ndarray, bounded: bool, name: str) -> None:
    peak = max(values.max(), -values.min())
    if not np.isfinite(peak):
        raise InputError(f"{name} holds NaN or infinity.")
    if bounded and peak > BOUND:
        raise InputError(
            f"{name} reaches {peak:g}, but should run from 0 to 1. "
            "If it is on a 0-255 scale, divide it by 255 or give it as uint8."
        )


def as_input(
    pixels: np.ndarray, inlet: Inlet, dtype: np.dtype, name: str, photo: bool, filed: bool = False
) -> np.ndarray:
    """A `photo` may be gray or colour, with or without alpha; other channels must match.

    One that is `filed` runs from 0 to 1 for any input, as it would if it were saved in 8 bits.
    """
    channels, as_photo = inlet.dims[0], photo and inlet.dims[0] in (1, 3)
    if len(pixels) != channels and not (as_photo and len(pixels) <= 4):
        hint = " Arrays have channels first: use `x.transpose(0, 3, 1, 2)`."
        raise InputError(
            f"{name} has {len(pixels)} channels, but the input takes {channels}."
            + hint * (pixels.shape[2] == channels)
        )
    has_alpha, fits = as_photo and len(pixels) in (2, 4), pixels.shape[1:] == inlet.dims[1:]
    if pixels.dtype == np.uint8 and not has_alpha and not fits:
        values = np.divide(resized(pixels, inlet, name), 255, dtype=dtype, order="C")
    else:
        values = scaled(pixels, dtype, name)
        # Before any scaling averages a fault away.
        check_range(values, inlet.bounded or filed, name)
        if has_alpha:
            values = values[:-1] * values[-1] + inlet.blank * (1 - values[-1])
        values = values if fits else resized(values, inlet, name)
    if (len(values), channels) == (3, 1):  # About green, so that gray stays exactly gray.
        red, green, blue = values
        values = (green + _RED * (red - green) + _BLUE * (blue - green))[None]
    return np.broadcast_to(padded(values, inlet), inlet.dims)
