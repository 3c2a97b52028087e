"""A network's training data, for the label checks and repairs."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from mrin.attribution.adapters.frameworks import adapter_of
from mrin.attribution.library.data import Data
from mrin.attribution.library.influence import Influence
from mrin.attribution.library.labelled_data import HeldOut, LabelledData
from mrin.attribution.library.model_structure import try_out
from mrin.attribution.library.network_views import views_of
from mrin.attribution.library.retraining import ShortRetraining
from mrin.attribution.library.retraining_tasks import VectorTask
from mrin.attribution.library.views import TrainingInputs
from mrin.attribution.surrogate import Damping, Surrogate
from mrin.attribution.wrong_labels import LabelCheck
from mrin.errors import InputError

_VIEWS = 4  # members of the ensemble that the surrogate averages over
_BATCH = 128
_FEW = 0.01  # of the rows; the effect of so few would be lost in the noise of retraining
_LEAST = {"softmax": 0.055, "sigmoid": 0.055, "linear": 0.25}  # times the refits' damping
_SHARE, _SLACK = 0.9, 0.035  # of the network's training error, which the surrogate's is to reach


class NetworkData(LabelledData):
    def __init__(self, influence: Influence, data: Data | None, check_unchanged: Callable[[], None]) -> None:
        fitted = self._fitted = influence.fitted
        self._influence, self._data, self._check_unchanged = influence, data, check_unchanged
        self.head, self.targets, self.weights = fitted.head, fitted.targets, fitted.weights
        self.given = fitted.labels if data is None or data.y is None else data.labels()
        if self.given is fitted.labels and self.given.size == len(self.given):  # it was reopened without them
            self.given = self.given.ravel()
            self.given = self.given if self.head.kind == "linear" or (self.given % 1).any() else self.given.astype(int)
        self.is_exact = bool(fitted.exact)
        self._retraining: ShortRetraining | None = None

    @cached_property
    def check(self) -> LabelCheck:
        if self._fitted.check is not None:
            return self._fitted.check
        self._check_unchanged()
        return LabelCheck.fit(views_of(self._influence, self._data), self.targets, self.weights > 0, self.head.kind)

    @cached_property
    def views(self) -> list[np.ndarray]:
        return [each.features for each in self._fitted.refits[:_VIEWS]] or [self._fitted.exact[0].view()]

    @property
    def damping(self) -> Damping:
        if not self.is_exact:
            return self._matching_damping()
        exact = self._fitted.exact[0]
        damped = np.arange(len(exact.scales)) < len(exact.scales) - self._influence.network.plain[0].use_bias
        return exact.damping * damped / exact.scales**2 / len(exact.scales)

    def surrogate_weights(self) -> np.ndarray:
        return self.weights * self._fitted.firmness / (1 if self.is_exact else self.weights[self.weights > 0].mean())

    def retrained_effect(self, keep: np.ndarray, validation: HeldOut) -> float | None:
        if self._data is None or self.is_exact or 1 - keep.mean() <= _FEW:
            return None
        self._retraining = self._retraining or ShortRetraining(
            VectorTask(self._influence, self.surrogate_weights()), self._data
        )
        return self._retraining.effect(keep, validation.source)

    def held_out(self, x: Any, y: Any, sample_weight: Any) -> HeldOut:
        self._check_unchanged()
        adapter, form = self._influence.network.adapter, self._fitted.form
        return self._joined(list(Data.pieces(adapter, x, y, sample_weight, form)))

    def listed(self, x: Any, y: Any) -> HeldOut:
        self._check_unchanged()
        data = Data(self._influence.network.adapter, x, y, form=self._fitted.form)
        return self._joined([data])._replace(ids=data.ids, inputs=TrainingInputs(data, len(data)))

    def predictions(self, model: Any, validation: HeldOut) -> np.ndarray:
        adapter = adapter_of(model)
        batches = (batch for data in validation.source for batch in data.batches(_BATCH))
        return np.concatenate([try_out(adapter, batch.x).vectors for batch in batches])

    def _matching_damping(self) -> float:
        """The least damping at which the surrogate fits the training labels not much better than the network does.

        A network that has learned its wrong labels by heart has more to gain than one that was stopped before that.
        """
        fitted, weights = self._fitted, self.surrogate_weights()

        def error(outputs: np.ndarray) -> float:
            if self.head.kind == "linear":
                wrong = np.square(outputs - self.targets).sum(axis=1) / (self.targets.var(axis=0).sum() or 1)
            else:
                wrong = self.head.labels(self.head.predictions(outputs)) != self.head.labels(self.targets)
            return float(np.average(wrong.reshape(len(weights), -1).mean(axis=1), weights=weights))

        has_link = self.head.kind == "linear" and fitted.structure.link != "linear"  # then its outputs are not stored
        wanted = 0 if has_link else _SHARE * error(fitted.logits) - _SLACK
        *lower, highest = self._influence.damping * _LEAST[self.head.kind] * 3.0 ** np.arange(6)
        for damping in lower:
            if (
                wanted <= 0
                or error(Surrogate(self.views[:1], self.targets, weights, self.head.kind, damping).fitted()) >= wanted
            ):
                return damping
        return highest

    def _joined(self, pieces: list[Data]) -> HeldOut:
        seen, views, targets, shares = zip(*(self._influence.labelled(each, _VIEWS) for each in pieces), strict=True)
        features, weights = [np.concatenate(each) for each in zip(*views, strict=True)], np.concatenate(shares)
        if self.is_exact:
            features = [self._fitted.exact[0].view(features[0])]
        outputs = np.concatenate([each.outputs if self.head.kind == "linear" else each.logits for each in seen])
        if not weights.any():
            raise InputError("no validation example counts: each is masked, ignored or has the weight 0")
        return HeldOut(features, outputs, np.concatenate(targets), weights, pieces)
