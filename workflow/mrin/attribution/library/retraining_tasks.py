"""The data and the loss for a short retraining, for each kind of output."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from mrin.attribution.library.data import Batch, Data
from mrin.attribution.library.influence import Influence
from mrin.attribution.library.losses import example_weights
from mrin.attribution.library.network import Network
from mrin.attribution.library.passes import predict
from mrin.attribution.library.structured import StructuredInfluence
from mrin.attribution.surrogate import Losses, losses
from mrin.errors import InputError


class VectorTask:
    """The log loss, or the squared error."""

    def __init__(self, influence: Influence, weights: np.ndarray) -> None:
        """`weights` are the training examples'."""
        self._body, self._fitted, self._weights = influence.network, influence.fitted, weights
        self.step = 128 if self._fitted.on_top else 64  # a step of Dense layers alone costs little but its overhead
        network = self._body.top if self._fitted.on_top else self._body
        structure = replace(network.structure, plain=[], tapped=[], chain=False)
        if self._fitted.head.kind == "linear" and self._fitted.structure.link != "linear":  # the errors come after that
            network, structure = (
                self._body,
                replace(structure, chosen=self._body.structure.chosen, last=None, link="linear"),
            )
        self.network = Network(network.adapter, structure)

    def batches(self, data: Data, *, training: bool) -> Iterator[Batch]:
        head, on_top = self._fitted.head, self.network.adapter is not self._body.adapter
        seen, targets, weights = predict(self._body, data, on_top=on_top), self._fitted.targets, self._weights
        if not training:
            targets = head.targets(data.labels())
            weights = example_weights(head, targets, data.weights, None) * head.counts(data.labels()) * seen.counts
        data = Data(self.network.adapter, seen.inputs) if on_top else data
        for batch in data.batches(self.network.batch_size(next(data.batches(1)).x, gradients=False)):
            yield batch._replace(y=targets[batch.rows], weights=weights[batch.rows])

    def pulls(self, weights: list[Any], batch: Batch) -> list[np.ndarray]:
        return [(-self._losses(weights, batch).slopes * batch.weights[:, None]).astype(np.float32)]

    def loss(self, weights: list[Any], batch: Batch) -> tuple[float, float]:
        factor = 2 if self._fitted.head.kind == "linear" else 1
        return factor * self._losses(weights, batch).values @ batch.weights.astype(float), batch.weights.sum()

    def _losses(self, weights: list[Any], batch: Batch) -> Losses:
        return losses(self.network.logits(weights, batch.x)[0], batch.y, self._fitted.head.kind)


class StructuredTask:
    """Minus the log-likelihood of all of an example's labels, and the model's own loss for a head of values."""

    step = 32  # an example has many labels

    def __init__(self, influence: StructuredInfluence) -> None:
        self.network, self._passes, self.pulls = influence.network, influence.passes, influence.passes.pulls

    def batches(self, data: Data, *, training: bool) -> Iterable[Batch]:
        data.holds_labels = False
        data.read_through()
        if not training and data.weights is not None and self._values_weight():
            raise InputError("effect does not support sample_weight for a model with a regression head")
        return data.batches(self._passes.batch_size(next(data.batches(1)), gradients=False))

    def loss(self, weights: list[Any], batch: Batch) -> tuple[float, float]:
        adapter, likelihoods, count = self.network.adapter, self._passes.likelihoods, len(batch.rows)
        outputs, masks = self.network.masked_logits(weights, batch.x)
        total = -likelihoods.asked(outputs, masks, batch, None)[0].sum(dtype=float)
        if factor := self._values_weight():  # the other heads, and what is masked, add the same for any weights
            heads = zip(likelihoods.heads, outputs, masks, strict=True)
            given = adapter.backend.to_tensors([head.neutral(own * mask) for head, own, mask in heads])
            found = float(adapter.backend.to_arrays(likelihoods.loss(adapter.label_tensors(batch.labels()), given)))
            total += factor * found * (count if likelihoods.averages else 1)
        return total, count

    def _values_weight(self) -> float:
        return max((head.weight for head in self._passes.likelihoods.heads if head.kind == "values"), default=0)
