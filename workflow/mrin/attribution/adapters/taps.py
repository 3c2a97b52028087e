"""Per-example gradients of the usual layers, from one backward pass through a whole batch.

A matrix's gradient is a sum over positions of outer products: of the layer's input and the gradient at its sums, which
is called its slope here. That is several times as fast as a backward pass for each example, and lets a large matrix be
projected before its gradient is ever formed. A tap is only a guess at what a layer does, so it is used once it has been
checked against the framework's own gradient.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

LARGEST = 2**18  # numbers in one example's gradient of a matrix; a larger one is projected

# A factor for each row of a matrix, and one for each column. Two matrices may follow, which whiten its projection.
Sides = Sequence[Any]


class Window(NamedTuple):
    """Of a convolution. Each field has an entry for each spatial axis."""

    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    padding: list[tuple[int, int]] | None  # before and after, or None for "same"

    def patches(self, ops: Any, inputs: Any, lengths: Any) -> Any:
        """(examples, positions, window, channels), from `inputs` with the channels last and the output's `lengths`."""
        examples, *given, channels = ops.shape(inputs)
        spans = [(size - 1) * step for size, step in zip(self.sizes, self.dilations, strict=True)]
        padding = self.padding or [(span, span) for span in spans]
        numbers = np if all(isinstance(each, int) for each in (*given, *lengths)) else ops
        places = np.zeros((1, 1), np.int32)  # (positions, window), in the padded inputs laid out flat
        for axis, (size, stride, step) in enumerate(zip(self.sizes, self.strides, self.dilations, strict=True)):
            starts = numbers.arange(lengths[axis], dtype="int32") * stride
            if self.padding is None:
                missing = (lengths[axis] - 1) * stride + spans[axis] + 1 - given[axis]
                starts = starts + spans[axis] - numbers.maximum(missing, 0) // 2
            own = starts[:, None] + step * np.arange(size, dtype=np.int32)
            both = own[None, :, None, :] + places[:, None, :, None] * (given[axis] + sum(padding[axis]))
            places = numbers.reshape(both, (-1, places.shape[1] * size))
        padded = ops.pad(inputs, [(0, 0), *padding, (0, 0)]) if any(map(any, padding)) else inputs
        found = ops.take(ops.reshape(padded, (examples, -1, channels)), numbers.reshape(places, (-1,)), axis=1)
        return ops.reshape(found, (examples, -1, math.prod(self.sizes), channels))


class Outer(NamedTuple):
    """For each example, a matrix: the sum over positions of the outer products of `left` and `right`."""

    left: Any  # (examples, positions, rows), or (examples, positions) of the rows in which it is 1
    right: Any  # (examples, positions, columns)

    def formed(self, ops: Any, shape: tuple[int, int], sides: Sides | None) -> Any:
        """(examples, numbers). With `sides`, it is multiplied by those and folded to its `projected` shape."""
        left, right, examples = self.left, self.right, ops.shape(self.right)[0]
        rows, columns = shape if sides is None else projected(shape)
        if sides is not None and (len(left.shape) == 3 or len(sides) > 2):
            left, right = self._projected(ops, shape, sides)
        elif sides is not None:
            right = folded(ops, right * sides[1], columns) * ops.take(sides[0], left, axis=0)[..., None]
        if len(left.shape) == 3:
            return ops.reshape(ops.einsum("etr,etc->erc", left, right), (examples, rows * columns))
        firsts = (ops.cumsum(left[:, :1] * 0 + 1, axis=0) - 1) * rows
        places = ops.reshape(left % rows + firsts, (-1,))
        summed = ops.segment_sum(ops.reshape(right, (-1, columns)), places, examples * rows)
        return ops.reshape(summed, (examples, rows * columns))

    def sketched(self, ops: Any, factors: Any, first: int, width: int) -> Any:
        """A lookup's part of a count sketch, from only the rows that were used. Its `factors` begin at `first`."""
        examples, columns = ops.shape(self.right)[0], self.right.shape[-1]
        across = ops.cumsum(ops.cast(factors[:columns] * 0 + 1, "int32"), axis=0) - 1
        places = first + self.left[..., None] * columns + across
        bins = places % width + (ops.cumsum(self.left[:, :1] * 0 + 1, axis=0) - 1)[..., None] * width
        values = ops.reshape(self.right * ops.take(factors, places, axis=0), (-1,))
        return ops.reshape(ops.segment_sum(values, ops.reshape(bins, (-1,)), examples * width), (examples, width))

    def squares(self, ops: Any, shape: tuple[int, int]) -> Sides:
        """The squares of all positions' outer products, summed along each row and along each column."""
        right = ops.reshape(self.right * self.right, (-1, shape[1]))
        if len(self.left.shape) == 2:
            rows = ops.segment_sum(ops.sum(right, axis=1), ops.reshape(self.left, (-1,)), shape[0])
            return rows, ops.sum(right, axis=0)
        left = ops.reshape(self.left * self.left, (-1, shape[0]))
        return ops.einsum("tr,t->r", left, ops.sum(right, axis=1)), ops.einsum("tc,t->c", right, ops.sum(left, axis=1))

    def moments(self, ops: Any, shape: tuple[int, int], sides: Sides) -> Sides:
        """The sums of G Gᵀ and of Gᵀ G, where G is one position's outer product after the projection."""
        pair = [ops.reshape(each, (-1, each.shape[-1])) for each in self._projected(ops, shape, sides)]
        return [
            ops.einsum("ti,tj->ij", own * ops.sum(other * other, axis=1)[:, None], own)
            for own, other in (pair, pair[::-1])
        ]

    def _projected(self, ops: Any, shape: tuple[int, int], sides: Sides) -> list[Any]:
        (rows, columns), (row_factors, column_factors, *bases) = projected(shape), sides
        if len(self.left.shape) == 3:
            left = folded(ops, self.left * row_factors, rows)
        else:
            left = ops.one_hot(self.left % rows, rows) * ops.take(row_factors, self.left, axis=0)[..., None]
        pair = [left, folded(ops, self.right * column_factors, columns)]
        return [ops.einsum("eti,ij->etj", *each) for each in zip(pair, bases, strict=True)] if bases else pair


