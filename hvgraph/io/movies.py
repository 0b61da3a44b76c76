"""Movie files and iterators, read a frame at a time."""

import itertools
import tempfile
import threading
import weakref
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hvgraph.errors import InputError, import_extra
from hvgraph.io import deep, images
from hvgraph.io.files import digest_of_file, reading

SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".ogv")
MOST_FRAMES, MOST_SPOOLED = 10_000_000, 30_000_000_000
# FFmpeg would otherwise follow a playlist under any name, to other files and to the network.
_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": "mov,avi,matroska,mpeg,asf,ogg"}


@dataclass(frozen=True, eq=False)
class MovieFile:
    """If frames are uneven, `fps` is nominal, and `times` are their starts and the end, in ms."""

    path: Path
    count: int
    fps: float | None
    times: np.ndarray | None = None

    @cached_property
    def digest(self) -> bytes:
        return digest_of_file(self.path)

    def frames(self) -> Generator[np.ndarray, None, None]:
        """Each is (channel, y, x), upright."""
        decode = _decoded if self.path.suffix.lower() in SUFFIXES else _pages
        with reading(self.path, "a movie"):
            yield from itertools.islice(decode(self.path), self.count)
        raise InputError(f"{self.path} is damaged: it lacks some of its {self.count} frames.")


def _timed(path: Path, starts: np.ndarray, fps: float) -> MovieFile:
    """Containers round their clocks, often to whole ms, and that is no unevenness."""
    even = np.arange(len(starts)) * 1000 / fps
    if abs(starts - even).max() <= 1.001:
        return MovieFile(path, len(starts), fps)
    return MovieFile(path, len(starts), fps, np.append(starts, starts[-1] + 1000 / fps))


def _container(path: Path) -> Any:
    return import_extra("av", "movies", "Reading a movie").open(f"file:{path}", options=_OPTIONS)


def _video(path: Path) -> MovieFile:
    with _container(path) as container:
        if not container.streams.video:
            raise ValueError("it has no video")
        stream, stamps, packets, end, lasting = container.streams.video[0], [], 0, 0.0, True
        images.require_few_pixels(path, (stream.codec_context.height, stream.codec_context.width))
        for packet in container.demux():
            if packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not stream or not packet.size:
                continue
            lasting = lasting and bool(packet.duration)
            if packet.is_corrupt:
                raise ValueError("it is cut short or damaged")
            if (packets := packets + 1) > MOST_FRAMES:
                return MovieFile(path, packets, None)
            if not packet.is_discard:
                stamps.append(packet.dts if "avi" in container.format.name else packet.pts)
        fps = float(stream.guessed_rate or stream.average_rate)
        # Matroska and ASF state a duration, and no count. ASF's is rough, and so is that of sound.
        rough = container.format.name == "asf" or len(container.streams) > 1 or not lasting
        slack = 0.1 + 2 / fps if rough else max(0.5 / fps, 0.002)
        timed = container.format.name.startswith(("matroska", "asf"))
        if timed and end < (container.duration or 0) / 1e6 - slack:
            raise ValueError(f"it is cut short, at {end:.2f} s of {container.duration / 1e6:.2f}")
        if None in stamps or len(set(stamps)) < len(stamps):  # MPEG stamps only some frames.
            return MovieFile(path, len(stamps), fps)
        starts = (np.sort(stamps) - min(stamps, default=0)) * 1000 * float(stream.time_base)
        # AVI also counts the frames that it leaves out for repeating the one before.
        if not stamps or max(packets, round(starts[-1] * fps / 1000) + 1) < stream.frames:
            raise ValueError(f"it is cut short, at frame {packets} of {stream.frames}")
        return _timed(path, starts, fps)


def _decoded(path: Path) -> Iterator[np.ndarray]:
    with _container(path) as container:
        stream = container.streams.video[0]
        for frame in container.decode(stream):
            images.require_few_pixels(path, (frame.height, frame.width))
            if frame.is_corrupt:
                raise ValueError("a frame is damaged")
            wide = frame.format.components[0].bits > 8
            alpha = any(part.is_alpha for part in frame.format.components)
            layout = [["rgb24", "rgba"], ["rgb48le", "rgba64le"]][wide][alpha]
            width = round(frame.width * (stream.sample_aspect_ratio or 1))
            pixels = frame.to_ndarray(
                format=layout, width=width, interpolation=_exact_scaling(wide)
            )
            yield np.rot90(pixels.transpose(2, 0, 1), round(frame.rotation / 90), (1, 2))


