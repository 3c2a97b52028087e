"""The other methods of the table in methods.py, on a user's model. They see its last layer, as on the paper's agent."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from mrin.attribution.library.checkpoints import read_checkpoints
from mrin.attribution.library.data import Batch, Data
from mrin.attribution.library.fitting import MEMBERS
from mrin.attribution.library.influence import Answers, Influence
from mrin.attribution.library.losses import TrainingLoss
from mrin.attribution.library.workspace import Workspace
from mrin.attribution.method import LastLayer, Method, Queries, Subject
from mrin.attribution.methods import METHODS
from mrin.attribution.trees import leaves
from mrin.errors import InputError


def other_methods() -> list[str]:
    """Their names. The paper's method is not among them, because its votes come from `mrin.track`."""
    return [name for name, each in METHODS.items() if not each.library_places and each.module != METHODS["mrin"].module]


class OtherMethods:
    """Each is fitted when it is first asked."""

    def __init__(self, influence: Influence, data: Data) -> None:
        self._influence, self._network, self._data = influence, influence.network, data
        self._fitted: dict[str, Method] = {}

    def answer(self, name: str, queries: Data, outputs: Any) -> Answers:
        if name not in self._fitted:
            self._fitted[name] = METHODS[name].fit(self._subject())
        chosen, predictions, directions = self._influence.directions(queries, outputs)
        epochs = [LastLayer(self._last_layer(queries, each)[0], np.ones_like(directions)) for each in self._epochs]
        layers = {"inputs": _flat_inputs(queries).toarray(), "features": epochs[-1].features}
        scores = np.array(self._fitted[name].scores(Queries(layers, directions, epochs)))
        return Answers(chosen.tolist(), predictions.tolist(), scores, [None] * len(scores))

    @cached_property
    def _epochs(self) -> list[dict[int, np.ndarray]]:
        return [*read_checkpoints(self._network.adapter, self._influence.checkpoints, MEMBERS), {}]

    def _subject(self) -> Subject:
        fitted, loss = self._influence.fitted, self._influence.loss
        if fitted.structure.last is None or loss is None:
            raise InputError("this method needs a run of mrin.attribute, for a model that ends in a Dense layer")
        objective = TrainingLoss(loss, self._network.link, fitted.head, fitted.labels, fitted.weights, fitted.logits)
        found = (self._last_layer(self._data, each) for each in self._epochs)
        epochs = [LastLayer(features, -objective(logits)[1]) for features, logits in found]
        inputs, targets = partial(_flat_inputs, self._data), partial(sparse.csr_array, fitted.targets)
        return Subject(Path(), inputs, targets, epochs[-1].features.copy, epochs)

    def _last_layer(self, data: Data, changed: dict[int, np.ndarray]) -> list[np.ndarray]:
        """The last layer's inputs, and the logits."""
        network, weights = self._network, self._network.adapter.tensors(changed)
        widths = [network.adapter.dense[network.structure.last or 0].inputs, network.structure.outputs]
        size = network.batch_size(next(data.batches(1)).x, gradients=False)
        return Workspace().compute_rows(
            "Predicting", data, size, widths, lambda batch: network.last_layer(weights, batch.x)
        )


def _flat_inputs(data: Data) -> sparse.csr_array:
    """(examples, numbers)."""

    def flat(batch: Batch) -> sparse.csr_array:
        return sparse.csr_array(np.hstack([each.reshape(len(each), -1) for each in leaves(batch.x)]), dtype=np.float32)

    try:
        rows, blocks = zip(*((batch.rows, flat(batch)) for batch in data.batches(256)), strict=True)
        return sparse.vstack(blocks, "csr")[np.argsort(np.concatenate(rows))]
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError("this method needs numeric inputs that all have the same shape") from None