class Tap(NamedTuple):
    """A layer whose sums are its inputs times a matrix, rows of a matrix, or something times a vector; plus a bias."""

    layer: Any
    kind: Literal["product", "lookup", "scale"]
    places: list[int]  # of its weight, and of its bias if it has one
    shape: tuple[int, int]  # of that weight, as a matrix
    transposed: bool = False  # whether the matrix has a row for each output, as in torch
    channels_first: bool = False
    window: Window | None = None
    frozen_row: int | None = None  # of a lookup, for padding

    def fits(self, inputs: Any, sums: Any, examples: int) -> bool:
        """Whether one call on a batch has the shapes that `gradients` takes."""
        if not all(len(getattr(each, "shape", ())) for each in (inputs, sums)) or len(sums.shape) < 2:
            return False
        units = sums.shape[1 if self.channels_first else -1]
        known = units in self.shape if self.kind == "lookup" else len(sums.shape) > 2 or units == self._units
        return known and inputs.shape[0] == sums.shape[0] and (sums.shape[0] % examples == 0 or is_shared(sums))

    def gradients(self, ops: Any, examples: Any, inputs: Any, sums: Any, slopes: Any, weights: Any) -> dict[int, Any]:
        """By place, from one call: (examples, numbers) for a vector, and an `Outer` for a matrix."""

        def by_position(values: Any, size: int) -> Any:
            return ops.cast(ops.reshape(values, (examples, -1, size)), "float32")

        if self.channels_first:
            inputs, sums, slopes = (ops.moveaxis(each, 1, -1) for each in (inputs, sums, slopes))
        (place, *bias), (rows, columns) = self.places, self.shape
        if self.kind == "lookup" and len(inputs.shape) == len(sums.shape) and sums.shape[-1] == rows:  # in reverse
            return {place: Outer(by_position(slopes, rows), by_position(inputs, columns))}
        if self.window is not None:
            inputs = self.window.patches(ops, inputs, ops.shape(slopes)[1:-1])
            inputs = ops.moveaxis(inputs, 2, 3) if self.transposed else inputs
        slopes = by_position(slopes, self._units)
        found = {each: ops.sum(slopes, axis=1) for each in bias}
        if self.kind == "scale":
            scale, *shift = (ops.cast(weights[each], "float32") for each in self.places)
            moved = sum(found[each] * own for each, own in zip(bias, shift, strict=True))
            return found | {place: (ops.sum(slopes * by_position(sums, columns), axis=1) - moved) / scale}
        if self.kind == "lookup":
            chosen = ops.cast(ops.reshape(inputs, (examples, -1)), "int32")
            kept = 1 if self.frozen_row is None else ops.cast(chosen != self.frozen_row, "float32")[..., None]
            return {place: Outer(chosen, slopes * kept)}
        pair = by_position(inputs, columns if self.transposed else rows), slopes
        return found | {place: Outer(*pair[:: -1 if self.transposed else 1])}

    @property
    def _units(self) -> int:
        return self.shape[0 if self.transposed else 1]


def scale_tap(layer: Any, places: list[int], shapes: list[tuple[int, ...]], *, channels_first: bool) -> Tap | None:
    """For a layer whose weights are one or two vectors, as a normalisation's are."""
    if len(shapes) in (1, 2) and len(shapes[0]) == 1 and shapes[0] == shapes[-1]:
        return Tap(layer, "scale", places, (1, shapes[0][0]), channels_first=channels_first)
    return None


def is_shared(sums: Any) -> bool:
    """Whether one result serves all examples of a batch, as an embedding of positions may."""
    return len(sums.shape) > 2 and sums.shape[0] == 1


def projected(shape: tuple[int, int]) -> tuple[int, int]:
    rows, columns = shape
    while rows * columns > LARGEST:
        rows, columns = (-(-rows // 2), columns) if rows > columns else (rows, -(-columns // 2))
    return rows, columns


def folded(ops: Any, values: Any, width: int) -> Any:
    """The sum of all stretches of `width` numbers along the last axis. After random signs, that is a count sketch."""
    if extra := -values.shape[-1] % width:
        values = ops.pad(values, [*[(0, 0)] * (len(values.shape) - 1), (0, extra)])
    return ops.sum(ops.reshape(values, (*ops.shape(values)[:-1], values.shape[-1] // width, width)), axis=-2)
