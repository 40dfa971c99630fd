"""Render data/samples. It uses Pillow alone, so that the lines owe nothing to the generator."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from crnn.data.synth.fonts import font_files

FOLDER = Path(__file__).parent.parent / "data" / "samples"
FACES = ("DejaVuSerif", "DejaVuSans", "STIXGeneral")
LINES = (
    "The morning ferry leaves the harbour at seven.",
    "She packed bread, cheese and a jar of plums.",
    "Our baker opens early on market days.",
    "A quiet fox crossed the frozen meadow.",
    "Please return the keys before you go home.",
    "The bridge was built in 1874 and still stands.",
    "Who left the garden gate open last night?",
    "Rain fell for three days, then the sky cleared.",
    "He measured the table twice and cut once.",
    "Seven wagons carried grain down to the mill.",
    "My brother keeps bees behind the old barn.",
    "There are 365 steps to the top of the tower.",
)


def main() -> None:
    paths = {Path(path).stem: path for path in font_files("builtin")}
    FOLDER.mkdir(parents=True, exist_ok=True)
    for index, text in enumerate(LINES):
        font = ImageFont.truetype(paths[FACES[index % len(FACES)]], 40)
        image = Image.new("L", (round(font.getlength(text)) + 20, 54), 255)
        ImageDraw.Draw(image).text((10, 38), text, 0, font, anchor="ls")
        image.save(FOLDER / f"line{index + 1:02}.png", optimize=True)
        (FOLDER / f"line{index + 1:02}.gt.txt").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
