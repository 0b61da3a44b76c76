import itertools
from fractions import Fraction

import av
import numpy as np
import pytest
import tifffile
from PIL import Image

import hvgraph as hv
from tests.model.support import assert_close, refused

LEVELS = np.arange(40) * 6
NOISE = np.random.default_rng(0).integers(0, 256, (40, 16, 24, 3), np.uint8)
FLAT = np.broadcast_to(LEVELS[:, None, None, None], NOISE.shape).astype(np.uint8)


def viewer(dt=None):
    m = hv.Model(dt=dt and dt * hv.ms)
    m.readout("seen", m.input("retina", channels=3, blank=0))
    return m.build()


def levels(net, movie, **options):
    return net.run(movie, **options)["seen"].mean((2, 3, 4)) * 255 / 6


def write(path, frames, codec="libx264", layout="yuv420p", fps=25, stamps=None, turn=0, **options):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, fps, width=24, height=16, pix_fmt=layout)
        if turn:
            stream.set_display_rotation(turn)
        for stamp, pixels in zip(stamps or itertools.count(), frames, strict=False):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = stamp, 1 / Fraction(fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_lossless_movies_give_the_same_frames_by_every_route(tmp_path):
    pictures = [*map(Image.fromarray, NOISE)]
    (tmp_path / "frames").mkdir()
    for number, picture in enumerate(pictures):
        picture.save(tmp_path / "frames" / f"f{number}.png")
    for name in ("a.tif", "a.png"):
        first, *rest = map(Image.fromarray, NOISE)
        first.save(tmp_path / name, save_all=True, append_images=rest, duration=40)
    np.save(tmp_path / "a.npy", NOISE)
    write(tmp_path / "a.AVI", NOISE, "ffv1", "bgr0")
    write(tmp_path / "a.mov", NOISE, "png", "rgb24")
    net = viewer(20)
    expected = net.run(hv.Movie(NOISE, 25))["seen"]
    for frames in (*tmp_path.iterdir(), iter(NOISE), iter(pictures)):
        assert_close(net.run(hv.Movie(frames, 25))["seen"], expected, 1e-6)


@pytest.mark.parametrize(
    ("name", "codec", "fps"),
    [
        ("a.mp4", "libx264", 25),
        ("a.avi", "mpeg4", 25),
        ("a.mkv", "libx264", 30),
        ("a.avi", "libx264", 30),
    ],
)
@pytest.mark.parametrize("each", [1, 3])
def test_a_files_own_rate_is_mapped_onto_ticks(tmp_path, name, codec, fps, each):
    path = write(tmp_path / name, FLAT, codec, fps=fps)
    found = levels(viewer(1000 / fps / each), path)[0]
    assert found.round().tolist() == np.arange(40).repeat(each).tolist()


def test_uneven_frames_keep_their_times(tmp_path):
    first, *rest = map(Image.fromarray, FLAT[:3])
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[20, 60, 40])
    assert levels(viewer(20), hv.Movie(tmp_path / "a.gif")).round().tolist() == [[0, 1, 1, 1, 2, 2]]
    path = write(tmp_path / "a.mp4", FLAT[:4], stamps=[0, 1, 4, 5])
    assert levels(viewer(40), path).round().tolist() == [[0, 1, 1, 1, 2, 3]]
    with refused("a.mp4", "would skip"):
        viewer(100).run(path)


def test_a_movie_from_a_phone_is_turned_upright(tmp_path):
    path = write(tmp_path / "a.mov", NOISE[:2], "png", "rgb24", turn=90)
    expected = viewer().run(hv.Movie(np.rot90(NOISE[:2], 1, (1, 2))))["seen"]
    assert_close(viewer().run(path)["seen"], expected)


def test_each_movie_of_a_folder_is_a_stimulus_in_every_trial(tmp_path):
    write(tmp_path / "clip10.mp4", FLAT[5:])
    write(tmp_path / "clip2.mp4", FLAT)
    expected = [[*range(40)]] * 9 + [[*range(5, 40), *[0] * 5]] * 9
    assert levels(viewer(), tmp_path, trials=9).round().tolist() == expected


