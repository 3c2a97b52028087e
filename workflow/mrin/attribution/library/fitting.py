"""Fitting the library's `influence` to a trained model with one vector of outputs.

Near its weights, a network is a linear model of its gradients. `members.py` makes those features, and `refit.py` fits
that linear model with each example left out. A model that is linear to begin with goes to `linear.py`, unless it is a
classifier that is far from its optimum and has under ten examples for each input.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from mrin import __version__
from mrin.attribution import linear
from mrin.attribution.adapters.adapter import Interface, Loss
from mrin.attribution.devices import device_of
from mrin.attribution.library.data import Data
from mrin.attribution.library.guard import check_gradients
from mrin.attribution.library.heads import Head
from mrin.attribution.library.inputs import Form
from mrin.attribution.library.losses import TrainingLoss, VectorLoss, example_weights
from mrin.attribution.library.members import Member, tolerated_noise, with_ones
from mrin.attribution.library.model_structure import ModelStructure
from mrin.attribution.library.network import Network
from mrin.attribution.library.passes import Predicted, sample_of, sketch
from mrin.attribution.library.progress import progress_bar
from mrin.attribution.library.workspace import Workspace
from mrin.attribution.linear import LinearRefit
from mrin.attribution.refit import Refit
from mrin.attribution.solver import in_blocks
from mrin.attribution.threads import blas_threads, side_by_side
from mrin.attribution.trees import leaves
from mrin.attribution.wrong_labels import LabelCheck
from mrin.errors import InputError
from mrin.memory import spare_memory

MEMBERS, WIDTH = 10, 1024
NARROW = 512  # the width when quick, and when memory is short: many narrow members beat a few wide ones
HEAD_DAMPINGS = {"softmax": 0.18, "sigmoid": 0.25, "linear": 0.8}
_MANY = 5000  # examples, beyond which the damping grows with the root of their number
_WORK = 3.5e10  # examples × weights × members, beyond which there are fewer members
_ENSEMBLE_BYTES = 1.5e9  # and so too beyond this, for all of them
_SAMPLE = 256  # examples that the sketches are fitted to, or a quarter as many for a large network
MIN_CORRELATION = 0.5  # the least correlation of a member's logits with the network's
_LAYOUT = 3  # of the files in a workspace's folder
_SLACK = 0.05  # a linear model with more is not at its optimum


@dataclass(frozen=True)
class FitSettings:
    """The options of `mrin.attribute` that set its cost. Those that are None are chosen from the size of the job."""

    members: int | None = None
    quick: bool = False
    damping: float | None = None
    workspace: Workspace = field(default_factory=Workspace)


@dataclass(frozen=True)
class Fitted:
    """All that is stored beside the model."""

    structure: ModelStructure
    form: Form
    head: Head
    checksum: int
    on_top: bool  # whether the members are of the chain of Dense layers alone
    ensemble: list[Member]
    refits: list[Refit]  # one for each member
    exact: list[LinearRefit]  # or this one
    gain: float  # from the refits' logits to the model's
    loss: str  # its name
    logits: np.ndarray  # of the training examples, like the next three
    targets: np.ndarray
    labels: np.ndarray  # as the loss takes them
    weights: np.ndarray
    check: LabelCheck | None = None  # it is made when it is first needed, and always stored
    interface: Interface = field(default_factory=Interface)
    firmness: np.ndarray = field(default_factory=lambda: np.ones(1))


def check_resumable(
    settings: FitSettings, network: Network, data: Data, earlier: Sequence[dict[int, np.ndarray]]
) -> None:
    """Refuse to resume from a folder that a different call has created."""
    workspace = settings.workspace
    options = __version__, _LAYOUT, network.structure.chosen, settings.members, settings.quick, settings.damping
    workspace.require("another model", lambda: str(network.adapter.checksum()))
    workspace.require("other options or another release", lambda: str(options))
    workspace.require("other checkpoints", lambda: str([zlib.crc32(each.tobytes()) for each in leaves(list(earlier))]))
    workspace.check_data(data)


def fit_predictions(
    network: Network,
    data: Data,
    predicted: Predicted,
    loss: VectorLoss,
    settings: FitSettings,
    *,
    earlier: Sequence[dict[int, np.ndarray]] = (),
    class_weight: Any = None,
) -> Fitted:
    """Fit the refits, given the network's predictions for its training data. `earlier` are checkpoints' weights."""
    head = loss.head(network.structure.link, data.labels())
    targets, labels, counts = loss.read(head, data.labels())
    if not loss.loss.weighs and (data.weights is not None or class_weight is not None):
        raise InputError("a torch loss takes no sample_weight or class_weight; give class weights to the loss itself")
    weights = example_weights(head, targets, data.weights, class_weight) * counts * predicted.counts
    if not weights.any():
        raise InputError("no example counts in the loss: each one is masked, is ignored or has the weight 0")
    objective = TrainingLoss(loss, network.link, head, labels, weights, predicted.logits)
    settings.workspace.require("another loss or other weights", lambda: objective(predicted.logits)[0])
    members: list[Member] = []
    refits: list[Refit] = []
    if not (exact := _exact_refits(network, predicted.inputs, objective, settings.damping)):
        members, features = _features(network, data, predicted, earlier, settings)
        damping = settings.damping or HEAD_DAMPINGS[head.kind] * max(1.0, len(data) / _MANY) ** 0.5
        refits = _refits(network, features, objective, damping, settings.workspace)
    is_linear = head.kind == network.structure.link == "linear"
    return Fitted(
        structure=network.structure,
        form=data.form,
        head=head,
        checksum=network.adapter.checksum(),
        on_top=predicted.inputs is not None,
        ensemble=members,
        refits=refits,
        exact=exact,
        gain=_gain(predicted.logits, refits, head),
        loss=loss.name,
        logits=predicted.logits,
        targets=targets,
        labels=labels,
        weights=weights,
        interface=network.adapter.interface,
        firmness=_firmness(objective, predicted.logits, targets, weights) if is_linear else np.ones(1),
    )


def with_damping(network: Network, old: Fitted, given: Loss, damping: float) -> Fitted:
    """Fit the refits again with another `damping`, on the same features and with the same loss."""
    loss = VectorLoss(network.backend, given, old.head.units, old.labels)
    objective = TrainingLoss(loss, network.link, old.head, old.labels, old.weights, old.logits)
    refits = _refits(network, [each.features for each in old.refits], objective, damping, Workspace())
    exact = [_fit_exactly(network, each.inputs(), objective, damping) for each in old.exact]
    return replace(old, refits=refits, exact=exact, gain=_gain(old.logits, refits, old.head))


def require_gradient(features: list[np.ndarray]) -> None:
    if not any(block.any() for own in features for block in in_blocks(own)):
        raise InputError("no gradient reaches the chosen layers, so no example can influence them")


def check_memory(needed: int) -> None:
    if needed > (free := spare_memory()):
        raise InputError(
            f"this needs {needed / 2**30:.1f} GiB of memory, but {free / 2**30:.1f} is free; try quick=True"
        )


def _refits(
    network: Network, features: list[np.ndarray], objective: TrainingLoss, damping: float, workspace: Workspace
) -> list[Refit]:
    def refit(at: int) -> Refit:
        fit = partial(Refit.fit, features[at], objective, damping, device_of(network.backend))
        return workspace.cached(f"refit-{at}", Refit, fit, features=features[at])

    fits = side_by_side(refit, range(len(features)))
    return list(progress_bar(workspace.progress, "Refitting", "member", fits, len(features)))


def _exact_refits(
    network: Network, inputs: np.ndarray | None, objective: TrainingLoss, damping: float | None
) -> list[LinearRefit]:
    """A list with the exact refit of a linear model, or an empty list if the model needs an ensemble."""
    if inputs is None or not _is_linear(network, len(inputs)):
        return []
    refit = _fit_exactly(network, with_ones(inputs, network.plain[0].use_bias), objective, damping)
    # A wide classifier that was stopped early is not at an optimum, and an ensemble predicts it better.
    wide = len(inputs) < 10 * inputs.shape[1]
    return [] if objective.classifies and wide and refit.slack > _SLACK else [refit]


def _features(
    network: Network, data: Data, predicted: Predicted, earlier: Sequence[dict[int, np.ndarray]], settings: FitSettings
) -> tuple[list[Member], list[np.ndarray]]:
    """The members, and the training examples' features under each."""
    if predicted.inputs is not None:
        network, earlier = network.top, _on_top(network, earlier)
        data = Data(network.adapter, predicted.inputs)
    sample = sample_of(network, data, _SAMPLE // 4 if sum(network.sizes) > 1e6 else _SAMPLE)
    check_gradients(network, next(data.batches(4)).x)
    draw = partial(_draw_ensemble, network, len(data), sample, earlier, settings)
    members = settings.workspace.cached("members", list[Member], draw)
    features = sketch(network, data, members, settings.workspace)
    require_gradient(features)
    return members, features


def _on_top(network: Network, earlier: Sequence[dict[int, np.ndarray]]) -> list[dict[int, np.ndarray]]:
    order = [place for layer in network.plain for place in layer.places]
    return [{order.index(place): weight for place, weight in each.items()} for each in earlier]


def _is_linear(network: Network, examples: int) -> bool:
    """Whether the model trains only one small Dense layer, and has enough examples to determine it."""
    layer, *others = network.plain
    return (
        not others
        and len(network.adapter.trainable) == len(layer.places)
        and (layer.inputs + layer.use_bias) * layer.units <= linear.MAX_WEIGHTS
        and layer.units <= linear.MAX_OUTPUTS
        and examples > layer.inputs + 1
    )


def _fit_exactly(network: Network, inputs: np.ndarray, objective: TrainingLoss, damping: float | None) -> LinearRefit:
    kernel, *bias = network.top.adapter.weights()
    weights = np.vstack([network.adapter.as_kernel(kernel), *bias])
    return LinearRefit.fit(inputs, weights, objective, bias=network.plain[0].use_bias, damping=damping)


def _draw_ensemble(
    network: Network,
    examples: int,
    sample: list[Any],
    earlier: Sequence[dict[int, np.ndarray]],
    settings: FitSettings,
) -> list[Member]:
    chosen = sum(network.sizes[place] for place in network.structure.chosen)
    narrow = settings.quick or 4 * examples * MEMBERS * WIDTH > _ENSEMBLE_BYTES
    width = min(NARROW if narrow else WIDTH, 1 << (4 * chosen).bit_length())
    each = 4 * examples * width + 16 * chosen  # a member's bytes: its features; its weights and signs, also as tensors
    affordable = min(_WORK / (examples * sum(network.sizes)), _ENSEMBLE_BYTES / each)
    members = settings.members or (1 if settings.quick else int(min(max(affordable, 2), MEMBERS)))
    check_memory(members * 22 * chosen + 32 * examples * network.structure.outputs)  # the features can go to a file
    random = np.random.default_rng(0)
    noise = tolerated_noise(network, sample, MIN_CORRELATION, random)
    starts = [*earlier, {}]
    spread = np.linspace(0, len(starts) - 1, members).round().astype(int)
    bar = progress_bar(settings.workspace.progress, "Drawing", "member", spread)
    with blas_threads(1):
        return [Member.draw(network, starts[at], noise, width, sample, random) for at in bar]


def _firmness(objective: TrainingLoss, logits: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Example weights that give squared error the gradients of the model's own loss, which may discount outliers."""
    slopes, errors = (np.linalg.norm(each, axis=1) for each in (objective(logits)[1], logits - targets))
    ratios = slopes[slopes > 0] / (errors * weights)[slopes > 0].clip(1e-30)
    firmness = np.ones(len(slopes))
    firmness[slopes > 0] = np.minimum(ratios / np.median(ratios), 1) if len(ratios) else 1
    return firmness


def _gain(logits: np.ndarray, refits: list[Refit], head: Head) -> float:
    """How much surer a classifier is than its damped refits, so that scores are in its own log-odds."""
    if head.kind == "linear" or not refits:
        return 1.0
    refitted = np.mean([each.features @ each.weights for each in refits], axis=0)
    both = (each - each.mean(axis=1, keepdims=True) * (head.kind == "softmax") for each in (logits, refitted))
    own, other = (float(np.linalg.norm(each)) for each in both)
    return own / other if own and other else 1.0