def _exact_scaling(wide: bool) -> Any:
    """FFmpeg's quick conversion from YUV darkens a little. Its full chroma is wrong at 16 bits."""
    from av.video.reformatter import Interpolation

    exact = Interpolation.BILINEAR | Interpolation.ACCURATE_RND
    return exact if wide else exact | Interpolation.FULL_CHR_H_INT


def _ending(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4096, 0))
        return file.read().rstrip(b"\0\x1a\r\n ")


def _animation(path: Path) -> MovieFile:
    from PIL import Image, ImageSequence

    if deep.is_tiff(path):
        return MovieFile(path, deep.tiff_frames(path), None)
    with Image.open(path, formats=images.FORMATS) as image:
        if image.format == "GIF" and not _ending(path).endswith(b";"):
            raise ValueError("it is cut short, and lacks the mark that ends a GIF")
        durations = []
        for page in itertools.islice(ImageSequence.Iterator(image), MOST_FRAMES + 1):
            images.require_few_pixels(path, page.size)
            page.load()  # WebP gives a frame's duration only then.
            durations.append(page.info.get("duration", 0))
    if not min(durations):
        return MovieFile(path, len(durations), None)
    starts = np.cumsum([0, *durations[:-1]])
    if len(set(durations)) == 1:
        return MovieFile(path, len(durations), 1000 / durations[0])
    return MovieFile(path, len(durations), 1000 / min(durations), np.append(starts, sum(durations)))


def _pages(path: Path) -> Iterator[np.ndarray]:
    from PIL import Image, ImageSequence

    with ExitStack() as opened:
        pages = opened.enter_context(deep.deep_pages(path)) or ImageSequence.Iterator(
            opened.enter_context(Image.open(path, formats=images.FORMATS))
        )
        for page in pages:
            images.require_few_pixels(path, page.size)
            yield page.pixels() if isinstance(page, deep.Deep) else images.pixels_of(page)


def open_movie(path: Path) -> MovieFile:
    with images.decoding(path, "a movie"):
        movie = _video(path) if path.suffix.lower() in SUFFIXES else _animation(path)
    if movie.count > MOST_FRAMES:
        raise InputError(f"{path} has more frames than the limit of {MOST_FRAMES:,}.")
    return movie


class Cursor:
    """A place in a movie file, which only moves on."""

    def __init__(self, movie: MovieFile) -> None:
        self.movie, self.index, self._frames = movie, -1, movie.frames()

    def frame(self, index: int) -> np.ndarray:
        while self.index < index:
            self._last, self.index = next(self._frames), self.index + 1
        return self._last

    def close(self) -> None:
        self._frames.close()


class Spool:
    """An iterator's frames, taken only as they are needed and kept on disk to be shown again.

    With `keeps` off, only the newest is held.
    """

    def __init__(self, frames: Iterator[np.ndarray]) -> None:
        self.keeps, self.count = True, 0
        self._frames, self._lock = frames, threading.Lock()
        self._file: Any = None
        self._offsets: list[int] = []
        self._newest = np.empty(0)

    def __reduce__(self) -> Any:
        raise InputError("An iterator's frames cannot go to another process. Give a movie file.")

    def has(self, index: int) -> bool:
        with self._lock:
            while self.count <= index and (frame := next(self._frames, None)) is not None:
                if self.keeps and len(self._offsets) == self.count:
                    self._keep(frame)
                self._newest, self.count = frame.copy(), self.count + 1
        return index < self.count

    def _keep(self, frame: np.ndarray) -> None:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            if (end := self._file.seek(0, 2)) > MOST_SPOOLED or self.count >= MOST_FRAMES:
                raise OSError(f"they pass the limit of {MOST_SPOOLED:,} bytes or {MOST_FRAMES:,}")
            np.save(self._file, frame)
        except OSError as cause:
            raise InputError(
                f"Cannot keep this iterator's frames on disk: {cause}. With `steps=` and one "
                "trial, none are kept."
            ) from cause
        self._offsets.append(end)

    def frame(self, index: int) -> np.ndarray:
        with self._lock:
            if index < len(self._offsets):
                self._file.seek(self._offsets[index])
                return np.load(self._file)
            if index < self.count - 1:
                raise InputError("This movie's iterator has been used. Make a new `hv.Movie`.")
            return self._newest
