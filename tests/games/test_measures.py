from collections import Counter

import pytest

from mrin.game.definition import using_game
from mrin.generation.measures import Copy, Corpus, divergence
from mrin.levels.grids import level_of_grid
from tests.made_games import CAVES, FIELD, TOWER, random_rows


def level(rows):
    return level_of_grid(dict(enumerate(map(list, rows))), None)


def test_divergence_is_in_bits():
    assert divergence(Counter(a=2, b=2), Counter(a=5, b=5)) == pytest.approx(0)
    assert divergence(Counter(a=1), Counter(b=3)) == pytest.approx(1)
    assert divergence(Counter(a=1, b=1), Counter(b=1, c=1)) == pytest.approx(0.5)


@pytest.mark.parametrize("game", [CAVES, TOWER])
def test_a_copied_stretch_is_counted_and_traced(game):
    def built(lines):
        """From its lines in the order of play."""
        return level(lines[::-1] if game.axis else ["".join(row) for row in zip(*lines, strict=True)])

    first, second, own = (random_rows(seed, 10, 40) for seed in range(3))
    with using_game(game):
        corpus = Corpus({"first": built(first), "second": built(second)})
        measured = corpus.measure(built([*own[:5], *second[20:34], *own[5:16]]))
        assert (measured.longest, measured.stretches, measured.copied) == (Copy(14, 5, "second", 20), 19, 3)
        assert corpus.summarise([corpus.measure(each) for each in corpus.levels.values()])[:2] == pytest.approx((0, 1))


def test_where_levels_scroll_both_ways_a_copy_is_found_at_any_height():
    rows, own = random_rows(0, 30, 30), random_rows(1, 20, 12)
    with using_game(FIELD):
        measured = Corpus({"field": level(rows)}).measure(level([*own, *(row[4:24] for row in rows[7:19])]))
    assert (measured.longest, measured.stretches, measured.copied) == (Copy(20, 0, "field", 4), 18, 9)


def test_a_flat_floor_is_no_copy_and_the_empty_pattern_does_not_count():
    with using_game(CAVES):
        flat = level([*["." * 20] * 5, "#" * 20])
        measured = Corpus({"flat": flat}).measure(flat)
    assert (measured.longest, measured.stretches, measured.passable) == (None, 0, True)
    assert (list(measured.patterns.values()), measured.density) == ([18], pytest.approx(1 / 6))
