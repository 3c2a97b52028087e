"""A user's model as the library needs it: its logits, and each example's gradient in a form that can be sketched."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from mrin.attribution.adapters.adapter import Adapter, Call
from mrin.attribution.adapters.taps import Outer, Sides, folded, is_shared, projected
from mrin.attribution.batching import ForEachExample, examples_at_once, on_arrays
from mrin.attribution.library.model_structure import ModelStructure, agree, as_vectors
from mrin.attribution.trees import leaves
from mrin.errors import InputError

_TINY = 1e-30
_LEAST_GAP = 2**-25  # between a float32 and 1

Calls = list[tuple[Any, Call]]  # layers and their calls, in order


class Forward(NamedTuple):
    """For a batch, from a model with one vector of outputs."""

    outputs: np.ndarray
    logits: np.ndarray
    inputs: np.ndarray  # of its chain of Dense layers, if it has one
    counts: np.ndarray  # 0 for an example that is masked out of the loss, and 1 for any other


class Gradients(NamedTuple):
    """For each example of a batch, the gradient of one weighted sum of its logits."""

    inputs: list[np.ndarray]  # of each plain Dense layer
    slopes: list[np.ndarray]  # at its output; the outer product of the two is its weights' gradient
    others: list[np.ndarray]  # (examples, numbers) for each other array of weights, or the one sketch of them all


class Sketch(NamedTuple):
    """How one example's gradients of all the `others` become a few numbers."""

    factors: Any  # one for each of their `numbers`, with a random sign
    bases: dict[int, list[Any]]  # by place: what a matrix is first multiplied by, on either side
    width: int


