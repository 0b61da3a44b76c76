"""Pictures that Pillow would cut to 8 bits or cannot open: 16-bit colour, and TIFFs of floats."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_TIFF = (b"II", b"MM")
_FLOATS, _NO_ALPHA, _PREMULTIPLIED = 3, (0,), (1,)  # TIFF's sample format and extra samples.


class Deep(NamedTuple):
    """`decode` gives (y, x, colour) as it is stored, which the EXIF `orientation` turns."""

    size: tuple[int, int]
    orientation: int
    frames: int
    decode: Callable[[], np.ndarray]

    def pixels(self) -> np.ndarray:
        planes = np.atleast_3d(self.decode()).transpose(2, 0, 1)
        planes = planes.swapaxes(1, 2) if self.orientation > 4 else planes
        down, across = self.orientation in (3, 4, 7, 8), self.orientation in (2, 3, 6, 7)
        return planes[:, :: 1 - 2 * down, :: 1 - 2 * across]


@contextmanager
def deep_picture(path: Path) -> Iterator[Deep | None]:
    with path.open("rb") as file:
        head = file.read(26)
    if head.startswith(b"\x89PNG") and head[24:] in (b"\x10\x02", b"\x10\x04", b"\x10\x06"):
        import imagecodecs
        from PIL import Image

        with Image.open(path) as image:
            turn = Image.Image.getexif(image).get(0x0112, 1)  # PNG's own would decode the file.
            yield Deep(image.size[::-1], turn, 1, lambda: imagecodecs.png_decode(path.read_bytes()))
    elif head[:2] in _TIFF:
        with _tiff(path) as file:
            yield _page(file.pages.first, len(file.pages)) if _is_deep(file.pages.first) else None
    else:
        yield None


def is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) in _TIFF


@contextmanager
def _tiff(path: Path) -> Iterator[Any]:
    import tifffile

    with tifffile.TiffFile(path) as file:
        if (file.imagej_metadata or {}).get("images", 1) > len(file.pages):
            raise ValueError(
                "it lists only its first frame, as ImageJ's do past 4 GB. Save as .npy"
            )
        yield file


def tiff_frames(path: Path) -> int:
    with _tiff(path) as file:
        if len(set(axes := file.series[0].axes) - set("YXS")) > 1 or "C" in axes:
            raise ValueError(f"it has the axes {axes}. Save each channel or plane by itself")
        return len(file.pages)


@contextmanager
def deep_pages(path: Path) -> Iterator[Iterator[Deep] | None]:
    """None, if Pillow can read them whole."""
    if not is_tiff(path):
        yield None
        return
    with _tiff(path) as file:
        pages = (_page(page.aspage(), 1) for page in file.pages)
        yield pages if _is_deep(file.pages.first) else None


def _is_deep(page: Any) -> bool:
    return page.sampleformat == _FLOATS or (page.dtype == np.uint16 and page.samplesperpixel > 1)


def _page(page: Any, frames: int) -> Deep:
    def decode() -> np.ndarray:
        colours = {0: 1, 1: 1, 2: 3, 5: 4}.get(page.photometric)
        if colours is None or page.samplesperpixel > colours + 1:
            raise ValueError("it is neither gray, RGB nor CMYK")
        stored = page.asarray()
        values = np.atleast_3d(np.moveaxis(stored, 0, 2) if page.axes[0] == "S" else stored)
        values = values / (1 if values.dtype.kind == "f" else 2**page.bitspersample - 1)
        colour, alpha = np.split(values, [colours], axis=2)
        if page.extrasamples == _PREMULTIPLIED:
            colour = colour / np.where(alpha > 0, alpha, 1)
        if colours == 4:
            colour = (1 - colour[..., :3]) * (1 - colour[..., 3:])
        colour = 1 - colour if page.photometric == 0 else colour
        return colour if page.extrasamples == _NO_ALPHA else np.dstack([colour, alpha])

    return Deep((page.imagelength, page.imagewidth), page.tags.valueof(274, 1), frames, decode)
