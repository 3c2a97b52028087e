import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from mrin.attribution import duplicates
from mrin.attribution.duplicates import copy_groups
from mrin.attribution.input_encoding import InputEncoder


def copies(*inputs, tokens=False):
    """Each row that is a copy, with the first row of its group."""
    digests, signatures, _ = InputEncoder([inputs], tokens=tokens, width=0)(inputs)
    return {
        row: int(first) for row, first in enumerate(copy_groups(digests, signatures, chance=0.002)[1]) if first != row
    }


def test_an_image_is_recognised_shifted_mirrored_and_noisy():
    random = np.random.default_rng(0)
    images = np.pad(
        gaussian_filter(random.normal(size=(100, 20, 20, 3)), (0, 1, 1, 0)), ((0, 0), (3, 3), (3, 3), (0, 0))
    )
    changed = (
        images[0],
        np.roll(images[1], (2, -3), (0, 1)),
        images[2, :, ::-1],
        images[3] + 0.01 * random.normal(size=(26, 26, 3)),
    )
    for arrange in (lambda each: each, lambda each: np.moveaxis(each, -1, 1)):
        assert copies(arrange(np.r_[images, changed])) == {100: 0, 101: 1, 102: 2, 103: 3}


def test_a_text_is_recognised_in_other_case_and_with_a_word_changed():
    tokens = np.random.default_rng(0).integers(1, 500, (100, 30))
    tokens = np.r_[tokens, [np.r_[tokens[4, 1:], 0]]]
    texts = [" ".join(f"w{each}" for each in row if each) for row in tokens]
    assert copies(tokens, tokens=True) == {100: 4}
    assert copies(np.array([*texts, texts[7].upper() + "!"], object)) == {100: 4, 101: 7}


@pytest.mark.parametrize("columns", [1, 2, 5, 300])
def test_chance_neighbours_are_no_copies_in_any_dimension_or_units(columns):
    random = np.random.default_rng(0)
    table = random.normal(size=(1000, columns)) * (10.0 ** random.integers(6, size=columns) if columns < 10 else 1)
    assert len(copies(table)) <= 4


def test_every_input_of_an_example_counts():
    first, second = np.random.default_rng(0).normal(size=(2, 60, 8))
    first[[1, 2]], second[2] = first[0], second[0]
    assert copies(first, second) == {2: 0}


def test_large_data_is_searched_in_pieces(monkeypatch):
    monkeypatch.setattr(duplicates, "_LEAF", 100)
    random = np.random.default_rng(0)
    table = random.normal(size=(1500, 20))
    table = np.r_[table, table[:100] + 0.02 * random.normal(size=(100, 20))]
    assert copies(table) == {1500 + row: row for row in range(100)}


def test_a_group_may_be_larger_than_a_neighbourhood():
    random = np.random.default_rng(0)
    table = random.normal(size=(400, 20))
    table[:60] = table[0] + 0.01 * random.normal(size=(60, 20))
    assert copies(table) == dict.fromkeys(range(1, 60), 0)
