"""What a loss is found to be by asking it, whatever it is called."""

import numpy as np
import pytest
from keras import losses, ops
from keras.layers import Dense

import mrin
from mrin.attribution import backends
from mrin.attribution.adapters.keras_adapter import KerasLoss
from mrin.attribution.library.losses import VectorLoss
from mrin.errors import InputError
from tests.attribution.library.models import X, Y, assert_close, compiled, two_layers

HOT, SEVERAL, SOFT = np.eye(3)[Y], np.c_[Y > 0, Y < 2, Y == 1] * 1.0, np.c_[(1 + Y) / 4]
SIGNS = np.c_[np.where(Y == 1, 1, -1)]
LOGITS = {"from_logits": True}


@pytest.mark.parametrize(
    ("loss", "link", "units", "y", "kind", "numbers"),
    [
        (losses.SparseCategoricalCrossentropy(**LOGITS), "linear", 3, HOT, "softmax", True),
        (losses.CategoricalCrossentropy(**LOGITS, label_smoothing=0.1), "linear", 3, Y, "softmax", False),
        (losses.CategoricalCrossentropy(), "sigmoid", 3, HOT, "softmax", False),
        (losses.CategoricalGeneralizedCrossEntropy(), "softmax", 3, Y, "softmax", True),
        (losses.CategoricalFocalCrossentropy(), "softmax", 3, HOT, "softmax", False),
        (losses.CategoricalHinge(), "linear", 3, HOT, "softmax", False),
        (losses.KLDivergence(), "softmax", 3, Y, "softmax", False),
        (losses.BinaryCrossentropy(**LOGITS, label_smoothing=0.1), "linear", 3, HOT, "sigmoid", False),
        (losses.BinaryCrossentropy(**LOGITS), "linear", 1, SOFT, "sigmoid", False),
        (losses.BinaryCrossentropy(), "sigmoid", 1, SOFT, "sigmoid", False),
        (losses.BinaryFocalCrossentropy(), "sigmoid", 3, SEVERAL, "sigmoid", False),
        (losses.Hinge(), "own", 1, SIGNS, "sigmoid", False),
        (losses.SquaredHinge(), "linear", 3, SEVERAL, "sigmoid", False),
        (losses.MeanSquaredError(), "sigmoid", 1, SOFT, "linear", False),
        (losses.MeanAbsoluteError(), "linear", 3, HOT, "linear", False),
        (losses.CosineSimilarity(), "linear", 3, X[:, :3], "linear", False),
        (losses.Poisson(), "own", 1, np.c_[Y > 0], "linear", False),
    ],
    ids=lambda each: type(each).__name__ if isinstance(each, losses.Loss) else "",
)
def test_a_loss_is_known_without_its_name(loss, link, units, y, kind, numbers):
    asked = VectorLoss(backends, KerasLoss([lambda *given: loss(*given)], [None]), units, y)
    head = asked.head(link, y)
    assert (head.kind, head.signed, asked.read(head, y)[1][0].size < units) == (kind, y is SIGNS, numbers)


def test_a_misleading_name_changes_nothing():
    def sparse_categorical_binary_hinge(labels, outputs):
        return ops.mean(ops.square(labels - outputs), axis=-1)

    model = compiled(Dense(3), loss="mse")
    named, plain = (mrin.attribute(model, X, HOT, loss=each) for each in (sparse_categorical_binary_hinge, None))
    assert_close(named.scores(X), plain.scores(X), 1e-3)


def test_generalised_cross_entropy_with_a_small_exponent_is_cross_entropy():
    general = two_layers(loss=losses.CategoricalGeneralizedCrossEntropy(q=0.01))
    assert_close(*(mrin.attribute(each, X, Y, copies=1).scores(X) for each in (general, two_layers())), 0.05)


def test_class_weights_go_by_the_labels_as_they_are_given_as_in_fit():
    model, y = compiled(Dense(1), loss="squared_hinge"), SIGNS[:, 0]
    by_class = mrin.attribute(model, X, y, class_weight={-1: 3, 1: 2})
    assert_close(by_class.scores(X), mrin.attribute(model, X, y, sample_weight=np.where(y < 0, 3, 2)).scores(X))


def test_the_label_minus_one_is_refused_where_the_loss_has_no_use_for_it():
    with pytest.raises(InputError, match="not between 0 and 1"):
        mrin.attribute(compiled(Dense(1), loss=losses.BinaryCrossentropy(**LOGITS)), X, SIGNS)