class Network:
    """A model whose logits are a list with one array for each head. Structured outputs are used as they are.

    Attributes:
        plain: The Dense layers whose gradients are kept as their two factors.
        others: The places of all other chosen weights.
        matrices: The shapes of those among them that are no vectors, as matrices, by place.
        large: Likewise, of the matrices whose gradients are projected.
        numbers: How many each of the `others` has in one example's gradient.
    """

    def __init__(self, adapter: Adapter, structure: ModelStructure) -> None:
        self.adapter, self.structure, self.backend, self.sizes = adapter, structure, adapter.backend, adapter.sizes
        self.plain = [adapter.dense[place] for place in structure.plain]
        factored = {place for dense in self.plain for place in dense.places}
        self.others = [place for place in structure.chosen if place not in factored]
        self._forward = self.backend.compiled(self._vector_forward if structure.outputs else self._heads_forward)
        self._last_layer = self.backend.compiled(self._last_forward)
        self._sketches: dict[int, Callable[..., Any]] = {}  # by their width
        self._summed = self.backend.compiled(partial(self._gradients_of, self.others), batched=True)
        self.use_taps(structure.tapped)

    def use_taps(self, places: list[int]) -> None:
        """The gradients of these weights come from taps, and those of the rest are taken one example at a time."""
        self.structure = replace(self.structure, tapped=[place for place in self.others if place in places])
        tapped = set(self.structure.tapped)
        self._taps = {id(tap.layer): tap for tap in self.adapter.taps if tapped & {*tap.places}}
        shapes = {at: tuple(self.adapter.variables[at].shape) for at in self.others}
        self.matrices = {at: (self.sizes[at] // own[-1], own[-1]) for at, own in shapes.items() if len(own) > 1}
        for tap in (each for each in self._taps.values() if each.kind != "scale" and each.places[0] in tapped):
            self.matrices[tap.places[0]] = tap.shape
        self.large = {at: shape for at, shape in self.matrices.items() if at in tapped and projected(shape) != shape}
        self.numbers = [
            math.prod(projected(self.large[at])) if at in self.large else self.sizes[at] for at in self.others
        ]
        self._untapped = [place for place in self.others if place not in tapped]
        self._together = self.backend.compiled(self._tapped_gradients, batched=True)
        self._sparsely = self.backend.compiled(partial(self._tapped_gradients, sparse=True), batched=True)
        self._squares = self.backend.compiled(self._side_squares, batched=True)
        self._moments = self.backend.compiled(self._side_moments, batched=True)
        self._one_by_one = ForEachExample(self.backend, self._untapped_gradients)

    def link(self, logits: Any) -> Any:
        """The model's outputs, as a tensor."""
        if self.structure.link == "own":
            return self.adapter.activate(self.adapter.dense[self.structure.last or 0], logits)
        return self.backend.activation(self.structure.link)(logits)

    def batch_size(self, batch: Any, *, gradients: bool = True) -> int:
        """How many examples like those of `batch` to take at a time.

        A large model spends a small batch's time on reading its weights, so a batch may take about as much memory.
        """
        return examples_at_once(self.backend, batch, gradients * sum(self.numbers), sum(self.sizes) * 5 // 4)

    def logits(self, weights: list[Any], batch: Any) -> list[np.ndarray]:
        return self.masked_logits(weights, batch)[0]

    def masked_logits(self, weights: list[Any], batch: Any) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """At some `weights`: the logits, and for each of them 0 if the loss leaves it out and 1 otherwise."""
        return on_arrays(self.backend, partial(self._forward, weights), batch)[:2]

    def forward(self, batch: Any) -> Forward:
        run = partial(self._forward, self.adapter.tensors({}))
        (logits,), (mask,), outputs, linked, inputs = on_arrays(self.backend, run, batch)
        if logits.shape[1] != self.structure.outputs:
            raise InputError(
                "the model's outputs differ in length; for a sequence, use the shape (examples, positions, values)"
            )
        if not np.isfinite(logits).all():
            raise InputError("the model's output is NaN or infinite")
        if not agree(linked, outputs, self.structure.tolerance):
            raise InputError("the model does not apply the same activation to its last layer for all inputs")
        if (mask != mask[:, :1]).any():
            raise InputError(
                "the model masks only some of an example's outputs; use the shape (examples, positions, values)"
            )
        return Forward(outputs, logits, inputs, mask[:, 0])

    def last_layer(self, weights: list[Any], batch: Any) -> list[np.ndarray]:
        """At some `weights`: the inputs of the Dense layer that gives the logits, and those."""
        return on_arrays(self.backend, partial(self._last_layer, weights), batch)

    def gradients(
        self,
        weights: list[Any],
        sides: Sequence[Sides],
        batch: Any,
        directions: list[np.ndarray],
        sketch: Sketch | None = None,
    ) -> Gradients:
        """At some `weights`, each example's gradient of its `directions` · its logits.

        `sides` project the `large` matrices.
        """

        def of_tensors(given: Any) -> tuple:
            together = self._sparsely if sketch and not sketch.bases else self._together
            inputs, slopes, tapped = together(weights, sides, given) if self.plain or self._taps else ([], [], [])
            untapped = self._one_by_one.of_tensors(weights, batch=given) if self._untapped else []
            found = dict(zip([*self.structure.tapped, *self._untapped], [*tapped, *untapped], strict=True))
            others = [found[place] for place in self.others]
            return inputs, slopes, [self._sketcher(sketch.width)(*sketch[:2], others)] if sketch else others

        return Gradients(*on_arrays(self.backend, of_tensors, (batch, directions)))

    def side_squares(self, weights: list[Any], batch: Any, directions: list[np.ndarray]) -> list[Sides]:
        """For each `large` matrix: the squares of a batch's gradients, summed along its rows and along its columns."""
        backend = self.backend
        return backend.to_arrays(self._squares(weights, backend.to_tensors((batch, directions)))) if self.large else []

    def side_moments(
        self, weights: list[Any], sides: dict[int, Sides], batch: Any, directions: list[np.ndarray]
    ) -> dict[int, Sides]:
        """For the `large` matrices that are given `sides`: the second moments of both sides of their projections."""
        return self.backend.to_arrays(self._moments(weights, sides, self.backend.to_tensors((batch, directions))))

    def summed_gradients(self, weights: list[Any], batch: Any, directions: list[np.ndarray]) -> list[np.ndarray]:
        """The gradients of the `others`, summed over a `batch`."""
        return self.backend.to_arrays(self._summed(weights, self.backend.to_tensors((batch, directions))))

    def own_gradients(self, places: list[int], batch: Any, directions: list[np.ndarray]) -> list[np.ndarray]:
        """The gradients of the sum over a whole `batch`, computed by the framework as in training."""
        backend = self.backend

        def total(_: list[Any]) -> tuple[Any, tuple]:
            return self._along(self._call(None, backend.to_tensors(batch))[1], backend.to_tensors(directions)), ()

        return backend.to_arrays(backend.own_gradients(total, [], [self.adapter.variables[at] for at in places])[0])

    @cached_property
    def top(self) -> "Network":
        """The chain of Dense layers as a model of its own, which spares a frozen backbone's work."""
        adapter, own = self.adapter.stack(self.plain), self.structure
        kernels = list(adapter.dense)
        return Network(
            adapter, ModelStructure(adapter.trainable, kernels, kernels[-1], "linear", True, own.outputs, own.tolerance)
        )

    def _call(
        self, weights: Sequence[Any] | None, batch: Any, layers: Sequence[Any] = (), change: Any = None
    ) -> tuple[list[Any], list[Any], Calls]:
        """Outputs, logits, and the calls of some `layers`, whose sums go through `change`."""
        adapter, ops, link = self.adapter, self.backend.ops, self.structure.link
        last = None if self.structure.last is None else adapter.dense[self.structure.last].layer
        recorded: Calls = []
        with ExitStack() as stack:
            for layer in layers:
                stack.enter_context(adapter.hooked(layer, recorded, change))
            final = recorded if last is None or any(layer is last for layer in layers) else []
            if final is not recorded:
                stack.enter_context(adapter.hooked(last, final))
            outputs = adapter.call(weights, batch)
        if not self.structure.outputs:
            return outputs, [ops.cast(each, "float32") for each in outputs], recorded
        logits = as_vectors(ops, outputs[0] if last is None else [call for own, call in final if own is last][-1].sums)
        if last is None and link in ("softmax", "sigmoid"):
            # With a sum in place of the maximum, TensorFlow adds it to the 1 first.
            rest = ops.log(ops.maximum(1 - logits, _LEAST_GAP)) if link == "sigmoid" else 0
            logits = ops.log(logits + _TINY) - rest
        return outputs, [logits], recorded

    def _heads_forward(self, weights: Sequence[Any], batch: Any) -> tuple[Any, ...]:
        outputs, logits, _ = self._call(weights, batch)
        return logits, [self.adapter.mask(each) for each in outputs]

    def _vector_forward(self, weights: Sequence[Any], batch: Any) -> tuple[Any, ...]:
        ops, first = self.backend.ops, [self.plain[0].layer] if self.structure.chain else []
        (outputs,), (logits,), recorded = self._call(weights, batch, first)
        mask, outputs = (as_vectors(ops, each) for each in (self.adapter.mask(outputs), outputs))
        inputs = ops.cast(recorded[0][1].inputs, "float32") if recorded else logits[:, :0]
        return [logits], [mask], outputs, self.link(logits), inputs

    def _last_forward(self, weights: Sequence[Any], batch: Any) -> list[Any]:
        _, logits, recorded = self._call(weights, batch, [self.adapter.dense[self.structure.last or 0].layer])
        return [as_vectors(self.backend.ops, recorded[-1][1].inputs), *logits]

    def _along(self, logits: list[Any], directions: list[Any]) -> Any:
        return sum(self.backend.ops.sum(each * direction) for each, direction in zip(logits, directions, strict=True))

    def _backward(self, weights: list[Any], given: Any) -> tuple[dict[int, Any], dict[int, list[Any]]]:
        """One pass: by layer, the plain ones' inputs and slopes; and by place, the gradient of each tapped use."""
        ops, (batch, directions) = self.backend.ops, given
        examples, called = ops.shape(leaves(directions)[0])[0], list[int]()
        layers = [each.layer for each in self.plain] + [each.layer for each in self._taps.values()]

        def for_each(values: Any, shared: bool) -> Any:
            return ops.broadcast_to(values, (examples, *ops.shape(values)[1:])) if shared else values

        def asked(mark: Callable[[Any], Any]) -> tuple[Any, Any]:
            _, logits, recorded = self._call(weights, batch, layers, lambda sums: mark(for_each(sums, is_shared(sums))))
            called[:] = [id(layer) for layer, _ in recorded]
            calls = [(for_each(call.inputs, call.inputs.shape[0] == 1), call.sums) for _, call in recorded]
            return self._along(logits, directions), calls

        plain, uses = {}, {place: list[Any]() for place in self.structure.tapped}
        for slopes, (inputs, sums), layer in zip(*self.backend.slopes(asked), called, strict=True):
            if layer not in self._taps:
                plain[layer] = ops.cast(inputs, "float32"), ops.cast(slopes, "float32")
                continue
            for place, found in self._taps[layer].gradients(ops, examples, inputs, sums, slopes, weights).items():
                uses.get(place, []).append(found)
        return plain, uses

    def _tapped_gradients(
        self, weights: list[Any], sides: Sequence[Sides], given: Any, *, sparse: bool = False
    ) -> tuple[list[Any], ...]:
        """With `sparse`, the gradient of a table that is only looked up stays a list of an `Outer`'s two fields."""
        (plain, uses), by_place = self._backward(weights, given), dict(zip(self.large, sides, strict=True))

        def formed(place: int, use: Any) -> Any:
            is_matrix = isinstance(use, Outer)
            return use.formed(self.backend.ops, self.matrices[place], by_place.get(place)) if is_matrix else use

        def summed(place: int, first: Any, *rest: Any) -> Any:
            if (
                sparse
                and not rest
                and place not in by_place
                and isinstance(first, Outer)
                and len(first.left.shape) == 2
            ):
                return list(first)
            return sum((formed(place, use) for use in rest), formed(place, first))

        pairs = [plain[id(dense.layer)] for dense in self.plain]
        return [each[0] for each in pairs], [each[1] for each in pairs], [summed(at, *own) for at, own in uses.items()]

    def _side_squares(self, weights: list[Any], given: Any) -> list[Any]:
        uses = self._backward(weights, given)[1]
        squares = ([use.squares(self.backend.ops, shape) for use in uses[place]] for place, shape in self.large.items())
        return [tuple(map(sum, zip(*each, strict=True))) for each in squares]

    def _side_moments(self, weights: list[Any], sides: dict[int, Sides], given: Any) -> dict[int, Any]:
        ops, uses = self.backend.ops, self._backward(weights, given)[1]
        moments = {at: [use.moments(ops, self.large[at], own) for use in uses[at]] for at, own in sides.items()}
        return {at: tuple(map(sum, zip(*each, strict=True))) for at, each in moments.items()}

    def _untapped_gradients(self, weights: list[Any], example: Any) -> list[Any]:
        ops = self.backend.ops
        return [ops.reshape(each, (-1,)) for each in self._gradients_of(self._untapped, weights, example)]

    def _gradients_of(self, places: list[int], weights: list[Any], given: Any) -> list[Any]:
        def asked(arrays: list[Any]) -> tuple[Any, tuple]:
            varied = dict(enumerate(weights)) | dict(zip(places, arrays, strict=True))
            return self._along(self._call(list(varied.values()), given[0])[1], given[1]), ()

        found = self.backend.gradients(asked, [weights[place] for place in places])[0]
        return [self.backend.ops.cast(each, "float32") for each in found]

    def _sketcher(self, width: int) -> Callable[..., Any]:
        ops = self.backend.ops

        def sketch(factors: Any, bases: dict[int, list[Any]], gradients: list[Any]) -> Any:
            found = dict(zip(self.others, gradients, strict=True))
            for place, (left, right) in bases.items():
                turned = ops.einsum("erc,cj->erj", ops.reshape(found[place], (-1, *self.matrices[place])), right)
                found[place] = ops.reshape(ops.einsum("erj,ri->eij", turned, left), (-1, self.sizes[place]))
            parts, arrays, starts = [], list(found.values()), [0, *accumulate(self.numbers)]
            for is_sparse, group in groupby(range(len(arrays)), lambda at: isinstance(arrays[at], list)):
                run = list(group)
                if is_sparse:
                    parts += [Outer(*arrays[at]).sketched(ops, factors, starts[at], width) for at in run]
                else:
                    first, end = starts[run[0]], starts[run[-1] + 1]
                    values = ops.concatenate([arrays[at] for at in run], axis=1) * factors[first:end]
                    parts.append(ops.roll(folded(ops, values, width), first % width, axis=1))
            return sum(parts[1:], parts[0])

        if width not in self._sketches:
            self._sketches[width] = self.backend.compiled(sketch, batched=True)
        return self._sketches[width]
