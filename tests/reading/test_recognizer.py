import io
import itertools
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageSequence

import crnn
from crnn.data.sample import ImageFile
from crnn.errors import ImageError
from crnn.reading.scheduling import in_order
from tests.painted import SYMBOL_WIDTH, paint
from tests.painted_pages import box, encoded, painted_page, write_pdf


def test_reads_paths_bytes_images_and_arrays(painted, tmp_path):
    paint("path").save(tmp_path / "a.png")
    images = [
        tmp_path / "a.png",
        encoded(paint("bytes"), "PNG"),
        paint("p p"),
        np.asarray(paint("array")),
    ]
    recognizer = crnn.load(painted)
    assert [each.text for each in recognizer.read(images)] == ["path", "bytes", "p p", "array"]
    assert [recognizer.read(image)[0].text for image in images] == ["path", "bytes", "p p", "array"]
    assert recognizer.read([]) == []


def test_spans_are_in_source_pixels(painted):
    image = paint("ab cd")
    (transcript,) = crnn.load(painted).read(image.resize((image.width * 3, 12), Image.NEAREST))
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


def test_reads_each_frame_of_a_tiff_open_files_and_tensors(painted):
    import torch

    recognizer, texts = crnn.load(painted), ["one", "two", "six"]
    tiff = encoded(paint("one"), "TIFF", save_all=True, append_images=map(paint, texts[1:]))
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(tiff)))
    assert [each.text for each in recognizer.read(frames)] == texts
    with pytest.raises(ImageError, match="has 3 pages"):
        recognizer.read(tiff)
    paint("file").save(file := io.BytesIO(), "PNG")
    assert [each.text for each in recognizer.read(file)] == ["file"]
    batch = torch.tensor(np.stack(list(map(paint, texts))) / 255)[:, None].requires_grad_()
    assert [each.text for each in recognizer.read(batch)] == texts
    assert [each.text for each in recognizer.read(batch[0].repeat(3, 1, 1))] == ["one"]


def test_read_takes_loose_crops_and_several_lines(painted, finder_calls):
    loose, several = crnn.load(painted).read([painted_page(["ab cd"]), painted_page(["ab", "c"])])
    assert (loose.text, loose.words[1].start) == ("ab cd", box(0, 3, 5)[0])
    assert several.text == "".join(span.text for span in several.spans) == "ab\nc"


def test_a_loose_sample_is_its_main_line(painted, finder_calls, tmp_path):
    painted_page(["above", "label", "below"], (300, 176)).save(tmp_path / "a.png")
    ((reading,),) = crnn.load(painted).readings([ImageFile(tmp_path / "a.png")])
    assert reading.text == "label"


def test_one_call_gives_a_pages_layout(painted, finder_calls, tmp_path):
    recognizer, page = crnn.load(painted), painted_page(["ab cd", "", "e"])
    layout = recognizer.read_page(np.asarray(page))
    assert (layout.size, layout.text) == (page.size, "ab cd\n\ne")
    assert layout.lines[0].words[1].outline[::2] == (box(0, 3, 5)[:2], box(0, 3, 5)[2:])
    write_pdf(tmp_path / "a.pdf", [page, painted_page(["f"])])
    assert [each.text for each in recognizer.read_pages(tmp_path / "a.pdf")] == [layout.text, "f"]
    with pytest.raises(ImageError, match="has 2 pages; use read_pages"):
        recognizer.read_page(tmp_path / "a.pdf")


def test_a_page_of_many_lines_is_run_a_part_at_a_time(painted, finder_calls, monkeypatch):
    monkeypatch.setattr("crnn.reading.recognizer.TASK_BYTES", 5000)
    recognizer, events, texts = crnn.load(painted), [], [f"{n:02}" for n in range(10)]
    watched = replace(
        recognizer,
        engine=lambda *batch: events.append("run") or recognizer.engine(*batch),
        decoder=lambda line: events.append("decode") or recognizer.decoder(line),
    )
    assert watched.read_page(painted_page(texts)).text.split() == texts
    assert events[:4] == ["run", "decode", "decode", "run"]


def test_threads_share_a_pdf_that_is_opened_anew_as_it_goes(
    painted, finder_calls, tmp_path, monkeypatch
):
    monkeypatch.setattr("crnn.reading.pdf.CACHED_BYTES", 2000)
    write_pdf(tmp_path / "a.pdf", [painted_page([str(n)], (200, 100)) for n in range(40)])
    layouts = crnn.load(painted, threads=4).read_pages(tmp_path / "a.pdf")
    assert [each.text for each in layouts] == list(map(str, range(40)))


def test_heavy_items_after_light_ones_are_not_worked_far_ahead():
    loads, done = [0.001] * 2000 + [0.6] * 1000, []

    def work(task):
        sums = list(itertools.accumulate(loads[item] for item in task))
        count = min(int(np.searchsorted(sums, 1)) + 1, len(task))
        done.extend(item for item in task[:count] if loads[item] > 0.5)
        return task[:count], sums[count - 1]

    for expected, item in enumerate(in_order(work, range(len(loads)), threads=2, largest=256)):
        assert item == expected
        assert len(done) - max(item - 2000, 0) <= 20
    assert item == len(loads) - 1
