"""Time the generator, beside plain Pillow drawing the same lines with no wear at all."""

import argparse
import time
from collections.abc import Callable

from msgspec.structs import replace
from PIL import Image, ImageDraw, ImageFont

from crnn.alphabet import NAMED
from crnn.data.synth.dataset import SyntheticDataset
from crnn.data.synth.fonts import font_files
from crnn.data.synth.options import SynthOptions

ARABIC = "ابتثجحخدذرزسشصضطظعغفقكلمنهوي "


def milliseconds(work: Callable[[int], object], indices: range) -> float:
    start = time.process_time()
    for index in indices:
        work(index)
    return (time.process_time() - start) * 1000 / len(indices)


def row(name: str, options: SynthOptions, symbols: str, count: int) -> str:
    start = time.process_time()
    dataset = SyntheticDataset(options, symbols, seed=0)
    start_up = time.process_time() - start
    first, _, _, _, later = (
        milliseconds(lambda index: dataset[index].image.open(), range(at, at + count))
        for at in range(0, 5 * count, count)
    )
    font = ImageFont.truetype(
        next(path for path in font_files("builtin") if path.endswith("DejaVuSans.ttf")),
        options.size,
    )
    texts = [sample.text for sample in dataset[:200]]

    def draw(index: int) -> None:
        image = Image.new("L", (round(font.getlength(texts[index])) + 8, 2 * options.size), 255)
        ImageDraw.Draw(image).text((4, 4), texts[index], 0, font)

    plain = milliseconds(draw, range(len(texts)))
    length = sum(map(len, texts)) / len(texts)
    cells = f"{len(dataset.fonts.faces)} | {start_up:.1f} | {first:.2f} | {later:.2f} | {plain:.2f}"
    return f"| {name} | {length:.0f} | {cells} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fonts", help="also time `print` with this folder of Latin fonts")
    parser.add_argument("--count", type=int, default=2000, help="lines in each timing")
    args = parser.parse_args()

    lines = SynthOptions(min_length=40, max_length=65)
    words = SynthOptions(style="scene", max_words=1)
    cases = [
        ("`clean`", replace(lines, style="clean"), NAMED["ascii"], args.count),
        ("`print`", lines, NAMED["ascii"], args.count),
        ("`scene`", words, NAMED["ascii"], args.count),
        ("`print`, Arabic", lines, ARABIC, args.count // 10),
    ]
    if args.fonts:
        cases.append(("`print`", replace(lines, fonts=args.fonts), NAMED["latin"], 3 * args.count))
    print("| Style | Symbols | Faces | Start-up, s | First lines, ms | Later, ms | Pillow, ms |")
    print("|---|---|---|---|---|---|---|")
    for case in cases:
        print(row(*case), flush=True)


if __name__ == "__main__":
    main()
