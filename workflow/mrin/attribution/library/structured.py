"""The library's `influence` for outputs that are sequences, images or several heads.

An example's features g are the gradient of minus its loss, and a query's q that of its log-likelihood. Leaving example
i out lowers that likelihood by about

    q H⁻¹ gᵢ / (1 − gᵢ H⁻¹ gᵢ),    H = Σ g gᵀ + λI

Each weight's gradient is first divided by its root mean square over the examples, as Adam does it, so that a rare word
counts for more than a common one. Then the gradients are sketched. The scores are a mean over noisy copies, which also
bring back the gradient of an example that the network has learned by heart.

A loss is a sum over positions, so a score splits exactly into a part for each of the example's tokens or pixels.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from mrin.attribution.adapters.adapter import Adapter, Interface, Loss
from mrin.attribution.batching import examples_at_once
from mrin.attribution.library.anatomy import Anatomy, Trial, chosen_weights, rounding, try_out
from mrin.attribution.library.checkpoints import read_checkpoints
from mrin.attribution.library.copies import Copy, bearable_noise, noisy
from mrin.attribution.library.data import Batch, Data
from mrin.attribution.library.fitting import Effort, check_memory
from mrin.attribution.library.influence import Answers, Parts
from mrin.attribution.library.inputs import Form
from mrin.attribution.library.likelihoods import Arrays, Likelihoods, Output
from mrin.attribution.library.network import Network
from mrin.attribution.library.passes import check_alone, joined_by_shape, progress_bar
from mrin.attribution.sketching import random_signs
from mrin.attribution.solver import Solver
from mrin.attribution.trees import joined, take
from mrin.errors import InputError

COPIES = 32
DAMPING = 0.3  # in mean squared lengths of the features
FLOOR = 0.01  # added to each weight's mean square gradient, as a share of the mean in its array
_LIKENESS = 0.7  # the least correlation of a copy's outputs with the network's
_NUMBERS, _NARROWEST = 2**18, 2**11  # of all copies' sketches of one example, and of one sketch
_BYTES = 1.5e9  # of all features and solvers, beyond which they are narrower, and then fewer
_WORK = 1e10  # examples × weights × passes, beyond which there are fewer copies, and fewer examples give the squares
_SQUARED = 128, 4000  # the fewest and the most examples that the mean squares are taken over
_TRIAL = 32  # examples that the loss is asked about, and the noise chosen on


@dataclass(frozen=True)
class StructuredFit:
    """All that is stored beside the model."""

    anatomy: Anatomy
    form: Form
    interface: Interface
    checksum: int
    loss: str  # its name
    heads: list[Output]
    averages: bool  # whether the loss is a mean over a batch
    damping: float
    copies: list[Copy]
    features: list[np.ndarray]  # for each copy, like the next two: (examples, width), in 16 bits
    solvers: list[Solver]
    shares: list[np.ndarray]  # 1 − gᵢ H⁻¹ gᵢ


class StructuredInfluence:
    record = "structured"  # its name in a file

    def __init__(self, network: Network, fitted: StructuredFit, loss: Loss) -> None:
        self.network, self.fitted, self.damping = network, fitted, fitted.damping
        self._likelihoods = Likelihoods(network.adapter, loss, fitted.heads, fitted.averages)

    @classmethod
    def fit(
        cls, adapter: Adapter, data: Data, trial: Trial, effort: Effort, *, layers: Any, checkpoints: Any, loss: Any
    ) -> "StructuredInfluence":
        """The `trial` is of the first examples. The last arguments are those of `mrin.attribute`."""
        data.holds_labels = False
        data.read_through()
        network = Network(
            adapter, Anatomy(chosen_weights(adapter, layers), [], None, "linear", False, 0, rounding(adapter))
        )
        batch = next(data.batches(min(_TRIAL, max(4, examples_at_once(adapter.backend, trial.outputs, 0)))))
        loss = adapter.loss(loss, batch.x, batch.labels())
        trial, own, few = try_out(adapter, batch.x), adapter.tensors({}), take(batch.x, slice(4))
        alone = joined([network.logits(own, take(few, [row])) for row in range(min(4, len(batch.rows)))])
        check_alone(alone, take(trial.outputs, slice(4)), network.anatomy.tolerance)
        likelihoods = Likelihoods.find(adapter, loss, trial, batch.y)
        passes = _Passes(network, likelihoods)
        copies = _draw_copies(passes, data, batch, checkpoints, effort)
        features = passes.features(data, copies, likelihoods.training, np.float16, effort.progress)
        if not features[0].any():
            raise InputError("no gradient reaches the chosen layers, so no example can influence them")
        # A sketch's errors make up likenesses between examples, the more so the narrower it is.
        sketched = copies[0].width < sum(network.sizes[place] for place in network.others)
        damping = effort.damping or max(DAMPING, 4 * sketched * len(data) / copies[0].width)
        solvers, shares = _solve(features, damping)
        fitted = StructuredFit(
            anatomy=network.anatomy,
            form=data.form,
            interface=adapter.interface,
            checksum=adapter.checksum(),
            loss=loss.name,
            heads=likelihoods.heads,
            averages=likelihoods.averages,
            damping=damping,
            copies=copies,
            features=features,
            solvers=solvers,
            shares=shares,
        )
        return cls(network, fitted, loss)

    def with_damping(self, damping: float) -> "StructuredInfluence":
        solvers, shares = _solve(self.fitted.features, damping)
        fitted = replace(self.fitted, damping=damping, solvers=solvers, shares=shares)
        return StructuredInfluence(self.network, fitted, self._likelihoods.loss)

    def answer(self, queries: Data, positions: Any, *, predict: bool = False) -> Answers:
        """The `queries` hold their labels. Their log-likelihoods are worked out only if it is to `predict`."""
        features = self._asked(queries, positions)
        if not (reached := features[0].any(axis=1)).all() and positions is not None:
            raise InputError(f"no label counts at the chosen positions of query {queries.ids[reached.argmin()]}")
        likelihoods: list[float | None] = [None] * len(queries)
        if predict and any(head.kind != "values" for head in self.fitted.heads):
            own, passes = self.network.adapter.tensors({}), self._passes
            for batch in passes.batches(queries):
                found = self._likelihoods.asked(*self.network.masked_logits(own, batch.x), batch, positions)[0]
                for row, each in zip(batch.rows, found, strict=True):
                    likelihoods[row] = float(each)
        splits = [partial(self._parts, [own[row] for own in features]) for row in range(len(queries))]
        return Answers([None] * len(queries), likelihoods, self._effects(features), splits)

    def harms(self, pieces: Iterable[Data]) -> np.ndarray:
        """How far each training example lowers the mean log-likelihood of some labelled examples."""
        sums, examples = np.zeros(1, np.float32), 0
        for piece in pieces:
            sums, examples = sums + np.sum(self._asked(piece, None), axis=1, keepdims=True), examples + len(piece)
        return -self._effects(list(sums / np.float32(examples)))[0]

    def check_inputs(self, data: Data) -> None:
        """Refuse others than the training examples, in their order."""
        data.holds_labels = False
        data.read_through()
        rows, copy = np.linspace(0, len(data) - 1, 4).astype(int), self.fitted.copies[0]
        sketch = self._passes.sketcher(copy, self._likelihoods.training)
        found = np.concatenate([sketch(batch) for batch in data.examples(rows.tolist(), converted=True)])
        stored = self.fitted.features[0][rows].astype(np.float32)
        if np.linalg.norm(found - stored) > 10 * self.fitted.anatomy.tolerance * np.linalg.norm(stored):
            raise InputError("x, y and sample_weight are not those that this run was made from, in their order")

    @property
    def _passes(self) -> "_Passes":
        return _Passes(self.network, self._likelihoods)

    def _asked(self, queries: Data, positions: Any) -> list[np.ndarray]:
        queries.holds_labels = False
        queries.read_through()

        def directions(outputs: Arrays, masks: Arrays, batch: Batch) -> Arrays:
            return self._likelihoods.asked(outputs, masks, batch, positions)[1]

        return self._passes.features(queries, self.fitted.copies, directions, np.float32, False)

    def _effects(self, asked: list[np.ndarray]) -> np.ndarray:
        fitted = self.fitted
        copies = zip(asked, fitted.features, fitted.solvers, fitted.shares, strict=True)
        effects = (
            solver.effects(own, features.astype(np.float32)) / shares for own, features, solver, shares in copies
        )
        return sum(effects, np.zeros(1, np.float32)) / len(asked)

    def _parts(self, asked: list[np.ndarray], examples: list[Batch]) -> dict[int, Parts]:
        """By row: what some training examples' scores owe to each position, given one query's features."""
        fitted, passes = self.fitted, self._passes
        batches = passes.divided(joined_by_shape(examples))
        found: dict[int, list[Any]] = {each.rows[0]: [0] * len(fitted.heads) for each in examples}
        copies = zip(asked, fitted.copies, fitted.features, fitted.solvers, fitted.shares, strict=True)
        for own, copy, features, solver, shares in copies:
            (solved,) = solver.solve(own[None], partial(features.astype, np.float32))
            for batch, terms in passes.along(copy, solved, batches):
                for at, row in enumerate(batch.rows):
                    pairs = zip(found[row], terms, strict=True)
                    found[row] = [total + each[at] / shares[row] / len(asked) for total, each in pairs]
        return {row: dict(zip((head.name for head in fitted.heads), each, strict=True)) for row, each in found.items()}


class _Passes:
    """A network's passes through labelled examples."""

    def __init__(self, network: Network, likelihoods: Likelihoods) -> None:
        self.network, self.likelihoods = network, likelihoods

    def batch_size(self, batch: Batch, *, gradients: bool = True) -> int:
        network = self.network
        outputs = network.logits(network.adapter.tensors({}), take(batch.x, [0]))
        return network.batch_size((batch.x, outputs), gradients=gradients)

    def batches(self, data: Data) -> Iterator[Batch]:
        return data.batches(self.batch_size(next(data.batches(1))))

    def divided(self, batches: list[Batch]) -> list[Batch]:
        """Into such as the memory holds, without gradients."""
        pairs = ((batch, self.batch_size(batch, gradients=False)) for batch in batches)
        return [take(batch, slice(at, at + size)) for batch, size in pairs for at in range(0, len(batch.rows), size)]

    def sketcher(self, copy: Copy, directions: Callable[..., Arrays]) -> Callable[[Batch], np.ndarray]:
        """From a batch to its features under a `copy`. `directions` is as `Likelihoods.training`."""
        network = self.network
        weights, signs = network.adapter.tensors(copy.changed), network.backend.to_tensors(copy.signs)

        def sketch(batch: Batch) -> np.ndarray:
            pulls = directions(*network.masked_logits(weights, batch.x), batch)
            return network.gradients(weights, signs, copy.width, batch.x, pulls).folded

        return sketch

    def features(
        self, data: Data, copies: list[Copy], directions: Callable[..., Arrays], dtype: type, progress: bool
    ) -> list[np.ndarray]:
        features: list[np.ndarray] = [np.empty((len(data), copy.width), dtype) for copy in copies]
        sketchers = [self.sketcher(copy, directions) for copy in copies]
        with progress_bar(progress, "Gradients", "example", total=len(data)) as bar:
            for batch in self.batches(data):
                for sketch, own in zip(sketchers, features, strict=True):
                    own[batch.rows] = sketch(batch)
                    if not np.isfinite(own[batch.rows]).all():
                        raise InputError("the model's gradients are NaN or infinite")
                bar.update(len(batch.rows))
        return features

    def mean_squares(
        self, data: Data, changed: dict[int, np.ndarray], examples: int, progress: bool
    ) -> list[np.ndarray]:
        """Of each weight's gradient, over about so many `examples`, spread evenly through the data."""
        network, weights, seen = self.network, self.network.adapter.tensors(changed), 0
        sums = [np.zeros(network.sizes[place], np.float32) for place in network.others]
        step = max(1, len(data) // examples)
        with progress_bar(progress, "Scaling", "example", total=-(-len(data) // step)) as bar:
            for whole in self.batches(data):
                if not len((batch := take(whole, whole.rows % step == 0)).rows):
                    continue
                pulls = self.likelihoods.training(*network.masked_logits(weights, batch.x), batch)
                for total, gradients in zip(sums, network.whole_gradients(weights, batch.x, pulls), strict=True):
                    total += np.einsum("ij,ij->j", gradients, gradients)
                seen += len(batch.rows)
                bar.update(len(batch.rows))
        return [total / seen for total in sums]

    def along(self, copy: Copy, solved: np.ndarray, batches: list[Batch]) -> Iterator[tuple[Batch, Arrays]]:
        """For each batch: the product of a sketch, `solved`, with each position's share of an example's features.

        That is how fast the position's loss falls as the weights move along the sketch, unfolded. The step is chosen
        to move the outputs by far more than rounding does, and still by little.
        """
        network, own, first, moves = self.network, self.network.adapter.weights(), 0, {}
        for place, signs in zip(network.others, copy.signs, strict=True):
            moves[place] = (signs * np.resize(np.roll(solved, -first), len(signs))).reshape(own[place].shape)
            first += len(signs)
        start = {place: copy.changed.get(place, own[place]) for place in moves}

        def at(step: float) -> list[Any]:
            return network.adapter.tensors(
                copy.changed | {at: start[at] + np.float32(step) * moves[at] for at in moves}
            )

        centre = network.adapter.tensors(copy.changed)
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


def _draw_copies(passes: _Passes, data: Data, trial: Batch, checkpoints: Any, effort: Effort) -> list[Copy]:
    """They come in pairs with opposite noise, whose errors of first order cancel."""
    network, examples, random = passes.network, len(data), np.random.default_rng(0)
    chosen = sum(network.sizes[place] for place in network.others)
    count, width = _plan(examples, chosen, sum(network.sizes), effort)
    network.check_gradients(take(trial.x, slice(min(4, max(2, passes.batch_size(trial))))), width)
    sample = [batch.x for batch in islice(data.batches(len(trial.rows)), -(-_TRIAL // len(trial.rows)))]
    noise = bearable_noise(network, sample, _LIKENESS, random)
    starts = [*read_checkpoints(network.adapter, checkpoints, -(-count // 2)), {}]
    weights: list[dict[int, np.ndarray]] = []
    for at in np.linspace(len(starts) - 1, 0, -(-count // 2)).round().astype(int):
        seed = random.integers(2**32)
        ways = (1, -1)[: count - len(weights)]
        weights += [noisy(network, starts[at], way * noise, np.random.default_rng(seed)) for way in ways]
    most = int(np.clip(_WORK / sum(network.sizes), *_SQUARED))
    factors = _factors(passes.mean_squares(data, weights[0], most, effort.progress))
    return [
        Copy(changed, np.empty(0), [each * random_signs(len(each), random) for each in factors], [], width)
        for changed in weights
    ]


def _plan(examples: int, chosen: int, weights: int, effort: Effort) -> tuple[int, int]:
    """How many copies, and how wide their sketches."""

    def size(width: int) -> int:
        """A copy's bytes for the features and the solver."""
        return 2 * examples * width + 4 * min(examples, width) ** 2

    affordable = min(_WORK / (examples * weights), _BYTES / (8 * chosen))  # a copy has weights and signs of its own
    copies = effort.copies or (1 if effort.quick else int(np.clip(affordable, 2, COPIES)))
    width = min(chosen, max(_NARROWEST, _NUMBERS // (COPIES if effort.quick else copies)))
    while width >= 2 * _NARROWEST and min(copies, COPIES // 4) * size(width) > _BYTES:
        width //= 2
    copies = effort.copies or min(copies, max(2, int(_BYTES / size(width))))
    check_memory((copies + 2) * size(width) + 8 * (copies + 3) * chosen)
    return copies, width


def _factors(squares: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each weight, given its gradient's mean square. The gradients times them have a mean square length of 1."""
    means = [each.mean(dtype=float) for each in squares]
    if not np.isfinite(means).all():
        raise InputError("the model's gradients are NaN or infinite")
    # An array that has no effect, as the bias of attention's keys, has only rounding errors for a gradient.
    floors = [np.float32(FLOOR * each if each > 1e-11 * max(means) else np.inf) for each in means]
    inverses = [1 / (each + floor) for each, floor in zip(squares, floors, strict=True)]
    total = sum(float(each @ inverse) for each, inverse in zip(squares, inverses, strict=True))
    return [np.sqrt(each / np.float32(total or 1)) for each in inverses]


def _solve(features: list[np.ndarray], damping: float) -> tuple[list[Solver], list[np.ndarray]]:
    solvers, shares = [], []
    for own in (each.astype(np.float32) for each in features):
        square = float(np.einsum("ij,ij->i", own, own).mean(dtype=float)) or 1.0
        solvers.append(Solver.fit(own, max(damping, 1e-7 * len(own)) * square))  # above the rounding errors of H
        shares.append(np.maximum(solvers[-1].shares(own), 1e-6))
    return solvers, shares


def _length(arrays: Iterable[np.ndarray]) -> float:
    return float(np.sqrt(sum(np.vdot(each, each) for each in arrays)))
