"""What one trial call shows of a model: where its logits are, and which Dense layers are plain ones.

Whatever a layer's type or settings suggest is checked against the numbers that it computes.
"""

from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mrin.attribution.adapters.adapter import Adapter, Call, Dense
from mrin.attribution.sketching import random_signs
from mrin.attribution.trees import count
from mrin.errors import InputError

MAX_UNITS = 4096  # of one vector of outputs; more are explained as a sequence's are


class ModelStructure(msgspec.Struct, frozen=True):
    """Weights are given by their places in the adapter's `variables`, and a Dense layer by its kernel's."""

    chosen: list[int]  # the weights that influence goes through
    plain: list[int]  # the chosen Dense layers that take one vector per example, once, and do nothing unusual
    last: int | None  # the Dense layer that gives the logits; without one, they are worked out from the outputs
    link: str  # from logits to outputs: the name of an activation, or `own` for the last layer's
    chain: bool  # whether the plain layers are all that is chosen, and lead straight to the logits
    outputs: int  # their number, or 0 if they are not one vector for each example
    tolerance: float  # of rounding, relative to the largest value
    tapped: list[int] = []  # those other chosen weights whose gradients come from taps


class Trial(NamedTuple):
    """The model's results for one batch."""

    outputs: list[np.ndarray]  # each head's
    masks: list[np.ndarray]
    calls: dict[int, Call]  # of the Dense layers that were called just once, in the order of their calls
    tappable: list[int]  # the weights of the taps whose calls had shapes that suit them

    @property
    def is_vector(self) -> bool:
        """Whether an example has one vector of outputs, which counts as a whole or not at all."""
        shape, mask = self.outputs[0].shape[1:], self.masks[0].reshape(len(self.masks[0]), -1)
        flat = sum(size != 1 for size in shape) <= 1 and mask.shape[1] <= MAX_UNITS
        return len(self.outputs) == 1 and flat and bool((mask == mask[:, :1]).all())

    @property
    def vectors(self) -> np.ndarray:
        return self.outputs[0].reshape(len(self.outputs[0]), -1).astype(np.float32)


def try_out(adapter: Adapter, batch: Any) -> Trial:
    if not adapter.variables:
        raise InputError("the model has no weights yet; train or load it first")
    backend = adapter.backend
    recorded: list[tuple[Any, Call]] = []
    layers = [each.layer for each in adapter.dense.values()] + [each.layer for each in adapter.taps]
    with ExitStack() as stack:
        for layer in {id(each): each for each in layers}.values():
            stack.enter_context(adapter.hooked(layer, recorded))
        try:
            heads = adapter.call(adapter.tensors({}), backend.to_tensors(batch))
        except (RuntimeError, TypeError, IndexError) as error:
            raise InputError(f"the model does not take these inputs: {error}") from error
    outputs, masks = backend.to_arrays([heads, [adapter.mask(each) for each in heads]])
    if any(each.shape[:1] != (count(batch),) for each in outputs):
        raise InputError("the first axis of each of the model's outputs must be the examples")
    by_layer: dict[int, list[Call]] = {}
    for layer, call in recorded:
        by_layer.setdefault(id(layer), []).append(call)
    places, calls = {id(dense.layer): place for place, dense in adapter.dense.items()}, {}
    for layer, (call, *more) in by_layer.items():
        if layer in places and not more and call.sums is not None:
            try:
                calls[places[layer]] = Call(*backend.to_arrays(list(call)))
            except Exception:  # called inside a traced loop, whose values are gone: each backend has its own error
                continue
    called = [(tap, by_layer[id(tap.layer)]) for tap in adapter.taps if id(tap.layer) in by_layer]
    unfit = {
        at for tap, own in called for at in tap.places if not all(tap.fits(*each[:2], count(batch)) for each in own)
    }
    return Trial(outputs, masks, calls, sorted({at for tap, _ in called for at in tap.places} - unfit))


def examine(adapter: Adapter, batch: Any, trial: Trial, layers: Any, *, probabilities: bool) -> ModelStructure:
    """For a model with one vector of outputs. `probabilities` says that the loss takes the outputs as such."""
    chosen, tolerance, calls = chosen_weights(adapter, layers), rounding(adapter), trial.calls
    plain = [
        place
        for place, call in calls.items()
        if {*adapter.dense[place].places} <= {*chosen} and _is_plain(adapter, adapter.dense[place], call, count(batch))
    ]
    last, link = _find_logits(adapter, trial, probabilities)
    if last is not None and link == "linear" and not _passes_unchanged(adapter, batch, last, calls[last].sums):
        last = None
    plain, reached = _factored(adapter, batch, trial, plain)
    chain = (
        last in plain[-1:]
        and sum(len(adapter.dense[place].places) for place in plain) == len(chosen)
        and all(np.array_equal(calls[a].outputs, calls[b].inputs) and a in reached for a, b in pairwise(plain))
    )
    return ModelStructure(chosen, plain, last, link, chain, trial.vectors.shape[1], tolerance, trial.tappable)


def chosen_weights(adapter: Adapter, layers: Any) -> list[int]:
    if not (chosen := adapter.choose(layers)):
        raise InputError("every layer is frozen, so no example can influence the model")
    return chosen


def rounding(adapter: Adapter) -> float:
    return 0.05 if adapter.narrow else 0.01  # a GPU may multiply with ten bits