def test_an_iterator_is_read_only_as_far_as_it_is_shown():
    taken = itertools.count()
    endless = hv.Movie(FLAT[next(taken) % 40] for _ in itertools.count())
    assert levels(viewer(), endless, steps=70).round().tolist() == [[*range(40), *range(30)]]
    assert next(taken) == 70
    with refused("has been used"):
        viewer().run(endless, steps=2)
    kept = hv.Movie(iter(FLAT))
    for _ in range(2):
        assert levels(viewer(), kept, trials=2).round().tolist() == [[*range(40)]] * 2


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.avi", {}), ("a.mkv", {})],
)
def test_a_truncated_movie_is_refused(tmp_path, name, options):
    path = write(tmp_path / name, NOISE, "mpeg4", **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with refused("Cannot read", name, error=hv.InputError):
        viewer().run(path)


def test_a_playlist_is_not_followed(tmp_path):
    write(tmp_path / "other.mp4", FLAT)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with refused("Cannot read", "a.mp4"):
        viewer().run(tmp_path / "a.mp4")


@pytest.mark.parametrize("layout", ["yuv420p", "yuv420p10le"])
def test_colours_survive_subsampled_chroma(tmp_path, layout):
    orange = np.broadcast_to(np.uint8([200, 60, 30]), NOISE[:2].shape)
    seen = viewer().run(write(tmp_path / "a.mkv", orange, "ffv1", layout))["seen"]
    np.testing.assert_allclose(255 * seen.mean((0, 1, 3, 4)), [200, 60, 30], atol=2)


def test_a_deep_tiff_is_a_movie_at_its_whole_depth_and_a_hyperstack_is_refused(tmp_path):
    deep = NOISE[:5].astype(np.uint16) * 16
    tifffile.imwrite(tmp_path / "a.tif", deep, photometric="rgb")
    found, expected = (viewer().run(hv.Movie(each))["seen"] for each in (tmp_path / "a.tif", deep))
    assert_close(found, expected, 1e-6)
    tifffile.imwrite(
        tmp_path / "b.tif", deep.transpose(0, 3, 1, 2), imagej=True, metadata={"axes": "TCYX"}
    )
    with refused("TCYX"):
        viewer().run(hv.Movie(tmp_path / "b.tif"))


def test_several_stacks_of_frames_are_a_stimulus_each(tmp_path):
    np.save(tmp_path / "a.npy", FLAT[:5])
    np.save(tmp_path / "b.npy", FLAT[5:10])
    movies = hv.Movie([tmp_path / "a.npy", tmp_path / "b.npy"])
    assert levels(viewer(), movies).round().tolist() == np.arange(10).reshape(2, 5).tolist()


@pytest.mark.parametrize("fps", [7, Fraction(30000, 1001), 60, 240])
@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "libx264"), ("a.webm", "libvpx-vp9")])
def test_matroska_is_taken_whole_or_not_at_all(name, codec, fps, tmp_path):
    path = write(tmp_path / name, NOISE[:13], codec, fps=fps)
    assert levels(viewer(), path).shape == (1, 13)
    with av.open(path) as container:
        last = max((p for p in container.demux() if p.size), key=lambda packet: packet.pts).pos
    path.write_bytes(path.read_bytes()[:last])
    with refused("cut short"):
        viewer().run(path)


def test_a_gif_that_is_cut_between_frames_is_refused(tmp_path):
    first, *rest = map(Image.fromarray, FLAT[:5])
    first.save(path := tmp_path / "a.gif", save_all=True, append_images=rest, duration=40)
    path.write_bytes(path.read_bytes().rpartition(b"\x21\xf9\x04")[0])
    with refused("cut short"):
        viewer().run(hv.Movie(path))


def test_a_file_of_floats_up_to_255_is_refused_by_any_input(tmp_path):
    np.save(path := tmp_path / "a.npy", FLAT[:5].astype(float))
    for given in (path, hv.Movie(path)):
        with refused("a.npy[2] reaches 12", "divide it by 255"):
            viewer().run(given)
