"""Which tokens' or pixels' labels are wrong, for outputs that are sequences, images or several heads.

Each position is predicted by the whole ensemble, which remembers little of any single label. From there on it is
checked in the same way as an example's label.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from mrin.attribution.label_noise import SAMPLE, Candidates, LabelNoise, Posterior
from mrin.attribution.library.data import Data
from mrin.attribution.library.structured import StructuredInfluence
from mrin.attribution.library.suspects import Suspects, confusion_table
from mrin.attribution.library.views import TrainingInputs
from mrin.attribution.trees import leaves, take
from mrin.errors import InputError

_MEMBERS = 8
_FEWEST = 128  # examples that the error rates are fitted to
_CLEAR = 0.6  # the share of the positions that are predicted right


class HeadPredictions(NamedTuple):
    """The ensemble's predictions for one head's positions in a batch."""

    candidates: Candidates  # of those that count
    classes: int
    labels: np.ndarray  # (examples, positions...); −1 where a position does not count


class _Noise(NamedTuple):
    """Where the label is usually clear, as for tags and pixels, errors show as a floor under the chances.

    Where many are plausible, as for the next word, only the logarithms tell the unlikely from the absurd. They rank
    the labels, but cannot count the wrong ones, since the model has learned to expect those too.
    """

    rates: LabelNoise
    is_clear: bool

    @classmethod
    def fit(cls, candidates: Candidates, classes: int) -> "_Noise":
        if np.mean(candidates.predictions.argmax(axis=1) == 0) > _CLEAR:
            return cls(LabelNoise.fit(_as_chances(candidates), classes), True)
        return cls(LabelNoise.fit(candidates, classes, sharpness=1), False)

    def posterior(self, candidates: Candidates) -> Posterior:
        return self.rates.posterior(_as_chances(candidates) if self.is_clear else candidates)


def suspect_positions(influence: StructuredInfluence, data: Data) -> Suspects:
    """An example's score is how many of its labels are expected to be wrong. A head of values is not checked."""
    if all(head.kind == "values" for head in influence.fitted.heads):
        raise InputError(
            "mislabelled cannot check a sequence or an image of numbers, only classes; use harmful instead"
        )
    data.holds_labels = False
    data.read_through()
    positions = max(each[0].size for each in leaves(next(data.batches(1)).labels()))
    sampled = np.random.default_rng(0).permutation(len(data)) < max(_FEWEST, SAMPLE / positions)
    sample = list(_predictions(influence, data, sampled))
    noises = _fitted(sample, int(sampled.sum()))
    found: list[dict[str, Any]] = [{} for _ in data.ids]  # by head: labels, suggestions and chances
    tables, checked = defaultdict(list), 0
    for rows, predicted in chain(sample, _predictions(influence, data, ~sampled)):
        for name, head in predicted.items():
            counts, (candidates, classes, _) = head.labels >= 0, head
            suggested, chances = head.labels.copy(), np.zeros(head.labels.shape, np.float32)
            if counts.any() and name in noises:
                posterior = noises[name].posterior(candidates)
                rivals = posterior.rivals[np.arange(counts.sum()), posterior.shares.argmax(axis=1)]
                chances[counts] = wrong = special.expit(posterior.log_odds)
                suggested[counts] = np.where(wrong > 0.5, rivals, head.labels[counts])
                tables[name].append(sparse.csr_array((wrong, (head.labels[counts], rivals)), (classes, classes)))
                checked += int(counts.sum())
            for row, *own in zip(rows, head.labels, suggested, chances, strict=True):
                found[row][name] = own

    def field(at: int) -> list[Any]:
        by_head = [{name: own[at] for name, own in each.items()} for each in found]
        return [each if len(each) > 1 else next(iter(each.values())) for each in by_head]

    def marked(rows: list[int]) -> dict[int, Any]:
        examples = zip(rows, data.examples(rows), strict=True)
        return {row: (each, {name: own[2] for name, own in found[row].items()}) for row, each in examples}

    scores = np.array([sum(own[2].sum(dtype=float) for own in each.values()) for each in found])
    is_suspect = np.array([any((own[2] > 0.5).any() for own in each.values()) for each in found])
    by_head = {
        name: confusion_table(sparse.coo_array(sum(own)), np.arange(own[0].shape[0])) for name, own in tables.items()
    }
    table = pd.concat(by_head, names=["head", None]).reset_index("head", drop=len(by_head) == 1).reset_index(drop=True)
    inputs = TrainingInputs(data, len(data))
    estimate = round(scores.sum()) if all(each.is_clear for each in noises.values()) else None
    return Suspects(data.ids, inputs, scores, is_suspect, field(0), field(1), estimate, checked, table, None, marked)


def _predictions(
    influence: StructuredInfluence, data: Data, wanted: np.ndarray
) -> Iterator[tuple[np.ndarray, dict[str, HeadPredictions]]]:
    """For a mask of the examples: each batch's rows, and the predictions of each head of classes."""
    network, passes, heads = influence.network, influence.passes, influence.fitted.heads
    members = [network.adapter.tensors(each.changed) for each in influence.fitted.ensemble[:_MEMBERS]]
    batches = data.batches(passes.batch_size(next(data.batches(1)), gradients=False)) if wanted.any() else ()
    for batch in (take(each, wanted[each.rows]) for each in batches if wanted[each.rows].any()):
        sums: list[Any] = [0] * len(heads)
        for weights in members:
            outputs, masks = network.masked_logits(weights, batch.x)
            sums = [total + head.chances(own) for total, head, own in zip(sums, heads, outputs, strict=True)]
        predicted = {}
        for head, total, targets in zip(heads, sums, passes.likelihoods.targets(outputs, masks, batch), strict=True):
            if head.kind != "values":
                hot, logits = head.by_class(targets), np.log(head.by_class(total / len(members)).clip(1e-20))
                counts, labels = ~np.isnan(hot[..., 0]), hot.argmax(axis=-1)
                candidates = Candidates.of(logits[counts], labels[counts])
                predicted[head.name] = HeadPredictions(candidates, hot.shape[-1], np.where(counts, labels, -1))
        yield batch.rows, predicted


def _fitted(batches: list[tuple[np.ndarray, dict[str, HeadPredictions]]], examples: int) -> dict[str, _Noise]:
    """Each head's error rates, from a sample of the positions of so many `examples`."""
    random, samples, classes = np.random.default_rng(0), defaultdict(list), {}
    for rows, predicted in batches:
        for name, head in predicted.items():
            candidates, classes[name] = head[:2]
            chosen = random.permutation(len(candidates.classes))[: -(-SAMPLE * len(rows) // examples)]
            samples[name].append([each[chosen] for each in candidates])
    joined = {name: Candidates(*map(np.concatenate, zip(*own, strict=True))) for name, own in samples.items()}
    return {name: _Noise.fit(own, classes[name]) for name, own in joined.items() if len(own.classes)}


def _as_chances(candidates: Candidates) -> Candidates:
    return candidates._replace(predictions=np.exp(candidates.predictions))
