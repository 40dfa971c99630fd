import io
import itertools

import numpy as np
import pytest
from PIL import Image, ImageDraw

import crnn
from crnn.data.sample import ImageFile
from crnn.errors import ImageError
from crnn.images import find_images, open_image
from crnn.reading.whole_page import refuse_whole_page
from tests.painted import SYMBOL_WIDTH, paint


def test_reads_paths_bytes_images_and_arrays(painted, tmp_path):
    paint("path").save(tmp_path / "a.png")
    paint("bytes").save(encoded := io.BytesIO(), "PNG")
    images = [tmp_path / "a.png", encoded.getvalue(), paint("p p"), np.asarray(paint("array"))]
    recognizer = crnn.load(painted)
    assert [each.text for each in recognizer.read(images)] == ["path", "bytes", "p p", "array"]
    assert [recognizer.read(image)[0].text for image in images] == ["path", "bytes", "p p", "array"]
    assert recognizer.read([]) == []


def test_spans_are_in_source_pixels(painted):
    image = paint("ab cd")
    (transcript,) = crnn.load(painted).read(image.resize((image.width * 3, 24), Image.NEAREST))
    assert [(word.text, word.start, word.end) for word in transcript.words] == [
        ("ab", 0, pytest.approx(6 * SYMBOL_WIDTH)),
        ("cd", pytest.approx(9 * SYMBOL_WIDTH), pytest.approx(15 * SYMBOL_WIDTH)),
    ]


@pytest.mark.parametrize(("threads", "batch_size"), [(1, 1), (3, 4), (2, 1000)])
def test_order_is_kept(painted, threads, batch_size):
    texts = [str(number) * (number % 7 + 1) for number in range(150)] + ["long " * 900 + "line"]
    recognizer = crnn.load(painted, threads=threads, batch_size=batch_size)
    assert [each.text for each in recognizer.read(map(paint, texts))] == texts


def test_an_endless_stream_gives_results_and_is_read_only_a_little_ahead(painted, tmp_path):
    paint("a").save(tmp_path / "a.png")
    taken = itertools.count()
    results = crnn.load(painted, threads=2).readings(ImageFile(tmp_path / "a.png") for _ in taken)
    assert next(results)[0].text == "a"
    results.close()
    assert next(taken) < 1000


def test_read_names_the_image_that_fails(painted, tmp_path):
    paint("a").save(tmp_path / "two.tif", save_all=True, append_images=[paint("b")])
    with pytest.raises(ImageError, match=r"image 1: absent\.png"):
        crnn.load(painted).read([paint("a"), "absent.png"])
    with pytest.raises(ImageError, match="has 2 pages"):
        crnn.load(painted).read([tmp_path / "two.tif"])


def typeset(lines, size, page, ink=0):
    image = Image.new("L", page, 255 - ink)
    ImageDraw.Draw(image).text((20, 20), "\n".join(lines), fill=ink, font_size=size, spacing=8)
    return image


@pytest.mark.parametrize(("ink", "angle"), [(0, 0), (255, 0), (0, 1.5)])
def test_a_whole_page_is_refused(painted, ink, angle):
    page = typeset(["The quick brown fox jumps over the lazy dog"] * 12, 28, (640, 900), ink)
    with pytest.raises(ImageError, match="single lines or words are expected"):
        crnn.load(painted).read(page.rotate(angle, fillcolor=255 - ink))


def test_large_words_loose_crops_and_noise_are_not_pages(painted):
    noise = np.random.default_rng(0).integers(0, 256, (400, 400), np.uint8)
    loose = typeset(["The quick brown fox jumps"] * 3, 56, (720, 250))
    images = [typeset(["EXIT"], 300, (700, 420)), loose, noise, Image.new("L", (500, 700))]
    assert len(crnn.load(painted).read(images)) == 4


@pytest.mark.parametrize("folder", ["alto", "page"])
def test_scanned_pages_are_refused(shared_data, folder):
    first, second = find_images(shared_data / "formats" / folder)
    for path in (first, second):
        with pytest.raises(ImageError, match="whole page"):
            refuse_whole_page(open_image(path))
