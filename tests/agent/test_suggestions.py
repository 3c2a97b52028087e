import numpy as np

from mrin.agent.suggestions import suggest
from mrin.levels.level import Level, Object
from mrin.levels.tensors import output_of
from mrin.settings import Suggestions


def suggested(values, level=(), start=60, never=(), **settings):
    q = np.zeros(19200, "f4")
    for placed, value in values.items():
        q[output_of(Object(*placed), start)] = value
    return [tuple(each.object) for each in suggest(q, Level(level), start, Suggestions(**settings), never=never)]


def test_the_best_legal_placements_above_the_threshold():
    values = {
        ("Pipe", 99, 2): 0.9,  # leaves the grid
        ("Coin", 60, 3): 0.8,  # collides with the level
        ("Pipe", 70, 2): 0.7,
        ("Goomba", 71, 3): 0.6,  # collides with the better suggestion
        ("Bush", 70, 2): 0.5,
        ("Coin", 80, 5): 0.009,
    }
    level = [Object("Pipe", 59, 2)]
    assert suggested(values, level) == [("Pipe", 70, 2), ("Bush", 70, 2)]
    assert suggested(values, level, limit=1) == [("Pipe", 70, 2)]
    assert suggested(values, level, never={Object("Pipe", 70, 2)}) == [("Goomba", 71, 3), ("Bush", 70, 2)]


def test_or_else_the_single_best():
    assert suggested({("Coin", 80, 5): 0.002, ("Coin", 81, 5): 0.001}) == [("Coin", 80, 5)]
