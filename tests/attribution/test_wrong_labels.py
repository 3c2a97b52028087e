"""Planted label errors of each kind are counted, traced to their classes and ranked first."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from sklearn.metrics import roc_auc_score

import mrin
from mrin.attribution import label_noise
from mrin.attribution.label_noise import Candidates
from mrin.attribution.wrong_labels import LabelCheck, Views


def clusters(count, shares, seed, apart=1.2):
    random = np.random.default_rng(seed)
    right = random.choice(len(shares), count, p=shares)
    return apart * random.normal(size=(len(shares), 16))[right] + random.normal(size=(count, 16)), right, random


def pairs(found):
    return {(true, label): count for true, label, count in found.confusions.itertuples(index=False)}


def assert_found(found, wrong):
    assert found.estimate == pytest.approx(wrong.sum(), rel=1 / 3)
    assert roc_auc_score(wrong, found.to_frame().sort_values("row")["score"]) > 0.97


@pytest.mark.parametrize("seed", range(2))
def test_classes_that_one_source_swaps(seed):
    x, right, random = clusters(600, [1 / 6] * 6, seed)
    y = np.where((random.random(600) < 0.25) & (right < 4), right ^ 1, right)
    found = mrin.from_features(x, y).mislabelled()
    assert_found(found, y != right)
    assert set(list(pairs(found))[:4]) == {(0, 1), (1, 0), (2, 3), (3, 2)}
    assert pairs(found)[2, 3] == pytest.approx(((right == 2) & (y == 3)).sum(), abs=4)


@pytest.mark.parametrize("seed", range(2))
def test_members_of_a_rare_class_with_the_common_label(seed):
    x, right, random = clusters(800, [0.9, 0.1], seed)
    y = right * (random.random(800) > 0.3)
    found = mrin.from_features(x, y).mislabelled()
    assert_found(found, y != right)
    assert next(iter(pairs(found))) == (1, 0) and pairs(found).get((0, 1), 0) <= 2


@pytest.mark.parametrize("jitter", [0, 0.05])
def test_repeated_rows_do_not_vouch_for_each_other(jitter):
    x, right, random = clusters(300, [1 / 3] * 3, 0)
    y = (right + (np.arange(300) < 15)) % 3
    rows = np.r_[np.arange(300), np.repeat(np.arange(60), 7)]
    x = x[rows] + jitter * random.normal(size=(len(rows), 16))
    assert_found(mrin.from_features(x, y[rows]).mislabelled(), rows < 15)


def test_repeats_in_a_table_of_few_distinct_rows_are_separate_observations():
    random = np.random.default_rng(0)
    x = random.integers(2, size=(1500, 6))
    right = x[:, :4].sum(axis=1) % 2  # only a row's own repeats can tell
    y = right ^ (random.random(1500) < 0.1)
    assert_found(mrin.from_features(x, y).mislabelled(), y != right)


@pytest.mark.parametrize("apart", [0, 0.2, 0.5, 1.2])
def test_classes_that_merely_overlap_have_next_to_no_errors(apart):
    estimates = [
        mrin.from_features(*clusters(500, [0.5, 0.3, 0.2], seed, apart)[:2]).mislabelled().estimate for seed in range(3)
    ]
    assert sum(estimates) < 0.02 * 1500


@pytest.mark.parametrize("share", [0, 0.05, 0.3])
def test_wrong_labels_are_counted_although_classes_overlap_and_the_features_remember_them(share):
    random = np.random.default_rng(0)
    right, flipped = random.choice(5, 2000, p=[0.4, 0.3, 0.2, 0.06, 0.04]), np.arange(2000) < share * 2000
    targets = np.eye(5)[(right + flipped * random.integers(1, 5, 2000)) % 5]
    blind = (3 * np.eye(5)[right] + random.normal(size=(2000, 5))) / 4
    check = LabelCheck.fit(Views([blind + targets / 3], [blind]), targets, np.ones(2000, bool), "softmax")
    assert check.wrong == pytest.approx(flipped.sum(), rel=0.2, abs=10)
    assert not share or roc_auc_score(flipped, check.suspicion) > 0.97


def test_each_of_several_labels_is_checked():
    random = np.random.default_rng(0)
    features = np.sign(random.normal(size=(400, 3))) / 2
    targets = 1.0 * (features > 0)
    targets[:20, 1] = 1 - targets[:20, 1]
    check = LabelCheck.fit(
        Views([features + 0.05 * random.normal(size=(400, 3))]), targets, np.ones(400, bool), "sigmoid"
    )
    assert (check.wrong, set(check.ranking[:20])) == (20, set(range(20)))
    assert (check.expected.round() == (features > 0)).all()


def test_the_likelihoods_gradient_is_right_with_more_classes_than_candidates():
    random = np.random.default_rng(0)
    candidates = Candidates.of(random.normal(size=(200, 20)), labels := random.integers(20, size=200))
    assert (candidates.classes[:, 0] == labels).all() and candidates.classes.shape == (200, 17)
    model = label_noise._Model(candidates, 20, np.array([1, 2, 45, 399 - 1]), 0.3)
    point = np.r_[0.5, 0.2, 0.1 * random.normal(size=20), random.random(4)]
    measured = optimize.approx_fprime(point, lambda at: model.cost(at)[0])
    np.testing.assert_allclose(model.cost(point)[1], measured, atol=1e-3)


def test_errors_among_hundreds_of_classes():
    x, right, random = clusters(3000, [1 / 200] * 200, 0, apart=2)
    y = (right + (random.random(3000) < 0.1) * random.integers(1, 200, 3000)) % 200
    assert_found(mrin.from_features(x, y, task="classification").mislabelled(), y != right)


def test_a_wide_table_with_columns_in_any_units_and_free_text():
    x, right, random = clusters(400, [0.5, 0.5], 0)
    y, table = right ^ (np.arange(400) < 40), pd.DataFrame(x * 10.0 ** random.integers(-3, 6, 16))
    table = table.assign(**{name: random.integers(70, size=400).astype(str) for name in "abcd"})
    assert_found(mrin.from_features(table, y).mislabelled(), y != right)
    reviews = pd.DataFrame({"text": [f"text {row % 399}" for row in range(400)], "stars": 1})
    assert mrin.from_features(reviews[:300], y[:300]).duplicates(reviews[300:])["id"].tolist() == ["0", "399"]


@pytest.mark.parametrize("count", [1, 5, 20])
def test_one_error_among_a_few_new_examples(count):
    x, right, _ = clusters(300 + count, [0.25] * 4, 0)
    y = np.r_[right[300] ^ 1, right[301:]]
    found = mrin.from_features(x[:300], right[:300]).mislabelled(x=x[300:], y=y)
    assert (found.estimate, found[0].row) == (1, 0)
