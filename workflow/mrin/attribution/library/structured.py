"""The library's `influence` for outputs that are sequences, images or several heads.

An example's features g are the gradient of minus its loss, and a query's q that of its log-likelihood. Both are
whitened and sketched (whitened_sketches.py). The score of example i is the mean over an ensemble (ensemble.py) of

    q H⁻¹ gᵢ / √(1 − gᵢ H⁻¹ gᵢ),    H = Σ g gᵀ + λI

Without the root, that is the effect of leaving the example out of a network that has fitted it. Without the whole
divisor, it is the effect of adding it to one that has not. A member's noise undoes part of the fit, so it lies between.

A loss is a sum over positions, so a score splits exactly into a part for each of the example's tokens or pixels.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mrin.attribution.adapters.adapter import Adapter, Interface, Loss
from mrin.attribution.batching import examples_at_once
from mrin.attribution.devices import device_of
from mrin.attribution.library.checkpoints import read_checkpoints
from mrin.attribution.library.data import Batch, Data
from mrin.attribution.library.ensemble import BATCH, STEPS, Weights, draw_members
from mrin.attribution.library.fitting import FitSettings, check_memory, check_resumable, require_gradient
from mrin.attribution.library.guard import check_gradients
from mrin.attribution.library.influence import Answers, Parts
from mrin.attribution.library.inputs import Form
from mrin.attribution.library.labelled_passes import LabelledPasses
from mrin.attribution.library.likelihoods import Arrays, Likelihoods, Output
from mrin.attribution.library.members import Member
from mrin.attribution.library.model_structure import ModelStructure, Trial, chosen_weights, rounding, try_out
from mrin.attribution.library.network import Network
from mrin.attribution.library.passes import check_alone
from mrin.attribution.library.progress import progress_bar
from mrin.attribution.library.whitened_sketches import shared_scales, whitened_member
from mrin.attribution.library.workspace import Workspace
from mrin.attribution.solver import Solver, mean_square
from mrin.attribution.threads import blas_threads, side_by_side
from mrin.attribution.trees import joined, leaves, take
from mrin.errors import InputError

MEMBERS = 32
DAMPING = 2.0  # in mean squared lengths of the features
_ROOMY = 100  # weights for each example, beyond which the damping falls
_NUMBERS, _NARROWEST = 2**19, 2**11  # of all members' sketches of one example, and of one sketch
_BYTES = 1.5e9  # of all features and solvers, beyond which they are narrower, and then fewer
_WORK = 2e10  # examples × weights × passes, beyond which there are fewer members, and they are not tuned
_FEWEST_TUNED = 4  # members: tuned ones lie far apart, so it takes several to stand for the network
_SCALED = 128, 4000  # the fewest and the most examples that the mean squares are taken over
_WHITENED = 512  # examples that a member's small matrices are whitened on
_HELD_BYTES = 2**28  # of the examples that are held in memory for that, and to tune the members
_TRIAL = 32  # examples that the loss is asked about


@dataclass(frozen=True)
class StructuredFit:
    """All that is stored beside the model."""

    structure: ModelStructure
    form: Form
    interface: Interface
    checksum: int
    loss: str  # its name
    heads: list[Output]
    averages: bool  # whether the loss is a mean over a batch
    damping: float
    ensemble: list[Member]
    features: list[np.ndarray]  # for each member, like the next two: (examples, width), in 16 bits
    solvers: list[Solver]
    shares: list[np.ndarray]  # the formula's divisor


class StructuredInfluence:
    record, stored = "structured", StructuredFit  # its name in a file, and what is there

    def __init__(self, network: Network, fitted: StructuredFit, loss: Loss) -> None:
        self.network, self.fitted, self.damping = network, fitted, fitted.damping
        self._likelihoods = Likelihoods(network.adapter, loss, fitted.heads, fitted.averages)
        self.passes = LabelledPasses(network, self._likelihoods)

    @staticmethod
    def takes(batch: Batch, trial: Trial) -> bool:
        return True

    @classmethod
    def fit(
        cls,
        adapter: Adapter,
        data: Data,
        batch: Batch,
        trial: Trial,
        settings: FitSettings,
        *,
        layers: Any,
        checkpoints: Any,
        loss: Any,
        class_weight: Any,
    ) -> "StructuredInfluence":
        """The `trial` is of a `batch` of the data. The last arguments are those of `mrin.attribute`."""
        if class_weight is not None:
            raise InputError("class_weight needs one class for each example; pass a sample_weight for each position")
        data.read_through(hold_labels=False)
        structure = ModelStructure(
            chosen_weights(adapter, layers), [], None, "linear", False, 0, rounding(adapter), trial.tappable
        )
        network, workspace = Network(adapter, structure), settings.workspace
        earlier = read_checkpoints(adapter, checkpoints, -(-(settings.members or MEMBERS) // 2))
        check_resumable(settings, network, data, earlier)
        batch = next(data.batches(min(_TRIAL, max(4, examples_at_once(adapter.backend, trial.outputs, 0)))))
        loss = adapter.loss(loss, batch.x, batch.labels())
        trial, own, few = try_out(adapter, batch.x), adapter.tensors({}), take(batch.x, slice(4))
        alone = joined([network.logits(own, take(few, [row])) for row in range(min(4, len(batch.rows)))])
        check_alone(alone, take(trial.outputs, slice(4)), network.structure.tolerance)
        likelihoods = Likelihoods.find(adapter, loss, trial, batch.y)
        # The units of the loss are read from the first batch, which is another one when a source that shuffles resumes.
        likelihoods.heads = workspace.cached("heads", list[Output], lambda: likelihoods.heads)
        check_gradients(network, few)
        passes = LabelledPasses(network, likelihoods)
        workspace.require("another loss", lambda: loss.name if data.varies() else _steepness(passes, data))
        members = workspace.cached("members", list[Member], partial(_draw_ensemble, passes, data, earlier, settings))
        features = passes.features(data, members, likelihoods.training, np.float16, workspace)
        require_gradient(features)
        damping = settings.damping or _damping(network, len(data), members[0].width)
        solvers, shares = _solve(network, features, damping)
        fitted = StructuredFit(
            structure=network.structure,
            form=data.form,
            interface=adapter.interface,
            checksum=adapter.checksum(),
            loss=loss.name,
            heads=likelihoods.heads,
            averages=likelihoods.averages,
            damping=damping,
            ensemble=members,
            features=features,
            solvers=solvers,
            shares=shares,
        )
        return cls(network, fitted, loss)

    @classmethod
    def reopen(
        cls, network: Network, fitted: StructuredFit, loss: Callable[[], Loss], damping: float | None
    ) -> "StructuredInfluence":
        if damping is not None:
            solvers, shares = _solve(network, fitted.features, damping)
            fitted = replace(fitted, damping=damping, solvers=solvers, shares=shares)
        return cls(network, fitted, loss())

    def answer(self, queries: Data, positions: Any, *, predict: bool = False) -> Answers:
        """The `queries` hold their labels. Their log-likelihoods are computed only if `predict` is set."""
        features = self._asked(queries, positions)
        if not (reached := features[0].any(axis=1)).all() and positions is not None:
            raise InputError(f"query {queries.ids[reached.argmin()]} has no label that counts at the chosen positions")
        likelihoods: list[float | None] = [None] * len(queries)
        if predict and any(head.kind != "values" for head in self.fitted.heads):
            own, passes = self.network.adapter.tensors({}), self.passes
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
        """Refuse `data` unless it has the training examples, in their original order."""
        data.read_through(hold_labels=False)
        rows, member = np.linspace(0, len(data) - 1, 4).astype(int), self.fitted.ensemble[0]
        sketch = self.passes.sketcher(member, self._likelihoods.training)
        found = np.concatenate([sketch(batch) for batch in data.examples(rows.tolist(), converted=True)])
        stored = self.fitted.features[0][rows].astype(np.float32)
        if np.linalg.norm(found - stored) > 10 * self.fitted.structure.tolerance * np.linalg.norm(stored):
            raise InputError("x, y and sample_weight must be those that this run was made from, in the same order")

    def _asked(self, queries: Data, positions: Any) -> list[np.ndarray]:
        queries.read_through(hold_labels=False)

        def directions(outputs: Arrays, masks: Arrays, batch: Batch) -> Arrays:
            return self._likelihoods.asked(outputs, masks, batch, positions)[1]

        return self.passes.features(queries, self.fitted.ensemble, directions, np.float32, Workspace())

    def _effects(self, asked: list[np.ndarray]) -> np.ndarray:
        fitted = self.fitted
        members = zip(asked, fitted.features, fitted.solvers, fitted.shares, strict=True)
        effects = (solver.effects(own, features) / shares for own, features, solver, shares in members)
        return sum(effects, np.zeros(1, np.float32)) / len(asked)

    def _parts(self, asked: list[np.ndarray], examples: list[Batch]) -> dict[int, Parts]:
        """By row: what some training examples' scores owe to each position, given one query's features."""
        fitted, passes = self.fitted, self.passes
        batches = passes.rebatched(examples)
        found: dict[int, list[Any]] = {each.rows[0]: [0] * len(fitted.heads) for each in examples}
        members = zip(asked, fitted.ensemble, fitted.features, fitted.solvers, fitted.shares, strict=True)
        for own, member, features, solver, shares in members:
            (solved,) = solver.solve(own[None], features)
            for batch, terms in passes.along(member, solved, batches):
                for at, row in enumerate(batch.rows):
                    pairs = zip(found[row], terms, strict=True)
                    found[row] = [total + each[at] / shares[row] / len(asked) for total, each in pairs]
        return {row: dict(zip((head.name for head in fitted.heads), each, strict=True)) for row, each in found.items()}


def _steepness(passes: LabelledPasses, data: Data) -> float:
    """The length of the loss's gradients for the first examples, by which a resumed set-up recognises the loss."""
    weights, batches = passes.network.adapter.tensors({}), data.examples(range(min(4, len(data))), converted=True)
    return float(sum(np.linalg.norm(each) for batch in batches for each in passes.pulls(weights, batch)))


