"""The training loss and the log-likelihood of a model whose outputs are sequences, images or several heads.

Both enter attribution only by their gradients at the outputs. Everything about the labels is read from the loss's
gradient: which axis has the classes, which positions count, and which class is right at each. So it does not matter
whether the loss shifts its labels, ignores some, or takes them one-hot.
"""

import zlib
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.special import expit, log_expit, log_softmax, softmax

from mrin.attribution.adapters.adapter import Adapter, Loss, by_head
from mrin.attribution.library.data import Batch
from mrin.attribution.library.model_structure import Trial, agree
from mrin.attribution.trees import count, joined, leaves, shapes, take
from mrin.errors import InputError

_TINY = np.float32(1e-30)
_EDGE = 1e-3  # a chance near 0

Arrays = list[np.ndarray]  # one for each head, in the shape of its outputs


class Output(msgspec.Struct, frozen=True):
    """What one head's outputs mean."""

    name: str
    kind: Literal["softmax", "sigmoid", "values"] = "values"
    probabilities: bool = False  # or else logits
    axis: int = -1  # of a softmax's classes
    weight: float = 1.0  # in the training loss; 0 if it has no part in it

    def neutral(self, outputs: np.ndarray) -> np.ndarray:
        """Outputs at which every label has a gradient."""
        if self.kind == "values":
            return outputs
        return np.full_like(outputs, self.probabilities / self._classes(outputs))

    def read(self, slopes: np.ndarray) -> tuple[np.ndarray, float]:
        """From minus the loss's gradient at `neutral` outputs: the targets, and the loss's weight on a position.

        A position that does not count has the targets NaN.
        """
        classes = self._classes(slopes)
        if self.kind == "softmax":
            slopes = (slopes - slopes.mean(self.axis, keepdims=True)) / (classes if self.probabilities else 1)
            sizes = np.abs(slopes).sum(self.axis, keepdims=True) / (2 - 2 / classes)
            targets = slopes == slopes.max(self.axis, keepdims=True)
        else:
            sizes, targets = np.abs(slopes) * (0.5 if self.probabilities else 2), slopes > 0
        weight = float(sizes.sum() / max(1, np.count_nonzero(sizes)))
        return np.where(sizes > 0, targets, np.float32(np.nan)), weight

    def likelihood(self, outputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The terms of the log-likelihood of some `targets`, and its gradient."""
        if self.probabilities:
            right = outputs if self.kind == "softmax" else np.where(targets > 0, outputs, 1 - outputs)
            right, ways = np.maximum(right, _TINY), targets if self.kind == "softmax" else 2 * targets - 1
            found = np.abs(ways) * np.log(right), ways / right
        elif self.kind == "softmax":
            found = targets * log_softmax(outputs, self.axis), targets - softmax(outputs, self.axis)
        else:
            found = log_expit((2 * targets - 1) * outputs), targets - expit(outputs)
        return np.nan_to_num(found[0]), np.nan_to_num(found[1])

    def sampled(self, outputs: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """From standard normal `noise`: gradients that vary as those of labels drawn from the `outputs` would."""
        chances = self.chances(outputs)
        roots = np.sqrt(chances if self.kind == "softmax" else chances * (1 - chances))
        if self.probabilities:
            return np.divide(noise, roots, out=np.zeros_like(noise), where=roots > 0)
        noise = noise * roots
        return noise - chances * noise.sum(self.axis, keepdims=True) if self.kind == "softmax" else noise

    def chances(self, outputs: np.ndarray) -> np.ndarray:
        return (
            outputs if self.probabilities else softmax(outputs, self.axis) if self.kind == "softmax" else expit(outputs)
        )

    def by_class(self, chances: np.ndarray) -> np.ndarray:
        """The positions as in `by_position`, and then an axis of classes. Yes or no are two."""
        own = np.moveaxis(chances, self.axis, -1) if self.kind == "softmax" else np.stack([1 - chances, chances], -1)
        return own.reshape(*self.by_position(chances).shape, -1)

    def by_position(self, values: np.ndarray) -> np.ndarray:
        """Values in the shape of the outputs, summed over the classes, and without axes of length 1."""
        values = values.sum(self.axis) if self.kind == "softmax" else values
        return values.reshape(len(values), *(size for size in values.shape[1:] if size != 1))

    def logits(self, outputs: np.ndarray) -> np.ndarray:
        """The same for a model that ends in its softmax or sigmoid as for one that does not."""
        if self.probabilities:
            rest = np.log(np.maximum(1 - outputs, _TINY)) if self.kind == "sigmoid" else 0
            outputs = np.log(np.maximum(outputs, _TINY)) - rest
        return outputs - outputs.mean(self.axis, keepdims=True) if self.kind == "softmax" else outputs

    def as_rows(self, values: np.ndarray) -> np.ndarray:
        """Values in the shape of the outputs, as (positions, units). An image's or a sequence's values are one unit."""
        is_vector = self.kind == "softmax" or values.ndim == 2
        return np.moveaxis(values, self.axis, -1).reshape(-1, values.shape[self.axis] if is_vector else 1)

    def spread(self, values: np.ndarray, outputs: np.ndarray, name: str) -> np.ndarray:
        """One value for each example or for each position, in a shape that multiplies the `outputs`."""
        places = list(outputs.shape)
        places[self.axis] = 1 if self.kind == "softmax" else places[self.axis]
        for shape in places, [*places[:-1], 1], [len(outputs), *[1] * (outputs.ndim - 1)]:
            if [size for size in shape[1:] if size != 1] == [size for size in values.shape[1:] if size != 1]:
                return values.reshape(shape).astype(np.float32)
        wanted = self.by_position(outputs[:1]).shape[1:]
        raise InputError(f"{name} has the shape {values.shape[1:]} per example, but the positions have {wanted}")

    def _classes(self, outputs: np.ndarray) -> int:
        return outputs.shape[self.axis] if self.kind == "softmax" else 2


class Likelihoods:
    """Given a batch's outputs, the directions in which training and a question pull them.

    `averages` says that the loss is a mean over a batch, rather than a sum.
    """

    def __init__(self, adapter: Adapter, loss: Loss, heads: list[Output], averages: bool) -> None:
        self.adapter, self.loss, self.heads, self.averages = adapter, loss, heads, averages
        self._anchors: dict[Any, tuple[Any, Arrays]] = {}  # by the shapes of the outputs and labels
        self._gradients = adapter.backend.compiled(
            lambda labels, outputs: adapter.backend.gradients(lambda at: (loss(labels, at), ()), outputs)[0]
        )

    @classmethod
    def find(cls, adapter: Adapter, loss: Loss, trial: Trial, labels: Any) -> "Likelihoods":
        """Identify the heads by calling the `loss` on the outputs of a `trial` batch and its `labels`."""
        outputs = [each.astype(np.float32) for each in trial.outputs]
        asker = cls(adapter, loss, [], False)
        slopes = asker._slopes(outputs, labels)
        twice = asker._slopes(*joined([(outputs, labels)] * 2))
        # What the second half's outputs are must not matter to the first half's gradients.
        halved = asker._slopes(*joined([(outputs, labels), ([each / 2 for each in outputs], labels)]))
        if not all(map(partial(agree, tolerance=1e-3), *take((halved, twice), slice(count(outputs))))):
            raise loss.not_separable()
        averages = sum(np.abs(each).sum() for each in twice) < 1.5 * sum(np.abs(each).sum() for each in slopes)
        heads = [asker._identify(at, outputs, labels, slopes[at]) for at in range(len(outputs))]
        asker.heads = heads
        slopes = asker._slopes(asker._neutral(outputs), labels)
        weights = np.ones(len(heads))
        for at, (head, own, mask) in enumerate(zip(heads, slopes, trial.masks, strict=True)):
            weights[at] = own.any() if head.kind == "values" else head.read(own)[1] * (len(own) if averages else 1)
            weights[at] /= (mask.mean() or 1) if averages else 1  # Keras's mean is over what is not masked
        if not weights.any():
            raise InputError(f"the loss {loss.name} gives the first examples no gradient to learn from")
        unit = max((each for each, head in zip(weights, heads, strict=True) if head.kind != "values"), default=0) or 1
        asker.heads = [replace(head, weight=float(each / unit)) for head, each in zip(heads, weights, strict=True)]
        asker.averages = bool(averages)
        return asker

    def training(self, outputs: Arrays, masks: Arrays, batch: Batch) -> Arrays:
        """Minus the gradient of each example's share of the loss, in units that are the same for every batch."""
        return self._weighted(self._in_common_units(outputs, batch.labels()), masks, batch)

    def sampled(self, outputs: Arrays, masks: Arrays, batch: Batch) -> Arrays:
        """Gradients for labels that are drawn from the model, for the Fisher matrix.

        All values of a head get the example's typical error. An example's draws depend on its inputs alone, and not on
        its place in the data or on zeros that pad it.
        """
        found, all_targets = [], self.targets(outputs, masks, batch)
        seeds = [_seed(take(batch.x, row)) for row in range(len(batch.rows))]
        trained = self.training(outputs, masks, batch) if any(each.kind == "values" for each in self.heads) else []
        for at, (head, own, targets) in enumerate(zip(self.heads, outputs, all_targets, strict=True)):
            shape = np.moveaxis(own, head.axis, -1).shape[1:]
            draws = [np.random.default_rng([at, seed]).standard_normal(shape, np.float32) for seed in seeds]
            noise = np.moveaxis(np.array(draws), -1, head.axis)
            if head.kind == "values":
                counted = (trained[at] != 0).reshape(len(own), -1)
                sizes = np.linalg.norm(trained[at].reshape(counted.shape), axis=1) / counted.sum(axis=1).clip(1) ** 0.5
                found.append(noise * (counted * sizes[:, None].astype(np.float32)).reshape(own.shape))
            else:
                found.append(head.sampled(own, noise) * ~np.isnan(targets) * np.float32(head.weight**0.5))
        return found

    def asked(self, outputs: Arrays, masks: Arrays, batch: Batch, positions: Any) -> tuple[np.ndarray, Arrays]:
        """Each example's log-likelihood at some `positions`, and its gradient.

        A head of values adds minus its loss to the gradient, and nothing to the number.
        """
        labels = batch.labels()
        trained = self._in_common_units(outputs, labels) if any(each.kind == "values" for each in self.heads) else []
        terms, slopes = [], []
        for at, (head, own) in enumerate(zip(self.heads, self._slopes(self._neutral(outputs), labels), strict=True)):
            is_values = head.kind == "values"
            found = (0 * own, trained[at]) if is_values else head.likelihood(outputs[at], head.read(own)[0])
            chosen = self._chosen(at, outputs[at], positions, batch.rows)
            terms.append(found[0] * chosen)
            slopes.append(found[1] * chosen)
        sums = [each.reshape(len(each), -1).sum(axis=1) for each in self._weighted(terms, masks, batch)]
        return np.sum(sums, axis=0), self._weighted(slopes, masks, batch)

    def targets(self, outputs: Arrays, masks: Arrays, batch: Batch) -> Arrays:
        """For each head of classes, 1 at the labels and 0 elsewhere. A position that does not count has NaN."""
        slopes = self._weighted(self._slopes(self._neutral(outputs), batch.labels()), masks, batch)
        return [
            own if head.kind == "values" else head.read(own)[0] for head, own in zip(self.heads, slopes, strict=True)
        ]

    def _chosen(self, at: int, outputs: np.ndarray, positions: Any, rows: np.ndarray) -> np.ndarray:
        head = self.heads[at]
        if isinstance(positions, Mapping):
            positions = by_head(positions, [each.name for each in self.heads], "positions")[at]
            positions = False if positions is None else positions
        if positions is None or isinstance(positions, bool):
            return np.array(positions is not False)
        shape = head.by_position(outputs[:1]).shape[1:]
        if isinstance(positions, slice) or np.asarray(positions).dtype != bool:
            mask = np.zeros(shape, bool)
            try:
                mask[positions if isinstance(positions, slice) else np.asarray(positions)] = True
            except IndexError:
                raise InputError(f"positions must be a mask or valid indices for the shape {shape}") from None
        else:
            mask = np.asarray(positions)
        if mask.size == np.prod(shape) or mask.ndim < len(shape):
            return head.spread(np.broadcast_to(mask, (len(rows), *mask.shape)), outputs, "positions")
        if rows.max() >= len(mask):
            raise InputError(f"positions must be one mask of the shape {shape}, or one for each query")
        return head.spread(mask[rows], outputs, "positions")

    def _weighted(self, arrays: Arrays, masks: Arrays, batch: Batch) -> Arrays:
        weighted = [each * mask for each, mask in zip(arrays, masks, strict=True)]
        given = by_head(batch.weights, [each.name for each in self.heads], "sample_weight")
        for head, own, weights in zip(self.heads, weighted, given, strict=True):
            if weights is not None:
                if weights.min() < 0:
                    raise InputError("the examples' weights must be 0 or more")
                own *= head.spread(weights, own, "sample_weight")
        return weighted

    def _in_common_units(self, outputs: Arrays, labels: Any) -> Arrays:
        """A loss divides by something that varies with the batch, such as its count of tokens that are not padding.

        So the batch is joined to a fixed example, the anchor, whose gradient shows what the divisor is.
        """
        anchor, references = self._anchors.get(shapes((outputs, labels))) or self._anchor(outputs, labels)
        found, size = [], count(anchor)
        for slopes, reference in zip(self._slopes(*joined([anchor, (outputs, labels)])), references, strict=True):
            factor = np.vdot(reference, reference) / (np.vdot(slopes[:size], reference) or np.inf)
            if reference.any() and not agree(slopes[:size] * factor, reference, 0.01):
                raise self.loss.not_separable()
            found.append(slopes[size:] * np.float32(factor))
        return found

    def _anchor(self, outputs: Arrays, labels: Any) -> tuple[Any, Arrays]:
        """Examples of a batch in which its heads count, and their gradients in common units."""
        neutral, size = self._neutral(outputs), len(outputs[0])
        slopes = self._slopes(neutral, labels)
        rows = np.unique([np.count_nonzero(each.reshape(size, -1), axis=1).argmax() for each in slopes])
        references = []
        for head, own in zip(self.heads, slopes, strict=True):
            factor = (size if self.averages else 1) if head.kind == "values" else 1 / (head.read(own)[1] or np.inf)
            if own.any() and not head.weight:
                raise InputError(f"the first examples have no label for the head {head.name!r}; shuffle the data once")
            references.append(own[rows] * np.float32(factor * head.weight))
        anchor = take((neutral, labels), rows), references
        if all(each.any() or not head.weight for head, each in zip(self.heads, references, strict=True)):
            self._anchors[shapes((outputs, labels))] = anchor
        return anchor

    def _neutral(self, outputs: Arrays) -> Arrays:
        return [head.neutral(each) for head, each in zip(self.heads, outputs, strict=True)]

    def _slopes(self, outputs: Arrays, labels: Any) -> Arrays:
        """Minus the loss's gradient. That of a batch in which nothing counts is 0, though its mean may be NaN."""
        backend, labels = self.adapter.backend, self.adapter.label_tensors(labels)
        try:
            found = self._gradients(labels, backend.to_tensors(outputs))
        except Exception as error:  # each framework has its own errors, and so may a user's loss
            raise InputError(f"the loss {self.loss.name} does not take these labels and outputs: {error}") from error
        return [np.zeros_like(each) if np.isnan(each).all() else -each for each in backend.to_arrays(found)]

    def _identify(self, at: int, outputs: Arrays, labels: Any, slopes: np.ndarray) -> Output:
        """One head's kind, from its outputs and from the loss's gradient there and far from there."""

        def slopes_at(value: Any) -> np.ndarray:
            try:
                return self._slopes([*outputs[:at], np.zeros_like(own) + value, *outputs[at + 1 :]], labels)[at]
            except InputError:  # outputs that the loss rejects
                return np.full_like(own, np.nan)

        own, name = outputs[at], self.adapter.interface.heads[at]
        bounded, flat = own.min() >= 0 and own.max() <= 1, slopes_at(0)
        for axis in (each for each in (-1, 1) if own.ndim > 1 and own.shape[each] > 1 and slopes.any()):
            if bounded and np.allclose(own.sum(axis), 1, atol=0.01):
                return Output(name, "softmax", True, axis)
            is_logarithm = own.max() <= 0 and np.allclose(np.exp(own).sum(axis), 1, atol=0.01)
            balanced = (np.abs(each.sum(axis)).sum() < 1e-3 * np.abs(each).sum() for each in (flat, slopes))
            if is_logarithm or all(balanced):  # a softmax's loss does not mind a shift of all its logits
                return Output(name, "softmax", False, axis)
        # A yes-or-no label pulls its output one way only. Far out on that side, a logit is not pulled at all.
        far = 1e4 * (1 + np.abs(own).max())
        if flat.any() and not ((below := slopes_at(-far)) * (above := slopes_at(far))).any() and (below - above).any():
            return Output(name, "sigmoid")
        if bounded:
            low, middle, high = map(slopes_at, (_EDGE, 0.5, 1 - _EDGE))
            if (low * high >= 0).all() and np.abs(low + high).sum() > 10 * np.abs(middle).sum():
                return Output(name, "sigmoid", True)
        return Output(name)


def _seed(inputs: Any) -> int:
    values = np.concatenate([np.ravel(each) for each in leaves(inputs)])
    return zlib.crc32(
        str(values.tolist()).encode() if values.dtype.kind in "OSU" else values[values != 0].astype("<f4")
    )
