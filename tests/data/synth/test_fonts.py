import string
from pathlib import Path

import pytest
from fontTools.ttLib import TTCollection, newTable
from fontTools.ttLib.tables._f_v_a_r import Axis, NamedInstance

from crnn.data.synth.dataset import SyntheticDataset
from crnn.data.synth.faces import read_faces
from crnn.data.synth.options import SynthOptions
from crnn.errors import CrnnError
from tests.data.synth.made_fonts import ASCII, BUILTIN, cut_down, redraw, saved

MATPLOTLIB_FONTS = Path(BUILTIN["DejaVuSans"]).parent


def shown(path, wanted=ASCII):
    return set().union(*(symbols for _, symbols in read_faces(str(path), frozenset(wanted))))


def test_a_font_never_renders_a_symbol_that_it_lacks(tmp_path):
    whole = saved(cut_down(), tmp_path / "whole.ttf")
    partial = saved(cut_down(ASCII.replace("e", "")), tmp_path / "partial.ttf")
    samples = SyntheticDataset(SynthOptions(fonts=str(tmp_path), max_length=9), ASCII, 0)[:200]
    assert {s.origin for s in samples if "e" in s.text} == {whole}
    assert {s.origin for s in samples if "e" not in s.text} == {whole, partial}


@pytest.mark.parametrize("shape", ["", "\uffff"], ids=["blank", "box"])
def test_a_listed_symbol_with_no_shape_of_its_own_is_never_rendered(tmp_path, shape):
    path = saved(redraw(cut_down(), {"e": shape}), tmp_path / "font.ttf")
    texts = "".join(s.text for s in SyntheticDataset(SynthOptions(fonts=path), ASCII, 0)[:50])
    assert "a" in texts
    assert "e" not in texts


def test_a_font_of_capitals_shows_no_small_letters(tmp_path):
    font = redraw(cut_down(), {letter: letter.upper() for letter in string.ascii_lowercase})
    assert shown(saved(font, tmp_path / "caps.ttf")) == set(ASCII) - set(string.ascii_lowercase)


def test_dingbats_show_nothing(tmp_path):
    font = redraw(cut_down(), dict.fromkeys(string.ascii_letters + ".", "@"))
    assert not shown(saved(font, tmp_path / "dingbats.ttf"))


def test_a_hand_with_capitals_of_uneven_height_is_not_taken_for_dingbats(tmp_path):
    font = redraw(cut_down(), {"E": "z"})
    assert shown(saved(font, tmp_path / "hand.ttf")) == set(ASCII)


def test_tex_fonts_show_only_what_their_glyph_names_confirm():
    roman = shown(MATPLOTLIB_FONTS / "cmr10.ttf")
    assert roman >= set(string.ascii_letters + string.digits)
    assert not roman & set("<>{|}")
    assert not shown(MATPLOTLIB_FONTS / "cmex10.ttf") & set(string.ascii_letters)


def test_arabic_needs_a_font_that_can_join_it(tmp_path):
    font = cut_down("سلام abc")
    del font["GSUB"]
    assert shown(saved(font, tmp_path / "unjoined.ttf"), "سلامabc") == set("abc")
    assert shown(BUILTIN["DejaVuSans"], "سلامabc") == set("سلامabc")


def test_every_member_of_a_collection_is_a_face(tmp_path):
    collection = TTCollection()
    collection.fonts = [cut_down(), cut_down(name="DejaVuSansMono")]
    faces = read_faces(saved(collection, tmp_path / "both.ttc"), frozenset(ASCII))
    assert [(face.index, face.monospaced) for face, _ in faces] == [(0, False), (1, True)]


def test_the_instances_of_a_variable_font_are_faces(tmp_path):
    font, axis = cut_down(), Axis()
    axis.axisTag, axis.minValue, axis.defaultValue, axis.maxValue = "wght", 400, 400, 700
    axis.axisNameID = font["name"].addName("Weight")
    font["fvar"], font["gvar"] = newTable("fvar"), newTable("gvar")
    font["fvar"].axes = [axis]
    for name, weight in (("Regular", 400), ("Bold", 700)):
        instance = NamedInstance()
        instance.subfamilyNameID = font["name"].addName(name)
        instance.coordinates = {"wght": weight}
        font["fvar"].instances.append(instance)
    dataset = SyntheticDataset(SynthOptions(fonts=saved(font, tmp_path / "v.ttf")), ASCII, 0)
    assert [face.style for face in dataset.fonts.faces] == ["regular", "bold"]
    assert all(sample.image.open().width for sample in dataset[:30])


def test_a_broken_file_is_named_and_the_rest_are_used(tmp_path, capsys):
    good = saved(cut_down(), tmp_path / "GOOD.TTF")
    (tmp_path / "broken.ttf").write_bytes(Path(good).read_bytes()[:300])
    assert SyntheticDataset(SynthOptions(fonts=str(tmp_path)), None, 0)[0].origin == good
    assert "broken.ttf is not used" in capsys.readouterr().err


def test_symbols_that_no_font_has_are_named(capsys):
    assert SyntheticDataset(SynthOptions(), "abc漢", 0).symbols == "abc"
    assert "U+6F22" in capsys.readouterr().err
    with pytest.raises(CrnnError, match=r"no font shows 2 of the 3 symbols.*--fonts"):
        SyntheticDataset(SynthOptions(), "a漢字", 0)


def test_a_place_without_fonts_is_refused(tmp_path):
    with pytest.raises(CrnnError, match="has no font files"):
        SyntheticDataset(SynthOptions(fonts=str(tmp_path)), None, 0)
    with pytest.raises(CrnnError, match="is not a file, a folder"):
        SyntheticDataset(SynthOptions(fonts=str(tmp_path / "absent")), None, 0)