def _draw_ensemble(passes: LabelledPasses, data: Data, earlier: list[Weights], settings: FitSettings) -> list[Member]:
    network, examples, random = passes.network, len(data), np.random.default_rng(0)
    weights, progress, first = sum(network.sizes), settings.workspace.progress, next(data.batches(1))
    count, width = _plan(network, examples, settings)
    tuned = count >= _FEWEST_TUNED and count * STEPS * BATCH * weights <= _WORK
    most = max(BATCH, _HELD_BYTES // sum(each.nbytes for each in leaves(first)))
    held = data.examples(random.permutation(examples)[: min(most, 2 * STEPS * BATCH)].tolist(), converted=True)
    drawn = draw_members(passes, held, [*earlier, {}], count, tuned=tuned, progress=progress)
    step = max(1, examples // int(np.clip(_WORK / weights, *_SCALED)))
    if step > 1 and len(held) >= examples // step:
        some: Iterable[Batch] = passes.rebatched(held[: examples // step], gradients=True)
    else:
        spread = (take(batch, batch.rows % step == 0) for batch in passes.batches(data))
        some = (batch for batch in spread if len(batch.rows))
    scales = shared_scales(passes, drawn[0], progress_bar(progress, "Scaling", "batch", some))
    sample = passes.rebatched(held[: min(_WHITENED, examples // step)], gradients=True)
    with blas_threads(1):
        bar = progress_bar(progress, "Whitening", "member", drawn)
        return [whitened_member(passes, changed, scales, sample, width, random) for changed in bar]


def _plan(network: Network, examples: int, settings: FitSettings) -> tuple[int, int]:
    """How many members, and how wide their sketches."""

    def size(width: int) -> int:
        """A member's bytes for the features and the solver."""
        return 2 * examples * width + 4 * min(examples, width) ** 2

    chosen = sum(network.sizes[place] for place in network.others)
    own = 4 * (chosen + 2 * sum(network.numbers))  # a member's bytes for its weights and signs
    affordable = min(_WORK / ((examples + STEPS * BATCH) * sum(network.sizes)), _BYTES / own)
    members = settings.members or (1 if settings.quick else int(np.clip(affordable, 2, MEMBERS)))
    width = min(sum(network.numbers), max(_NARROWEST, _NUMBERS // (MEMBERS // 2 if settings.quick else members)))
    while width >= 2 * _NARROWEST and min(members, MEMBERS // 4) * size(width) > _BYTES:
        width //= 2
    members = settings.members or min(members, max(2, int(_BYTES / size(width))))
    check_memory((members + 3) * (own + 4 * min(examples, width) ** 2))  # the features can go to a file
    return members, width


def _damping(network: Network, examples: int, width: int) -> float:
    """The more weights a network has for each example, the more closely it fits each, as a less damped model does.

    But a narrow sketch makes unrelated examples look similar, which calls for more damping.
    """
    fitting = DAMPING * min(1.0, _ROOMY * examples / sum(network.sizes)) ** (2 / 3)
    return max(fitting, 4 * examples / width * (width < sum(network.numbers)))


def _solve(network: Network, features: list[np.ndarray], damping: float) -> tuple[list[Solver], list[np.ndarray]]:
    def solve(own: np.ndarray) -> tuple[Solver, np.ndarray]:
        least, device = 1e-7 * len(own), device_of(network.backend)  # above the rounding errors of H
        solver = Solver.fit(own, max(damping, least) * (mean_square(own) or 1.0), device)
        return solver, np.sqrt(np.maximum(solver.shares(own, device), 1e-6))

    solvers, shares = zip(*side_by_side(solve, features), strict=True)
    return list(solvers), list(shares)
