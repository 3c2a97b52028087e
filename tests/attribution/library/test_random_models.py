"""Whatever `fit` accepts is explained correctly or refused by name, over seeded random models, losses and sources.

The reference is Keras's own `compute_loss`. The engine's gradient of each example's loss must predict what a small
step of the weights does to it, and every source must give the scores of plain arrays.
"""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, losses
from msgspec.structs import replace
from scipy import sparse

import mrin
from mrin.attribution.library.losses import TrainingLoss
from mrin.attribution.library.model_structure import try_out
from mrin.attribution.library.network import Network
from mrin.attribution.library.passes import vector_network
from mrin.attribution.library.structured import StructuredInfluence
from mrin.errors import InputError
from tests.attribution.library.models import assert_close

COUNT, LENGTH = 10, 4
# Each: the last layer's units and activation, the loss, and the labels for some classes of three.
TASKS = [
    (3, "softmax", "sparse_categorical_crossentropy", lambda classes: classes),
    (3, None, losses.SparseCategoricalCrossentropy(True, ignore_class=2), lambda classes: classes),
    (3, None, losses.CategoricalCrossentropy(True, label_smoothing=0.1), lambda classes: np.eye(3)[classes]),
    (3, "softmax", losses.CategoricalGeneralizedCrossEntropy(), lambda classes: classes),
    (3, "softmax", "categorical_focal_crossentropy", lambda classes: np.eye(3)[classes]),
    (1, "sigmoid", "binary_crossentropy", lambda classes: 1.0 * (classes[..., None] > 0)),
    (2, None, losses.BinaryCrossentropy(True, reduction="sum"), lambda classes: np.eye(3)[classes][..., :2]),
    (1, None, "squared_hinge", lambda classes: np.where(classes[..., None] > 0, 1.0, -1.0)),
    (2, None, "log_cosh", lambda classes: np.stack([classes / 2, np.cos(classes)], axis=-1)),
    (1, "softplus", "poisson", lambda classes: 1.0 * classes[..., None]),
    (1, "sigmoid", losses.Dice(), lambda classes: 1.0 * (classes[..., None] > 0)),
]
BLOCKS = [
    lambda hidden: layers.Dense(4, "tanh")(hidden),
    lambda hidden: layers.Dense(4, "tanh", lora_rank=2)(hidden),
    lambda hidden: layers.Dense(4, "tanh", trainable=False)(hidden),
    lambda hidden: (shared := layers.Dense(hidden.shape[-1], "tanh"))(shared(hidden)),
    lambda hidden: layers.Add()([hidden, layers.Dense(hidden.shape[-1], "gelu")(hidden)]),
    lambda hidden: layers.LayerNormalization()(hidden),
    lambda hidden: layers.BatchNormalization()(hidden),
    lambda hidden: layers.Dropout(0.3)(hidden),
]


class Rows(keras.utils.PyDataset):
    def __init__(self, *arrays):
        super().__init__()
        self.arrays = arrays

    def __len__(self):
        return -(-COUNT // 3)

    def __getitem__(self, at):
        return tuple(each[3 * at : 3 * at + 3] for each in self.arrays)


def drawn(seed):
    """Every task is drawn both with one vector of outputs and with a sequence of them."""
    random = np.random.default_rng(seed)
    keras.utils.set_random_seed(seed)
    units, activation, loss, labelled = TASKS[seed // 2 % len(TASKS)]
    shape = (COUNT, LENGTH) if seed % 2 else (COUNT,)
    x, y = random.normal(size=(*shape, 5)).astype("f4"), labelled(random.permutation(np.prod(shape)).reshape(shape) % 3)
    x[(random.random(shape) < 0.2)] = 0
    given = keras.Input(x.shape[1:])
    hidden = layers.Masking()(given) if random.random() < 0.5 else given
    for block in random.choice(BLOCKS, 2):
        hidden = block(hidden)
    model = keras.Model(given, layers.Dense(units, activation)(hidden))
    model.compile(keras.optimizers.SGD(0.1), loss, run_eagerly=True)
    weights = random.uniform(0.5, 2, shape[: random.integers(1, 3)]).astype("f4")
    weights = np.broadcast_to(weights.reshape(*weights.shape, *[1] * (len(shape) - weights.ndim)), shape).copy()
    sources = [{"x": Rows(x, y, weights)}, {"x": tf.data.Dataset.from_tensor_slices((x, y, weights)).batch(4)}]
    sources += [{"x": sparse.csr_matrix(x), "y": y, "sample_weight": weights}] if x.ndim == 2 else []
    return model, x, y, weights, sources[random.integers(len(sources))]


def pulls(run, x):
    """The direction in which the engine takes each example's loss to pull its logits, up to one factor for all."""
    network, batch = run._influence.network, next(run._inputs.data.batches(COUNT))
    if isinstance(run._influence, StructuredInfluence):
        return run._influence._likelihoods.training(*network.masked_logits(network.adapter.tensors({}), x), batch)
    loss, fitted = vector_network(network.adapter, batch, try_out(network.adapter, x), None, None)[1], run._fitted
    return [
        -TrainingLoss(loss, network.link, fitted.head, fitted.labels, fitted.weights, fitted.logits)(fitted.logits)[1]
    ]


@pytest.mark.parametrize("seed", range(2 * len(TASKS)))
def test_what_fit_accepts_is_explained_correctly_or_refused_by_name(seed):
    model, x, y, weights, source = drawn(seed)
    if isinstance(model.loss, losses.Dice):
        with pytest.raises(InputError, match="loss dice is not a sum over examples"):
            mrin.attribute(model, x, y, copies=1)
        return
    model.train_on_batch(x, y, weights)
    run = mrin.attribute(model, x, y, sample_weight=weights, copies=1)
    asked = (x, y) if seed % 2 else (x,)
    assert_close(mrin.attribute(model, **source, copies=1).scores(*asked), run.scores(*asked), 0.02)

    network, random = run._influence.network, np.random.default_rng(seed)
    own = network.adapter.weights()
    steps = {place: random.normal(size=own[place].shape).astype("f4") / 300 for place in network.structure.chosen}
    tapped = network.structure.tapped + [place for dense in network.plain for place in dense.places]
    whole = Network(network.adapter, replace(network.structure, plain=[], chain=False, tapped=tapped))
    gradients = whole.gradients(network.adapter.tensors({}), [], x, pulls(run, x)).others
    expected = sum(each @ steps[place].ravel() for each, place in zip(gradients, whole.others, strict=True))
    ends = []
    for way in -1, 1:
        model.set_weights([each + way * steps.get(place, 0) for place, each in enumerate(own)])
        outputs = model(x)
        alone = (weights * (np.arange(COUNT) == row).reshape(-1, *[1] * (weights.ndim - 1)) for row in range(COUNT))
        ends.append([float(model.compute_loss(x, y, outputs, each)) for each in alone])
    falls = np.subtract(*ends)
    assert_close(expected / np.linalg.norm(expected), falls / np.linalg.norm(falls), 0.02)
