"""The library's `influence` for a model with one vector of outputs: how far each training example raises one."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mrin.attribution.adapters.adapter import Adapter, Loss
from mrin.attribution.library.checkpoints import read_checkpoints
from mrin.attribution.library.data import Batch, Data
from mrin.attribution.library.fitting import (
    MEMBERS,
    FitSettings,
    Fitted,
    check_resumable,
    fit_predictions,
    with_damping,
)
from mrin.attribution.library.losses import VectorLoss, example_weights
from mrin.attribution.library.members import with_ones
from mrin.attribution.library.model_structure import Trial, agree
from mrin.attribution.library.network import Network
from mrin.attribution.library.passes import Predicted, predict, sketch, vector_network
from mrin.attribution.threads import side_by_side
from mrin.attribution.trees import leaves
from mrin.errors import InputError

_HELD_INPUTS = 4096  # the widest inputs of a chain of Dense layers that are held in memory
_RIVALS = 16  # the most classes that a query's log-odds are taken against
_SLIGHT = 0.05  # a rival with less weight in them is left out

Parts = dict[str, np.ndarray]  # by head: what a training example's score owes to each of its positions


class Answers(NamedTuple):
    """Each field has an entry for each query."""

    outputs: Sequence[int | None]  # the class or unit that is explained
    predictions: Sequence[float | None]
    scores: np.ndarray
    splits: Sequence[Callable[[list[Batch]], dict[int, Parts]] | None]  # from some training examples to their parts


class Influence:
    record, stored = "influence", Fitted  # its name in a file, and what is there

    def __init__(
        self,
        network: Network,
        fitted: Fitted,
        loss: VectorLoss | None = None,
        checkpoints: Any = None,
        settings: FitSettings | None = None,
    ) -> None:
        """A run that was reopened has no `loss` and no `checkpoints`."""
        self.network, self.fitted, self.loss, self.checkpoints = network, fitted, loss, checkpoints
        self.settings = settings or FitSettings()

    @staticmethod
    def takes(batch: Batch, trial: Trial) -> bool:
        return trial.is_vector and all(each.size == len(each) for each in leaves(batch.weights))

    @classmethod
    def fit(
        cls,
        adapter: Adapter,
        data: Data,
        batch: Batch,
        trial: Trial,
        settings: FitSettings,
        *,
        layers: Any = None,
        checkpoints: Any = None,
        loss: Any = None,
        class_weight: Any = None,
    ) -> "Influence":
        """The `trial` is of a `batch` of the data. The last arguments are those of `mrin.attribute`."""
        network, loss = vector_network(adapter, batch, trial, layers, loss)
        earlier = read_checkpoints(adapter, checkpoints, settings.members or MEMBERS)
        check_resumable(settings, network, data, earlier)
        predicted = predict(network, data, settings.workspace, on_top=_top_suffices(network, earlier))
        fitted = fit_predictions(network, data, predicted, loss, settings, earlier=earlier, class_weight=class_weight)
        return cls(network, fitted, loss, checkpoints, settings)

    @classmethod
    def reopen(cls, network: Network, fitted: Fitted, loss: Callable[[], Loss], damping: float | None) -> "Influence":
        return cls(network, fitted if damping is None else with_damping(network, fitted, loss(), damping))

    @property
    def damping(self) -> float:
        return (self.fitted.refits or self.fitted.exact)[0].damping

    def answer(self, queries: Data, outputs: Any) -> Answers:
        predicted, features = self._read(queries)
        head, logits = self.fitted.head, predicted.logits.astype(float)
        chosen, predictions = head.choose(self._predictions(predicted), outputs)
        if self.fitted.refits:  # after a retraining, other classes than now could be the rivals
            refitted = np.mean([own @ each.weights for own, each in zip(features, self.fitted.refits, strict=True)], 0)
            logits = (logits + refitted) / 4
        scores = self._effects(features, head.directions(logits, chosen) * self._slopes(predicted))
        return Answers(chosen.tolist(), predictions.tolist(), scores, [None] * len(scores))

    def directions(self, queries: Data, outputs: Any = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each query's output, by default its highest; its probability or value; and its gradient in the logits."""
        predicted, head = predict(self.network, queries), self.fitted.head
        chosen, predictions = head.choose(self._predictions(predicted), outputs)
        return chosen, predictions, head.directions(predicted.logits.astype(float), chosen) * self._slopes(predicted)

    def harms(self, pieces: Iterable[Data]) -> np.ndarray:
        """How far each training example raises the mean log loss, or squared error, of some labelled examples."""
        head, total = self.fitted.head, 0.0
        sums: Any = 0
        for piece in pieces:
            predicted, features, targets, weights = self.labelled(piece)
            errors = (self._values(predicted) - targets) * self._slopes(predicted) * weights[:, None]
            # Scores are linear in a query's features, so one made-up query for each output stands for them all.
            sums, total = (
                sums + np.array([errors.T.astype(each.dtype) @ each for each in features]),
                total + weights.sum(),
            )
        if not total:
            raise InputError("no validation example counts: each one is masked, is ignored or has the weight 0")
        return self._effects(list(sums), np.eye(head.units)).sum(axis=0) * (2 if head.kind == "linear" else 1) / total

    def labelled(
        self, data: Data, members: int | None = None
    ) -> tuple[Predicted, list[np.ndarray], np.ndarray, np.ndarray]:
        """As `_read`, and then the examples' targets and their weights in a mean."""
        head, (predicted, features) = self.fitted.head, self._read(data, members)
        targets = head.targets(data.labels())
        weights = example_weights(head, targets, data.weights, None) * head.counts(data.labels()) * predicted.counts
        return predicted, features, targets, weights

    def check_inputs(self, data: Data) -> None:
        """Refuse `data` unless it has the training inputs, in their original order."""
        rows = np.linspace(0, len(self.fitted.logits) - 1, 16).astype(int)
        batches = data.examples(rows.tolist(), converted=True)
        logits = np.concatenate([self.network.forward(batch.x).logits for batch in batches])
        if not agree(logits, self.fitted.logits[rows], self.fitted.structure.tolerance):
            raise InputError("x must be the inputs that this run was made from, in the same order")

    def _read(self, queries: Data, members: int | None = None) -> tuple[Predicted, list[np.ndarray]]:
        """The network's predictions for some queries, and their features for each refit or for the first `members`."""
        fitted, body = self.fitted, self.network
        predicted = predict(body, queries, on_top=fitted.on_top)
        if fitted.exact and predicted.inputs is not None:
            return predicted, [with_ones(predicted.inputs, body.plain[0].use_bias).astype(float)]
        if fitted.on_top:
            body, queries = body.top, Data(body.top.adapter, predicted.inputs)
        return predicted, sketch(body, queries, fitted.ensemble[:members])

    def _predictions(self, predicted: Predicted) -> np.ndarray:
        """The model's own predictions, even if it ends in sigmoids that its loss treats as a softmax."""
        mismatched = (self.fitted.head.kind, self.fitted.structure.link) == ("softmax", "sigmoid")
        return predicted.outputs if mismatched else self._values(predicted)

    def _values(self, predicted: Predicted) -> np.ndarray:
        """The outputs as the loss interprets them."""
        head = self.fitted.head
        return predicted.outputs if head.kind == "linear" else head.predictions(predicted.logits.astype(float))

    def _slopes(self, predicted: Predicted) -> np.ndarray | float:
        """The derivative of a regression's last activation, or 1 if it has none."""
        if self.fitted.head.kind != "linear" or self.fitted.structure.link == "linear":
            return 1.0
        step = np.float32(0.01) * np.maximum(1, np.abs(predicted.logits))
        backend = self.network.backend
        above, below = backend.to_arrays(
            [self.network.link(backend.to_tensors(predicted.logits + each)) for each in (step, -step)]
        )
        return (above - below) / (2 * step)

    def _effects(self, features: list[np.ndarray], directions: np.ndarray) -> np.ndarray:
        if self.fitted.exact:
            return self.fitted.exact[0].scores(features[0], directions)
        sizes = np.abs(directions)
        least = np.maximum(np.sort(sizes, axis=1)[:, -_RIVALS:].min(axis=1), _SLIGHT * sizes.max(axis=1))
        directions = np.where(sizes >= least[:, None], directions, 0) * self.fitted.gain / len(features)
        effects = side_by_side(lambda refit, own: refit.scores(own, directions), self.fitted.refits, features)
        return sum(effects, np.zeros(1, np.float32))


def _top_suffices(network: Network, earlier: Sequence[dict[int, np.ndarray]]) -> bool:
    """Whether only a chain of Dense layers was trained, so that the frozen layers below it need to run just once."""
    return (
        network.structure.chain
        and (network.plain[0].inputs <= _HELD_INPUTS or len(network.plain) == 1)
        and all(set(each) <= set(network.structure.chosen) for each in earlier)
    )
