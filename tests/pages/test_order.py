import random
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crnn.pages.maps import Trace
from crnn.pages.mending import mended
from crnn.pages.order import reading_order


def line(left, right, row, height=20):
    return Trace(np.array([[left, row], [right, row]], float), 0.75 * height, 0.25 * height)


def column(left, right, top, count):
    return [line(left, right, top + 24 * at) for at in range(count)]


def assert_order(expected, direction="ltr", slope=0.0):
    """Given shuffled, and on a page that may be skewed."""
    indices = random.Random(0).sample(range(len(expected)), len(expected))
    turn = np.array([[1, slope], [-slope, 1]])
    traces = [expected[at]._replace(baseline=expected[at].baseline @ turn) for at in indices]
    paragraphs = reading_order(traces, direction)
    assert [indices[at] for each in paragraphs for at in each.lines] == sorted(indices)
    return paragraphs


@pytest.mark.parametrize("slope", [0, 0.1, -0.06])
def test_headings_span_the_columns_that_follow_them(slope):
    page = [line(200, 700, 40, 40), *column(0, 440, 100, 8), *column(460, 900, 100, 7)]
    page += [line(100, 800, 340, 30)]
    page += [each for left in (0, 305, 610) for each in column(left, left + 290, 390, 5)]
    assert_order(page, slope=slope)


def test_columns_whose_paragraphs_end_together_stay_columns():
    blocks = [column(left, left + 400, top, 4) for left in (0, 420) for top in (100, 220)]
    assert [len(each.lines) for each in assert_order([*chain(*blocks)])] == [4] * 4


def test_right_to_left_starts_with_the_right_column():
    assert_order([*column(420, 820, 100, 6), *column(0, 400, 100, 6)], "rtl")


def test_a_running_head_comes_before_both_columns():
    head = [line(0, 300, 30), line(780, 820, 30)]
    assert_order([*head, *column(0, 400, 100, 6), *column(420, 820, 100, 6)])


def test_a_column_that_starts_higher_keeps_its_first_lines():
    assert_order([*column(0, 400, 172, 5), *column(420, 820, 100, 8)])


@pytest.mark.parametrize("direction", ["ltr", "rtl"])
def test_a_table_reads_row_by_row(direction):
    cells = [(0, 260), (300, 330), (400, 470)][:: 1 if direction == "ltr" else -1]
    table = [line(*cell, 50 + 24 * row) for row in range(6) for cell in cells]
    assert all(each.is_row for each in assert_order(table, direction))


def test_a_note_in_the_margin_does_not_break_into_the_text():
    assert_order([*column(0, 500, 100, 8), line(530, 600, 135, 14), line(530, 590, 157, 14)])


def test_an_indent_starts_a_paragraph():
    page = [*column(0, 400, 100, 3), line(30, 400, 172), *column(0, 400, 196, 2)]
    assert [len(each.lines) for each in assert_order(page)] == [3, 3]


@given(st.lists(st.tuples(*[st.integers(0, 600)] * 3, st.integers(5, 60)), max_size=40))
def test_no_line_is_lost_or_repeated(boxes):
    traces = [line(left, left + 1 + width, row, height) for left, width, row, height in boxes]
    found = [at for each in reading_order(traces, "ltr") for at in each.lines]
    assert sorted(found) == list(range(len(traces)))


def lettered(rows):
    """Ink everywhere, but for a blank strip between the lines."""
    page = np.tile(np.arange(900, dtype=np.uint8) % 4 // 2 * 255, (rows, 1))
    page[np.arange(rows) % 24 // 6 == 1] = 255
    return page


def test_pieces_join_across_a_wide_space_but_not_across_a_gutter():
    broken = [*column(0, 400, 100, 2), line(0, 180, 148), line(200, 400, 148)]
    lines = mended([*broken, *column(420, 820, 100, 3)], lettered(200))
    assert [round(each.length, -2) for each in lines] == [400] * 6


@pytest.mark.parametrize(("rows", "parts"), [(8, 2), (3, 1)])
def test_lines_traced_across_a_gutter_are_parted_but_a_river_is_left(rows, parts):
    page = lettered(320)
    page[: 84 + 24 * rows, 400:414] = 255
    assert len(mended(column(0, 820, 100, 8), page)) == 8 * parts


@pytest.mark.parametrize(("rules", "parts"), [([300], 2), (range(20, 800, 24), 1)])
def test_a_rule_parts_the_cells_of_a_table_but_squared_paper_does_not(rules, parts):
    page = np.full((200, 900), 255, np.uint8)
    page[88:100, ::4] = 0
    for at in rules:
        page[88:100, at - 8 : at + 8], page[:, at] = 255, 120
    assert len(mended([line(0, 820, 100)], page)) == parts


def test_a_price_joins_its_entry_but_a_column_s_short_lines_stay_in_it():
    page = lettered(600)
    page[:, 400:420] = 255
    assert len(mended([*column(0, 400, 100, 5), *column(760, 820, 100, 5)], page)) == 5
    right = [line(760 if row % 3 else 420, 820, 100 + 24 * row) for row in range(12)]
    assert len(mended([*column(0, 400, 100, 12), *right], page)) == 24
