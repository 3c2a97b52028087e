"""A network's passes through labelled examples, for outputs that are sequences, images or several heads."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from mrin.attribution.library.data import Batch, Data
from mrin.attribution.library.likelihoods import Arrays, Likelihoods
from mrin.attribution.library.members import Member, finite
from mrin.attribution.library.network import Network
from mrin.attribution.library.passes import joined_by_shape
from mrin.attribution.library.workspace import Workspace
from mrin.attribution.trees import shapes, take

Directions = Callable[[Arrays, Arrays, Batch], Arrays]  # as `Likelihoods.training`


class LabelledPasses:
    def __init__(self, network: Network, likelihoods: Likelihoods) -> None:
        self.network, self.likelihoods = network, likelihoods
        self._sizes: dict[Any, int] = {}

    def batch_size(self, batch: Batch, *, gradients: bool = True) -> int:
        network, key = self.network, (shapes(batch.x), gradients)
        if key not in self._sizes:
            outputs = network.logits(network.adapter.tensors({}), take(batch.x, [0]))
            self._sizes[key] = network.batch_size((batch.x, outputs), gradients=gradients)
        return self._sizes[key]

    def batches(self, data: Data) -> Iterator[Batch]:
        return data.batches(self.batch_size(next(data.batches(1))))

    def rebatched(self, examples: list[Batch], *, gradients: bool = False) -> list[Batch]:
        """The examples in as few batches as their shapes and the memory allow."""
        pairs = ((batch, self.batch_size(batch, gradients=gradients)) for batch in joined_by_shape(examples))
        return [take(batch, slice(at, at + size)) for batch, size in pairs for at in range(0, len(batch.rows), size)]

    def pulls(self, weights: list[Any], batch: Batch) -> Arrays:
        """Minus the gradient of each example's training loss at its outputs."""
        return self.likelihoods.training(*self.network.masked_logits(weights, batch.x), batch)

    def sketcher(self, member: Member, directions: Directions) -> Callable[[Batch], np.ndarray]:
        """From a batch to its features under a `member`."""
        network, weights = self.network, self.network.adapter.tensors(member.changed)
        gradients = member.gradients(network)

        def sketch(batch: Batch) -> np.ndarray:
            pulls = directions(*network.masked_logits(weights, batch.x), batch)
            return finite(gradients(batch.x, pulls).others[0] / np.float32(member.scale))

        return sketch

    def features(
        self, data: Data, members: list[Member], directions: Directions, dtype: type, workspace: Workspace
    ) -> list[np.ndarray]:
        sketchers, largest = [self.sketcher(member, directions) for member in members], np.finfo(dtype).max

        def sketches(batch: Batch) -> list[np.ndarray]:
            return [sketch(batch).clip(-largest, largest) for sketch in sketchers]

        size = self.batch_size(next(data.batches(1)))
        return workspace.compute_rows("Gradients", data, size, [member.width for member in members], sketches, dtype)

    def along(self, member: Member, solved: np.ndarray, batches: list[Batch]) -> Iterator[tuple[Batch, Arrays]]:
        """For each batch: the product of a sketch, `solved`, with each position's share of an example's features.

        That is how fast the position's loss falls as the weights move along the sketch, unfolded. The step is chosen
        to move the outputs by far more than rounding does, and still by little.
        """
        network, own, moves = self.network, self.network.adapter.weights(), member.unfolded(self.network, solved)
        start = {place: member.changed.get(place, own[place]) for place in moves}

        def at(step: float) -> list[Any]:
            moved = {place: start[place] + np.float32(step) * each for place, each in moves.items()}
            return network.adapter.tensors(member.changed | moved)

        centre = network.adapter.tensors(member.changed)
        middles = [network.masked_logits(centre, batch.x) for batch in batches]
        wanted = 0.1 if network.adapter.narrow else 0.005
        step = wanted * _length(start.values()) / (_length(moves.values()) or 1)
        pairs = zip(network.logits(at(step), batches[0].x), middles[0][0], strict=True)
        moved = max(np.std(ahead - middle) / (np.std(middle) or np.abs(middle).max() or 1) for ahead, middle in pairs)
        step *= float(np.clip(wanted / (moved or wanted), 1e-3, 30))
        ends = at(step), at(-step)
        for batch, middle in zip(batches, middles, strict=True):
            ahead, behind = (network.logits(end, batch.x) for end in ends)
            heads = zip(self.likelihoods.heads, self.likelihoods.training(*middle, batch), ahead, behind, strict=True)
            yield batch, [head.by_position(pull * (a - b)) / np.float32(2 * step) for head, pull, a, b in heads]


def _length(arrays: Iterable[np.ndarray]) -> float:
    return float(np.sqrt(sum(np.vdot(each, each) for each in arrays)))
