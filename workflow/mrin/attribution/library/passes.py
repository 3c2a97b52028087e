"""A network's passes through a user's data, one batch at a time."""

import sys
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from mrin.attribution.adapters.adapter import Adapter
from mrin.attribution.library.anatomy import Trial, agree, examine
from mrin.attribution.library.copies import Copy
from mrin.attribution.library.data import Batch, Data, one_array
from mrin.attribution.library.losses import VectorLoss
from mrin.attribution.library.network import Network
from mrin.attribution.threads import blas_threads
from mrin.attribution.trees import count, joined, shapes, take
from mrin.errors import InputError


class Seen(NamedTuple):
    """What a network makes of some examples."""

    outputs: np.ndarray
    logits: np.ndarray
    inputs: np.ndarray | None  # of its chain of Dense layers, where that stands in for it
    counts: np.ndarray  # 0 for those that are masked out of the loss, and 1 for the others
    sample: list[Any]  # batches of some examples, drawn at random


def vector_network(adapter: Adapter, batch: Batch, trial: Trial, layers: Any, loss: Any) -> tuple[Network, VectorLoss]:
    """For a model with one vector of outputs, given its `trial` on a `batch`, and `mrin.attribute`'s arguments."""
    y = one_array(batch.y)
    loss = VectorLoss(adapter.backend, adapter.loss(loss, batch.x, y), trial.vectors.shape[1], y)
    network = Network(adapter, examine(adapter, batch.x, trial, layers, probabilities=loss.takes_probabilities))
    alone = np.concatenate([network.forward(take(batch.x, [row])).outputs for row in range(len(y))])
    check_alone([alone], [trial.vectors], network.anatomy.tolerance)
    return network, loss


def check_alone(alone: list[np.ndarray], together: list[np.ndarray], tolerance: float) -> None:
    """A network must give each of a few examples alone what the model gives them together."""
    if not all(agree(first, second, tolerance) for first, second in zip(alone, together, strict=True)):
        raise InputError("the model's output for an example depends on chance, or on the rest of its batch")


def see(network: Network, data: Data, *, on_top: bool = False, sample: int = 0, progress: bool = False) -> Seen:
    """The `sample` holds that many examples, and the same ones however the data is batched."""
    rows, results = [], []
    random, lowest = np.random.default_rng(0), np.empty(0)
    drawn: list[tuple[np.ndarray, Any]] = []  # the examples with the lowest tickets so far
    size = network.batch_size(next(data.batches(1)).x, gradients=False)
    with progress_bar(progress, "Predicting", "example", total=len(data) or None) as bar:
        for batch in data.batches(size):
            found = network.forward(batch.x)
            rows.append(batch.rows)
            results.append(found if on_top else found._replace(inputs=found.inputs[:, :0].copy()))
            if found.logits.shape[1] != network.anatomy.outputs:
                raise InputError(
                    "the model's outputs differ in length; give them a last axis for each position's values"
                )
            if sample:
                drawn.append((random.random(len(batch.rows)), batch.x))
                lowest = np.sort(np.r_[lowest, drawn[-1][0]])[:sample]
                stays = [(tickets, x, tickets <= lowest[-1]) for tickets, x in drawn]
                drawn = [
                    (tickets, x) if kept.all() else (tickets[kept], take(x, kept))
                    for tickets, x, kept in stays
                    if kept.any()
                ]
            bar.update(len(batch.rows))
    outputs, logits, inputs, counts = take(joined(results), np.argsort(np.concatenate(rows)))
    return Seen(outputs, logits, inputs if on_top else None, counts, _rebatched([x for _, x in drawn], network))


def sketch(network: Network, data: Data, copies: list[Copy], *, progress: bool = False) -> list[np.ndarray]:
    """Each copy's features, as (examples, width)."""
    features = [np.empty((len(data), copy.width), np.float32) for copy in copies]
    gradients = [copy.gradients(network) for copy in copies]
    with progress_bar(progress, "Gradients", "example", total=len(data)) as bar, blas_threads(1):
        for rows, x, _, _ in data.batches(network.batch_size(next(data.batches(1)).x)):
            for copy, function, own in zip(copies, gradients, features, strict=True):
                own[rows] = copy.sketch(network, function(x))
                if not np.isfinite(own[rows]).all():
                    raise InputError("the model's gradients are NaN or infinite")
            bar.update(len(rows))
    return features


def progress_bar(shown: bool, title: str, unit: str, steps: Any = None, total: int | None = None) -> Any:
    """It appears only once the work takes a while. On standard output, as TensorFlow fills standard error."""
    return tqdm(steps, title, total, file=sys.stdout, disable=not shown, unit=f" {unit}", delay=2, mininterval=1)


def joined_by_shape(batches: list[Any]) -> list[Any]:
    """The same examples in as few batches as their shapes allow."""
    alike: dict[Any, list[Any]] = {}
    for batch in batches:
        alike.setdefault(shapes(batch), []).append(batch)
    return list(map(joined, alike.values()))


def _rebatched(batches: list[Any], network: Network) -> list[Any]:
    wholes = joined_by_shape(batches)
    pairs = zip(wholes, map(network.batch_size, wholes), strict=True)
    return [take(whole, slice(first, first + size)) for whole, size in pairs for first in range(0, count(whole), size)]
