from xml.etree import ElementTree

import numpy as np
import pytest

from mrin.levels.level import Object
from mrin.mario.sprites import SPRITES
from mrin.report.drawing import Panel, draw_figure
from mrin.report.pages import sprite_sheet


def draw_level(panel):
    return draw_figure([[panel]], legend=False)


def find(svg, tag):
    return ElementTree.fromstring(svg).findall(f"{{*}}g//{{*}}{tag}")


def uses(svg, prefix):
    """(symbol, x, y, width, height) in cells, with y counted down from the top."""
    return [
        (use.get("href")[1:], *(int(use.get(name)) / 16 + 15 * (name == "y") for name in ("x", "y", "width", "height")))
        for use in find(svg, "use")
        if use.get("href").startswith(f"#{prefix}")
    ]


def texts(svg):
    return [text.text for text in find(svg, "text")]


def test_every_sprite_has_a_symbol_of_its_true_size():
    boxes = {symbol.get("id"): symbol.get("viewBox") for symbol in ElementTree.fromstring(sprite_sheet())}
    for sprite in SPRITES:
        assert boxes[f"sprite-{sprite.channel}"] == f"0 0 {16 * sprite.width} {16 * sprite.height}"


def test_the_anchor_is_the_bottom_left_cell_and_row_zero_is_lowest():
    assert uses(draw_level(Panel([Object("Pipe", 3, 0)])), "sprite") == [("sprite-8", 3, 13, 2, 2)]


@pytest.mark.parametrize(("x", "shown"), [(5, 0), (6, 1), (49, 1), (50, 0)])
def test_a_sprite_shows_if_any_of_it_is_in_the_window(x, shown):
    assert len(uses(draw_level(Panel([Object("Hill", x, 2)], start=10)), "sprite")) == shown


def test_decoration_lies_behind_and_upper_ground_hides_the_turf_below():
    objects = [Object("Ground", 0, 1), Object("Ground", 0, 0), Object("Bush", 0, 1)]
    drawn = [(symbol, y) for symbol, _, y, _, _ in uses(draw_level(Panel(objects)), "sprite")]
    assert drawn == [("sprite-25", 13), ("sprite-0", 14), ("sprite-0", 13)]


def test_marks_cover_their_cells_and_refer_only_to_the_document():
    pipe, coin = Object("Pipe", 3, 2), Object("Coin", 9, 14)
    marks = {"added": [pipe], "selected": pipe, "removed": [coin], "patches": np.array([[1, 0]]), "frame": 0}
    svg = draw_level(Panel([pipe, coin], width=100, **marks))
    assert uses(svg, "mark") == [
        ("mark-patch-edge", 1, 12, 3, 3),
        ("mark-patch", 1, 12, 3, 3),
        ("mark-frame", 0, 0, 40, 15),
        ("mark-removed", 9, 0, 1, 1),
        ("mark-added", 3, 11, 2, 2),
        ("mark-selected", 3, 11, 2, 2),
    ]
    assert len(uses(svg, "sprite")) == 2
    nodes = list(ElementTree.fromstring(svg).iter())
    assert {node.get("href") for node in nodes} - {None} <= {f"#{node.get('id')}" for node in nodes}


def test_columns_are_numbered_as_in_the_level():
    assert texts(draw_level(Panel([], start=12, width=14))) == ["15", "20", "25"]


def test_titles_stay_text_and_long_ones_are_cut():
    svg = draw_figure([[Panel([], title='<b>&"x\x01', subtitle="long " * 99)]], title="</svg>")
    title, panel_title, subtitle = texts(svg)[:3]
    assert (title, panel_title) == ("</svg>", '<b>&"x ')
    assert subtitle.endswith("…")


def test_the_legend_names_only_what_is_shown():
    panel = Panel([Object("Ground", 0, 0), Object("Pipe", 70, 0)], added=[Object("Coin", 1, 1)])
    named = [text for text in texts(draw_figure([[panel]], labels={"added": "New"})) if not text.isdigit()]
    assert named == ["New", "Ground", "Coin"]
    every = Panel([Object(sprite.name, 0, 0) for sprite in SPRITES])
    assert texts(draw_figure([[every]]))[-34:] == [sprite.name for sprite in SPRITES]
