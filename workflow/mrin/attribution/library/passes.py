"""A network's passes through a user's data, one batch at a time."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from mrin.attribution.adapters.adapter import Adapter
from mrin.attribution.library.data import Batch, Data, one_array
from mrin.attribution.library.losses import VectorLoss
from mrin.attribution.library.members import Member
from mrin.attribution.library.model_structure import Trial, agree, examine
from mrin.attribution.library.network import Network
from mrin.attribution.library.workspace import Workspace
from mrin.attribution.threads import blas_threads
from mrin.attribution.trees import count, joined, shapes, take
from mrin.errors import InputError


class Predicted(NamedTuple):
    """The results of a forward pass through some examples."""

    outputs: np.ndarray
    logits: np.ndarray
    inputs: np.ndarray | None  # of its chain of Dense layers, where that stands in for it
    counts: np.ndarray  # 0 for those that are masked out of the loss, and 1 for the others


def vector_network(adapter: Adapter, batch: Batch, trial: Trial, layers: Any, loss: Any) -> tuple[Network, VectorLoss]:
    """For a model with one vector of outputs, given its `trial` on a `batch`, and `mrin.attribute`'s arguments."""
    y = one_array(batch.y)
    loss = VectorLoss(adapter.backend, adapter.loss(loss, batch.x, y), trial.vectors.shape[1], y)
    network = Network(adapter, examine(adapter, batch.x, trial, layers, probabilities=loss.takes_probabilities))
    alone = np.concatenate([network.forward(take(batch.x, [row])).outputs for row in range(len(y))])
    check_alone([alone], [trial.vectors], network.structure.tolerance)
    return network, loss


def check_alone(alone: list[np.ndarray], together: list[np.ndarray], tolerance: float) -> None:
    """Refuse a model whose outputs for single examples differ from its outputs for the same examples in a batch."""
    if not all(agree(first, second, tolerance) for first, second in zip(alone, together, strict=True)):
        raise InputError("the model's output for an example is random, or depends on the rest of its batch")


def predict(network: Network, data: Data, workspace: Workspace | None = None, *, on_top: bool = False) -> Predicted:
    def forward(batch: Batch) -> list[np.ndarray]:
        found = network.forward(batch.x)
        return [found.outputs, found.logits, found.counts[:, None], *[found.inputs] * on_top]

    size = network.batch_size(next(data.batches(1)).x, gradients=False)
    widths = [network.structure.outputs] * 2 + [1] + [each.inputs for each in network.plain[:on_top]]
    outputs, logits, counts, *inputs = (workspace or Workspace()).compute_rows(
        "Predicting", data, size, widths, forward
    )
    return Predicted(outputs, logits, inputs[0] if on_top else None, counts[:, 0])


def sketch(network: Network, data: Data, members: list[Member], workspace: Workspace | None = None) -> list[np.ndarray]:
    """Each member's features, as (examples, width). One's gradients are sketched while the next one's are taken."""
    gradients, widths = [member.gradients(network) for member in members], [member.width for member in members]

    def features(batch: Batch) -> list[np.ndarray]:
        jobs = [pool.submit(each.sketch, network, own(batch.x)) for each, own in zip(members, gradients, strict=True)]
        return [job.result() for job in jobs]

    size = network.batch_size(next(data.batches(1)).x)
    with blas_threads(1), ThreadPoolExecutor(1) as pool:
        return (workspace or Workspace()).compute_rows("Gradients", data, size, widths, features)


def drawn_inputs(data: Data, examples: int) -> list[Any]:
    """The inputs of so many examples, drawn at random, in as few batches as their shapes allow."""
    rows = np.sort(np.random.default_rng(0).permutation(len(data))[:examples]).tolist()
    return joined_by_shape([each.x for each in data.examples(rows, converted=True)])


def sample_of(network: Network, data: Data, examples: int) -> list[Any]:
    """As `drawn_inputs`, in batches that the network can take."""
    wholes = drawn_inputs(data, examples)
    pairs = zip(wholes, map(network.batch_size, wholes), strict=True)
    return [take(whole, slice(first, first + size)) for whole, size in pairs for first in range(0, count(whole), size)]


def joined_by_shape(batches: list[Any]) -> list[Any]:
    """The same examples in as few batches as their shapes allow."""
    alike: dict[Any, list[Any]] = {}
    for batch in batches:
        alike.setdefault(shapes(batch), []).append(batch)
    return list(map(joined, alike.values()))