def as_vectors(ops: Any, outputs: Any) -> Any:
    """A head's tensor as (examples, outputs)."""
    return ops.cast(ops.reshape(outputs, (ops.shape(outputs)[0], -1)), "float32")


def agree(first: np.ndarray, second: np.ndarray, tolerance: float) -> bool:
    return first.shape == second.shape and bool(np.abs(first - second).max() <= tolerance * np.abs(second).max())


def _is_plain(adapter: Adapter, dense: Dense, call: Call, examples: int) -> bool:
    if len(dense.places) != 1 + dense.use_bias or call.inputs.shape[:-1] != (examples,):
        return False
    backend, tolerance = adapter.backend, rounding(adapter)
    kernel, *bias = backend.to_arrays([adapter.variables[place] for place in dense.places])
    sums = call.inputs @ adapter.as_kernel(kernel) + sum(bias)
    activated = backend.to_arrays(adapter.activate(dense, backend.to_tensors(call.sums)))
    return agree(sums, call.sums, tolerance) and agree(activated, call.outputs, tolerance)


def _factored(adapter: Adapter, batch: Any, trial: Trial, places: list[int]) -> tuple[list[int], list[int]]:
    """Those of some Dense layers whose own call accounts for their whole gradient, and those that have any.

    It does not where another layer also uses the weights, as a tied decoder does. The last layer's sums stand in for
    the outputs where they can, since a saturated activation passes no gradient on.
    """
    if not places:
        return [], []
    backend, layers = adapter.backend, [adapter.dense[place] for place in places]
    random, final = np.random.default_rng(0), list(trial.calls)[-1]
    directions = [
        random_signs(each.size, random).reshape(each.shape) for each in (trial.vectors, trial.calls[final].sums)
    ]

    def total(shifts: list[Any]) -> tuple[Any, tuple]:
        recorded: list[tuple[Any, Call]] = []
        with ExitStack() as stack:
            stack.enter_context(adapter.hooked(adapter.dense[final].layer, recorded))
            for dense, shift in zip(layers, shifts, strict=True):
                stack.enter_context(adapter.hooked(dense.layer, [], partial(_shifted, backend.ops, shift)))
            ends = as_vectors(backend.ops, adapter.call(None, backend.to_tensors(batch))[0]), recorded[-1][1].sums
        pairs = zip(ends, backend.to_tensors(directions), strict=True)
        return sum(backend.ops.sum(backend.ops.cast(end, "float32") * direction) for end, direction in pairs), ()

    shifts = backend.to_tensors([np.zeros((count(batch), each.units), np.float32) for each in layers])
    variables = [adapter.variables[place] for each in layers for place in each.places]
    found = backend.to_arrays(backend.own_gradients(total, shifts, variables)[0])
    gradients, whole = iter(found[len(layers) :]), []
    for dense, slopes in zip(layers, found, strict=False):
        kernel, *bias = (next(gradients) for _ in dense.places)
        product = trial.calls[dense.places[0]].inputs.T @ slopes
        same = all(np.abs(each - slopes.sum(axis=0)).max() <= rounding(adapter) * np.abs(slopes).max() for each in bias)
        whole += dense.places[:1] * (same and agree(product, adapter.as_kernel(kernel), rounding(adapter)))
    return whole, [place for place, slopes in zip(places, found, strict=False) if slopes.any()]


def _passes_unchanged(adapter: Adapter, batch: Any, place: int, sums: np.ndarray) -> bool:
    """Whether the model returns a layer's sums unchanged even if they are large. Small ones may hide a clip."""
    backend = adapter.backend
    shift = (100 + 2 * np.abs(sums).max()) * np.resize(np.array([-1, 1], np.float32), sums.shape)
    with adapter.hooked(adapter.dense[place].layer, [], partial(_shifted, backend.ops, backend.to_tensors(shift))):
        outputs = backend.to_arrays(adapter.call(adapter.tensors({}), backend.to_tensors(batch))[0])
    return agree(outputs, (sums + shift).reshape(outputs.shape), rounding(adapter))


def _shifted(ops: Any, shift: Any, sums: Any) -> Any:
    return sums + ops.cast(shift, sums.dtype)


def _find_logits(adapter: Adapter, trial: Trial, probabilities: bool) -> tuple[int | None, str]:
    backend, outputs = adapter.backend, trial.vectors
    for place, call in list(trial.calls.items())[-1:]:
        if call.sums.size == outputs.size:
            dense, sums = adapter.dense[place], backend.to_tensors(call.sums.reshape(outputs.shape))
            for link in "linear", "sigmoid", "softmax", "log_softmax", "own":
                if (link == "softmax" and outputs.shape[1] == 1) or (link == "linear" and dense.activation != link):
                    continue
                linked = adapter.activate(dense, sums) if link == "own" else backend.activation(link)(sums)
                if agree(backend.to_arrays(linked), outputs, 0.02 if adapter.narrow else 1e-5):
                    return place, link
    for link, chances in ("softmax", outputs), ("log_softmax", np.exp(np.minimum(outputs, 1))):
        if (chances >= 0).all() and outputs.shape[1] > 1 and np.allclose(chances.sum(axis=1), 1, atol=0.01):
            return None, link
    return None, "sigmoid" if probabilities and ((outputs >= 0) & (outputs <= 1)).all() else "linear"
