"""Fonts for tests: DejaVu Sans, altered in the ways that real fonts go wrong."""

import string
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont
from fontTools.ttLib.tables._g_l_y_f import Glyph

from crnn.data.synth.fonts import font_files

BUILTIN = {Path(path).stem: path for path in font_files("builtin")}
ASCII = string.ascii_letters + string.digits + string.punctuation + " "


def cut_down(symbols=ASCII, name="DejaVuSans"):
    font = TTFont(BUILTIN[name])
    options = subset.Options(glyph_names=True, notdef_outline=True, layout_features=[])
    subsetter = subset.Subsetter(options)
    subsetter.populate(text=symbols)
    subsetter.subset(font)
    return font


def redraw(font, shapes):
    """Give each symbol the outline of another, or none."""
    names, glyphs = font.getBestCmap(), font["glyf"]
    for symbol, model in shapes.items():
        name, source = names[ord(symbol)], model and names.get(ord(model), ".notdef")
        glyphs[name] = glyphs[source] if source else Glyph()
        font["hmtx"][name] = font["hmtx"][source or name]
    return font


def saved(font, path):
    font.save(path)
    return str(path)
