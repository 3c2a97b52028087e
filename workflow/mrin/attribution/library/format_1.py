"""Files that mrin 0.1 wrote. They hold each example's target and its input to the last layer, so that is the one
layer that influence can go through."""

from dataclasses import replace

import h5py
import keras
import numpy as np

from mrin.attribution.adapters.adapter import Adapter
from mrin.attribution.adapters.keras_adapter import KerasLoss
from mrin.attribution.library.data import Data
from mrin.attribution.library.fitting import FitSettings, fit_predictions
from mrin.attribution.library.influence import Influence
from mrin.attribution.library.inputs import Form
from mrin.attribution.library.losses import VectorLoss
from mrin.attribution.library.model_structure import examine, try_out
from mrin.attribution.library.network import Network
from mrin.attribution.library.passes import predict
from mrin.errors import InputError

_LOSSES = {"softmax": "CategoricalCrossentropy", "sigmoid": "BinaryCrossentropy", "linear": "MeanSquaredError"}


def influence_of_last_layer(group: h5py.Group, adapter: Adapter, damping: float | None) -> Influence:
    kind, last, given = group.attrs["head"], list(adapter.dense.values())[-1], adapter.model.inputs[0]
    made_up = np.random.default_rng(0).random((2, *(size or 64 for size in given.shape[1:])), np.float32)
    form = Form.of(adapter, made_up)
    batch = form.convert(made_up, np.arange(2))
    network = Network(adapter, examine(adapter, batch, try_out(adapter, batch), last.layer, probabilities=False))
    if not network.structure.chain:
        raise InputError("the last Dense layer is not a plain one; explain the model with mrin.attribute")
    inputs, top = group["features"][:, : last.inputs], network.top
    data = Data(top.adapter, inputs, group["targets"][:])
    loss = keras.losses.get(_LOSSES[kind])
    if kind != "linear" and network.structure.link == "linear":
        loss = type(loss)(from_logits=True)
    loss = VectorLoss(adapter.backend, KerasLoss([loss], [None]), last.units, data.labels())
    fitted = fit_predictions(network, data, predict(top, data, on_top=True), loss, FitSettings(damping=damping))
    return Influence(network, replace(fitted, form=form))
