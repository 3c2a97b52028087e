import numpy as np
import pytest

from mrin.attribution.wrong_labels import LabelCheck, Views
from mrin.attribution.wrong_values import _likeliest


def checked(x, y, activation=np.tanh):
    """With the features of an untrained network."""
    random = np.random.default_rng(0)
    features = activation(x @ random.normal(size=(x.shape[1], 100)) + 2 * random.normal(size=100)).astype("f4")
    features /= np.sqrt(np.square(features).sum(axis=1).mean())
    return LabelCheck.fit(Views([features]), y.reshape(len(x), -1).astype("f4"), np.ones(len(x), bool), "linear")


def skewed(kind, seed):
    """Inputs, and targets with their true means."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(300, 2))
    means = np.exp(1 + x[:, 0])
    if kind == "prices":
        return x, 1000 * means * random.lognormal(-0.045, 0.3, 300), 1000 * means
    if kind == "claims":  # of which most are 0
        return x, (random.random(300) < 0.3) * means * random.lognormal(-0.045, 0.3, 300), 0.3 * means
    counts = random.poisson(means)
    return (x, counts, means) if kind == "counts" else (x, 100 - counts, 100 - means)


@pytest.mark.parametrize("kind", ["counts", "prices", "marks", "claims"])
def test_clean_skewed_targets_have_next_to_no_suspects(kind):
    assert sum(checked(*skewed(kind, seed)[:2]).wrong for seed in range(5)) < 0.005 * 5 * 300


def test_slips_of_the_decimal_point_are_found_and_corrected_beside_other_outputs():
    x, prices, means = skewed("prices", 0)
    slips = np.flatnonzero((x[:, 0] > 0.5) & (x[:, 0] < 1))[:4]
    prices[slips] *= [10, 100, 0.1, 0.01]
    check = checked(x, np.c_[x[:, 1], prices, np.ones(300)])
    assert set(check.ranking[:4]) == set(slips) and check.wrong in (4, 5)
    np.testing.assert_allclose(check.expected[slips, 1], means[slips], rtol=0.3)


@pytest.mark.parametrize("wrong", [0, 4, 40])
def test_gross_errors_about_a_curve_are_counted(wrong):
    random = np.random.default_rng(0)
    x = random.uniform(-3, 3, (400, 1))
    y = np.sin(3 * x[:, 0]) + 0.05 * random.normal(size=400) + (np.arange(400) < wrong)
    check = checked(2 * x, y, np.cos)  # which, like a trained network's features, can follow the curve
    assert set(check.ranking[: check.wrong]) == set(range(wrong)) == set(np.flatnonzero(check.suspicion > 3.5))


@pytest.mark.parametrize("seed", range(3))
def test_no_scale_suits_a_target_of_two_values_better_than_its_own(seed):
    random = np.random.default_rng(seed)
    y = 5.0 * (random.random((150, 1)) < 0.3)
    features = np.c_[y / 5 + 0.1 * random.normal(size=(150, 1)), np.ones(150)]
    assert _likeliest(features, y)[1].power == 1  # any other leaves two values as they are, but for their unit


@pytest.mark.parametrize("y", [[7.0], [1, 2], [0] * 30])
def test_too_few_or_equal_targets_are_not_suspected(y):
    check = checked(np.linspace(-1, 1, len(y))[:, None], np.array(y))
    assert check.wrong == 0 and np.isfinite(check.expected).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_value_is_judged_by_the_spread_that_is_usual_for_its_row(seed):
    random = np.random.default_rng(seed)
    is_rough = np.arange(600) >= 450
    x = np.c_[random.normal(size=(600, 2)), is_rough]
    y = x[:, 0] + random.normal(size=600) * np.where(is_rough, 1.5, 0.15)
    assert checked(x, y).wrong <= 8
    y[:3] += 2  # far off for a smooth row, and ordinary for a rough one
    y[-1] += 20
    assert set(checked(x, y).ranking[:4]) == {0, 1, 2, 599}
