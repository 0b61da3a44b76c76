"""Deep files, stacks and tables give what the same pictures give as arrays."""

import zipfile

import h5py
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from scipy.io import savemat

import hvgraph as hv
from hvgraph.io import arrays
from tests.model.support import assert_close, refused, single

DEEP = np.random.default_rng(0).integers(0, 1 << 16, (6, 10, 4), np.uint16)
PHOTOS = np.random.default_rng(1).integers(0, 256, (5, 6, 10, 3), np.uint8)


def seen(stimuli, channels=3):
    return single(channels=channels, size=None, blank=0.25).build().run(stimuli)["V1"][:, 0]


@pytest.mark.parametrize("planes", [2, 3, 4])
def test_a_sixteen_bit_png_keeps_its_low_bytes(tmp_path, planes):
    (path := tmp_path / "a.png").write_bytes(imagecodecs.png_encode(DEEP[..., :planes].copy()))
    assert_close(seen(path), seen([DEEP[..., :planes] / 65535]), 1e-6)


@pytest.mark.parametrize("dtype", ["uint16", "float32", "float64"])
@pytest.mark.parametrize("options", [{"compression": "lzw"}, {"planarconfig": "separate"}])
def test_a_deep_colour_tiff_is_read_whole(tmp_path, dtype, options):
    stored = (DEEP if dtype == "uint16" else DEEP / 65535).astype(dtype)[..., :3]
    stored = np.moveaxis(stored, 2, 0) if "planarconfig" in options else stored
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", **options)
    assert_close(seen(tmp_path / "a.tif"), seen([DEEP[..., :3] / 65535]), 1e-6)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_deep_file_is_turned_as_pillow_turns_a_shallow_one(tmp_path, orientation):
    image = Image.fromarray(PHOTOS[0])
    image.getexif()[0x0112] = orientation
    tag = (274, "H", 1, orientation, True)
    tifffile.imwrite(tmp_path / "a.tif", 257 * PHOTOS[0].astype("u2"), extratags=[tag])
    assert_close(seen(tmp_path / "a.tif"), seen(ImageOps.exif_transpose(image)), 1e-6)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "stack", [PHOTOS, PHOTOS[..., 0], PHOTOS / 255], ids=["rgb", "gray", "float"]
)
def test_a_stack_is_the_same_from_every_kind_of_file(tmp_path, stack, channels):
    in_matlab = np.moveaxis(stack, 0, -1)
    cells = np.empty(len(stack), object)
    cells[:] = list(stack)
    np.save(tmp_path / "a.npy", stack)
    np.savez_compressed(tmp_path / "b.npz", pictures=stack, labels=np.arange(5))
    savemat(tmp_path / "c.MAT", {"pictures": in_matlab, "labels": np.arange(5)}, appendmat=False)
    savemat(tmp_path / "d.mat", {"pictures": cells})
    with h5py.File(tmp_path / "e.mat", "w", userblock_size=512) as file:
        file["pictures"] = in_matlab.T
    with (tmp_path / "e.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    for path in tmp_path.iterdir():
        assert_close(seen(path, channels), seen(list(stack), channels), 1e-6)


def test_one_of_several_stacks_is_chosen_by_name(tmp_path):
    np.savez(path := tmp_path / "a.npz", train=PHOTOS[:3], test=PHOTOS[3:])
    assert_close(seen(f"{path}:test"), seen(PHOTOS[3:]))
    with refused("train, test", "a.npz:NAME"):
        seen(path)
    with refused("Did you mean 'test'"):
        seen(f"{path}:tset")


def test_bombs_are_refused_from_their_headers(tmp_path, monkeypatch):
    Image.new("1", (9000, 9000)).save(tmp_path / "a.png")
    with refused("a.png", "limit"):
        seen(tmp_path / "a.png")
    monkeypatch.setattr(arrays, "MOST_UNPACKED", 1000)
    with zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", bytes(2000))
    with refused("a.npz", "limit"):
        seen(tmp_path / "a.npz")


@pytest.fixture
def table(tmp_path):
    (tmp_path / "sub").mkdir()
    for photo, name in zip(PHOTOS, ["b.png", "sub/猫, 1.PNG", "a.png"], strict=False):
        Image.fromarray(photo).save(tmp_path / name)

    def run(text):
        (tmp_path / "list.csv").write_bytes(text.encode())
        return single(channels=3, size=(6, 10)).build().run(tmp_path / "list.csv")

    return run


@pytest.mark.parametrize(
    "text",
    [
        'file,kind,size\nb.png,dog,0.5\n"sub/猫, 1.PNG",cat,2\na.png,007,\n',
        "\ufefffile;kind;size\r\nb.png;dog;0,5\r\nsub\\猫, 1.PNG;cat;2\r\na.png;007;\r\n",
        "Study 1, stimuli;;\n;;\nkind;size;Image\n\n"
        "dog;0,5;b.png\ncat;2;sub/猫, 1.PNG\n007;;a.png\n;;",
        "My stimuli\nkind\tfile\tsize\ndog\tb.png\t.5\ncat\tsub/猫, 1.PNG\t2\n007\t a.png \n\n",
    ],
)
def test_a_table_keeps_its_order_and_labels_however_it_was_saved(table, text):
    rec = table(text)
    assert_close(rec["V1"][:, 0], seen(PHOTOS[:3]))
    assert rec.conditions.keys() == {"kind", "size"} and rec.stimuli[::2] == ["b.png", "a.png"]
    assert rec.conditions["kind"].tolist() == ["dog", "cat", "007"]
    np.testing.assert_array_equal(rec.conditions["size"], [0.5, 2, np.nan])


@pytest.mark.parametrize(
    "text",
    [
        "b.png\na.png",
        "Title\nfile\nb.png\na.png",
        "b.png,1\na.png,2",
        "tags,file.name\nx;y,b.png\nz,a.png",
    ],
)
def test_a_table_needs_no_labels_or_headings(table, text):
    assert table(text).stimuli == ["b.png", "a.png"]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("file,kind\nb.pgn,1\na.png,2", "Did you mean 'b.png'"),
        ("file,kind\nb,1\na.png,2", "line 2 below it names no file"),
        ("file,kind\n,1\na.png,2", "names no file"),
        ("file,kind\nb.png,1\n,2", "Line 3"),
        ("left,right\nb.png,a.png", "Several columns"),
        ("file,kind,kind\nb.png,1,2", "Two columns"),
        ("file,kind\nb,1", "No column"),
        ("mask,file\na.png,b.png\na.png,", "Line 3"),
        ('file,kind\nb.png,"dog\na.png,cat\n', "unexpected end"),
        ("file,kind\nb.png,dog, big\na.png,cat", "more cells"),
    ],
)
def test_no_row_of_a_table_is_passed_over(table, text, phrase):
    with refused(phrase, error=hv.InputError):
        table(text)


def test_a_number_that_could_be_two_stays_text(table):
    assert table("file\tn\na.png\t1,200\n").conditions["n"].tolist() == ["1,200"]


@pytest.mark.parametrize(
    "rows", ['{0},1.5\n{0},"1,200.5"', "{0};1,5\n{0};1.200,5", "{0};1,5\n{0};1\xa0200,5"]
)
def test_a_table_may_group_thousands_and_spell_accents_as_a_mac_does_not(rows, tmp_path):
    Image.new("L", (4, 4)).save(tmp_path / "e\u0301.png")
    (path := tmp_path / "list.csv").write_text(rows.format("\xe9.png"), "utf-8")
    found = hv.spec("hubel_wiesel").build(size=16).run(path)
    assert found.conditions["column2"].tolist() == [1.5, 1200.5]
