"""Wrong tokens and pixels."""

import keras
import numpy as np
import pytest
from keras import layers, losses

import mrin
from mrin.errors import InputError
from tests.attribution.library.models import compiled


def tagger(words, tags):
    keras.utils.set_random_seed(0)
    stack, loss = (
        (layers.Embedding(21, 16, mask_zero=True), layers.Dense(4)),
        losses.SparseCategoricalCrossentropy(True),
    )
    model = compiled(*stack, shape=(10,), loss=loss, optimizer=keras.optimizers.Adam(0.02))
    model.fit(words, tags, batch_size=16, epochs=8, verbose=0)
    return model


@pytest.fixture(scope="module")
def tagged():
    """A word's tag is its remainder by 4, but for 5% of them. The word 0 is padding."""
    random = np.random.default_rng(0)
    words = random.integers(1, 21, (80, 10)) * (np.arange(10) < random.integers(6, 11, (80, 1)))
    wrong = (random.random(words.shape) < 0.05) & (words > 0)
    tags = (words + wrong) % 4
    return mrin.attribute(tagger(words, tags), words, tags, copies=8), words, wrong


def test_wrong_tokens_are_counted_marked_and_corrected(tagged):
    run, words, wrong = tagged
    found = run.mislabelled()
    by_row = sorted(found)
    assert found.estimate == pytest.approx(wrong.sum(), rel=0.2) and f"of {(words > 0).sum()} labels" in found.title
    assert ((np.array([each.parts for each in by_row]) > 0.5) != wrong).sum() <= 3
    assert (np.array([each.suggested for each in by_row]) != np.where(words > 0, words % 4, -1)).sum() <= 3
    assert ((found.confusions["label"] - found.confusions["true"]) % 4 == 1)[:4].all()
    assert 'style="background:#ff8c00' in found[:1]._repr_html_()


def test_other_texts_are_checked_too_and_reviewed(tagged, tmp_path):
    run, words, _ = tagged
    tags = words % 4
    tags[::4, 0] = (tags[::4, 0] + 2) % 4
    assert {each.row for each in run.mislabelled(20, x=words, y=tags)} == set(range(0, 80, 4))
    assert '"changes": [["' in run.review(tmp_path / "review.html").read_text()
    assert run.duplicates(words[:1])["row"].tolist() == [0, 0]


def test_the_effect_of_dropping_texts_is_near_that_of_retraining(tagged):
    run, words, wrong = tagged
    rows = wrong.any(axis=1)
    models = tagger(words[~rows], words[~rows] % 4), run.model
    after, before = (each.evaluate(words, words % 4, batch_size=80, verbose=0) for each in models)  # for each word
    change = (after - before) * (words > 0).sum(axis=1).mean()
    assert 1 / 1.5 < run.effect(rows, words, words % 4) / change < 1.5


def test_no_effect_is_given_where_a_copy_cannot_learn_what_the_model_knows():
    words = np.arange(40).reshape(20, 2)
    model = compiled(layers.Embedding(40, 2), layers.Softmax(), shape=(2,))
    model.set_weights([3 * np.eye(2)[np.arange(40) % 2]])  # as if pretrained: it also knows the other words
    with pytest.raises(InputError, match="did not match it"):
        mrin.attribute(model, words[:10], words[:10] % 2, quick=True).effect([0], words[10:], words[10:] % 2)


def test_a_wrong_patch_of_a_mask_is_found():
    images = np.kron(np.random.default_rng(0).choice([-1, 1], (40, 4, 4)), np.ones((2, 2))).astype("f4")[..., None]
    images += 0.2 * np.random.default_rng(1).normal(size=images.shape).astype("f4")
    masks, wrong = 1.0 * (images > 0), np.zeros((40, 8, 8), bool)
    wrong[:4, 2:6, 2:6] = True
    masks[wrong] = 1 - masks[wrong]
    model = compiled(layers.Conv2D(1, 1, activation="sigmoid"), shape=(8, 8, 1), loss="binary_crossentropy")
    model.set_weights([np.full((1, 1, 1, 1), 4), np.zeros(1)])
    found = mrin.attribute(model, images, masks, copies=2).mislabelled(4)
    assert found.estimate == pytest.approx(64, rel=0.2)
    assert all(((each.parts > 0.5) == wrong[each.row]).all() and each.row < 4 for each in found)


def test_a_plan_corrects_the_tokens_and_takes_decisions(tagged, tmp_path):
    run, words, wrong = tagged
    plan, (first, second, *_) = run.repair(), np.flatnonzero(wrong.any(axis=1))
    assert (plan.y != words % 4).sum() < 0.2 * wrong.sum() and plan.keep.all()
    (path := tmp_path / "d.csv").write_text(f"row,decision\n{first},keep\n{second},drop\n")
    decided = plan.with_decisions(path)
    assert (decided.y[first] == (words + wrong)[first] % 4).all() and np.flatnonzero(~decided.keep).tolist() == [second]
    assert decided.to_frame().iloc[0].tolist() == [second, str(second), "drop", "your decision"] and plan.keep.all()


def test_where_many_words_are_plausible_the_absurd_ones_rank_first_and_are_not_counted():
    random = np.random.default_rng(0)
    words, following = random.integers(40, size=(60, 8)), random.integers(5, size=(60, 8))
    following[:5, 3] = 30 + np.arange(5)
    model = compiled(layers.Embedding(40, 4), layers.Dense(40, "softmax"), shape=(8,))
    model.layers[-1].bias.assign(6.0 * (np.arange(40) < 5))
    found = mrin.attribute(model, words, following, quick=True).mislabelled(5)
    assert {(each.row, each.parts.argmax()) for each in found} == {(row, 3) for row in range(5)}
    assert found.estimate is None and "too many labels are plausible" in found.title
