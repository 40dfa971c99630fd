import struct
import zlib

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from crnn.errors import ImageError
from crnn.images import find_images, open_image, page_count
from tests.data.files import png, write

GREY = np.arange(256, dtype=np.uint8).reshape(8, 32)


def saved(tmp_path, image, name, **options):
    image.save(tmp_path / name, **options)
    return np.asarray(open_image(tmp_path / name).convert("L"))


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (GREY.astype(np.uint16) * 257, "16.png"),
        (GREY.astype(np.uint16) * 257, "16.tif"),
        ((GREY / 255 * 4095).round().astype(np.uint16), "12-in-16.tif"),
        (GREY.astype(np.int32), "32.tif"),
        (GREY.astype(np.float32) / 255, "unit.tif"),
        (GREY.astype(np.float32), "bytes.tif"),
    ],
)
def test_deep_images_are_scaled_not_clipped(tmp_path, values, name):
    assert np.array_equal(saved(tmp_path, Image.fromarray(values), name), GREY)
    assert np.array_equal(open_image(values), GREY)


@pytest.mark.parametrize(("mode", "name"), [("P", "a.gif"), ("CMYK", "a.tif"), ("RGB", "a.bmp")])
def test_other_modes(tmp_path, mode, name):
    assert np.array_equal(saved(tmp_path, Image.fromarray(GREY).convert(mode), name), GREY)


@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize(("ink", "shown"), [(0, 255 - GREY), (255, GREY)])
def test_text_drawn_only_in_the_alpha_channel(tmp_path, channels, ink, shown):
    layers = np.dstack([np.full_like(GREY, ink)] * (channels - 1) + [GREY])
    assert np.array_equal(saved(tmp_path, Image.fromarray(layers), "a.png"), shown)


def test_a_transparent_colour_is_white(tmp_path):
    pixels = saved(tmp_path, Image.fromarray(GREY).convert("P"), "a.png", transparency=1)
    assert pixels[0, :3].tolist() == [0, 255, 2]


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
def test_exif_rotation(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    on_its_side = Image.fromarray(np.rot90(GREY))
    assert np.array_equal(saved(tmp_path, on_its_side, name, exif=exif, lossless=True), GREY)


def test_every_page_of_a_tiff(tmp_path):
    first, *others = (Image.new("L", (1, 5 + page), page) for page in range(3))
    first.save(path := tmp_path / "a.TIF", save_all=True, append_images=others)
    sizes = [open_image(path, page).size for page in range(page_count(path))]
    assert sizes == [(1, 5), (1, 6), (1, 7)]


@pytest.mark.parametrize("options", [{"compression": "tiff_lzw"}, {"big_tiff": True}])
def test_a_thumbnail_is_no_page(tmp_path, options):
    pages = [Image.new("L", (4, 4), tone) for tone in (10, 20, 30, 40)]
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for page, kind in zip(pages, (1, 2, 1, 2), strict=True):
            page.save(file, "TIFF", tiffinfo={254: kind}, **options)
            file.newFrame()
    path = tmp_path / "a.tif"
    assert [open_image(path, n).getpixel((0, 0)) for n in range(page_count(path))] == [20, 40]


def test_a_fax_gets_square_pixels(tmp_path):
    assert saved(tmp_path, Image.new("1", (204, 49)), "a.tif", dpi=(204, 98)).shape == (102, 204)


def test_a_late_page_of_a_tiff_is_reached_without_the_earlier_ones(tmp_path, monkeypatch):
    first, *others = (Image.new("L", (1, 1), page) for page in range(50))
    first.save(path := tmp_path / "a.tif", save_all=True, append_images=others)
    directory, loads = TiffImagePlugin.ImageFileDirectory_v2, []
    load = directory.load
    monkeypatch.setattr(directory, "load", lambda *given: loads.append(load(*given)))
    assert open_image(path, 49).getpixel((0, 0)) == 49
    assert len(loads) < 5


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_a_tiff_that_is_cut_short_keeps_its_whole_pages(tmp_path):
    first, *others = (Image.new("L", (40, 40), page) for page in range(4))
    first.save(path := tmp_path / "a.tif", save_all=True, append_images=others)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 4])
    assert (page_count(path), open_image(path, 1).getpixel((0, 0))) == (3, 1)
    with pytest.raises(ImageError, match=r"a\.tif"):
        open_image(path, 2)


def test_arrays():
    assert np.array_equal(open_image(GREY[..., None]), GREY)
    assert np.array_equal(open_image(GREY > 99), (GREY > 99) * 255)
    assert open_image(np.dstack([GREY / 255] * 3)).getpixel((7, 0)) == (7, 7, 7)
    with pytest.raises(ImageError, match=r"got \(3, 8, 32\)"):
        open_image(np.stack([GREY] * 3))


def claiming_size(width, height):
    data = png("a")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (png("a")[:200], "truncated"),
        (claiming_size(16_000, 10_000), "150,000,000 pixels"),
        (claiming_size(100_000, 100_000), "150,000,000 pixels"),
    ],
    ids=["empty", "postscript", "cut", "large", "huge"],
)
def test_failures_name_the_file_and_the_cause(tmp_path, content, cause):
    write(tmp_path, {"bad.png": content})
    with pytest.raises(ImageError, match=rf"bad\.png: .*{cause}"):
        open_image(tmp_path / "bad.png")


def test_finds_images_in_any_letter_case(tmp_path):
    write(tmp_path, {"b/c.JPG": "", "a.png": "", "a.gt.txt": ""})
    assert list(find_images(tmp_path)) == [tmp_path / "a.png", tmp_path / "b/c.JPG"]


def test_public_images_all_open(shared_data):
    paths = list(find_images(shared_data / "images"))
    assert len(paths) > 150
    assert {open_image(path, page_count(path) - 1).mode for path in paths} == {"L", "RGB"}
    turned = (shared_data / f"images/modes/g4_orientation_{turn}.tif" for turn in (1, 3, 6))
    upright, *others = (np.asarray(open_image(path)) for path in turned)
    assert all(np.mean(other != upright) < 0.01 for other in others)
