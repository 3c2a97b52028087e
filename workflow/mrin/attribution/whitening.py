"""Coordinates in which a network's gradients are uncorrelated and of one size, as in EK-FAC (George et al. 2018).

Each array of weights is taken as a matrix. It has a basis for its rows and one for its columns, in which the Fisher
matrix is about diagonal. Dividing by the root of that diagonal whitens a gradient, so the dot product of two whitened
gradients is g₁ · F⁻¹ g₂.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import linalg, sparse

if TYPE_CHECKING:
    from mrin.attribution.gradients import Differentiable

SAMPLE = 400  # examples that a flat whitening is estimated from
_IN_CACHE = 16  # gradients that are whitened at a time
_FLOOR = 0.01  # of its diagonal
_WIDEST = 1024  # of its bases

Shapes = Sequence[tuple[int, ...]]
Bases = Sequence[np.ndarray | None]  # for a matrix's rows and for its columns; None leaves a side as it is


class Fisher(NamedTuple):
    """The Fisher matrix of one array of weights."""

    bases: Bases
    diagonal: np.ndarray  # in those bases, flat

    def scales(self, floor: float) -> np.ndarray:
        """What whitens a gradient once it is in the bases. The `floor` is a share of the diagonal's mean."""
        return 1 / np.sqrt(self.diagonal + (floor * self.diagonal.mean() or np.inf))


def estimate_fishers(sample: Callable[[], Iterable[Sequence[np.ndarray]]], shapes: Shapes, widest: int) -> list[Fisher]:
    """For matrices of some `shapes`. Only a side of at most `widest` gets a basis.

    The `sample` gives batches, each with (examples, numbers) of gradients for every matrix. Their labels should be
    drawn from the model's own predictions. It is read once for the bases, and once for the diagonals.
    """
    moments = [[np.zeros((size, size), np.float32) if size <= widest else None for size in shape] for shape in shapes]
    for batch in sample() if any(min(shape) <= widest for shape in shapes) else []:
        for gradients, shape, (rows, columns) in zip(batch, shapes, moments, strict=True):
            matrices = gradients.reshape(-1, *shape)
            for total, own in (rows, matrices.mT), (columns, matrices):
                if total is not None:
                    flat = own.reshape(-1, len(total))
                    total += flat.T @ flat
    bases = [[None if each is None else linalg.eigh(each, driver="evd")[1] for each in pair] for pair in moments]
    sums, seen = [np.zeros(math.prod(shape), np.float32) for shape in shapes], 0
    for batch in sample() if shapes else []:
        seen += len(batch[0])
        for gradients, shape, pair, squares in zip(batch, shapes, bases, sums, strict=True):
            flat = rotated(gradients.reshape(-1, *shape), pair).reshape(len(gradients), -1)
            squares += np.einsum("ij,ij->j", flat, flat)
    return [Fisher(pair, total / seen) for pair, total in zip(bases, sums, strict=True)]


def rotated(matrices: np.ndarray, bases: Bases, *, back: bool = False) -> np.ndarray:
    """(n, rows, columns) in the `bases`, or `back` out of them."""
    for basis in bases:
        matrices = matrices.mT
        if basis is not None:
            matrices = (matrices.reshape(-1, len(basis)) @ (basis.T if back else basis)).reshape(matrices.shape)
    return matrices


def side_scales(squares: Sequence[np.ndarray], floor: float) -> list[np.ndarray]:
    """For a matrix that is too large to form: a scale for each row and each column, as in Adafactor.

    `squares` are its Fisher diagonal, summed along each row and along each column.
    """
    root = float(squares[0].sum()) ** 0.5
    return [np.sqrt(root / (each + (floor * each.mean() or np.inf))).astype(np.float32) for each in squares]


def side_whiteners(moments: Sequence[np.ndarray], floor: float) -> list[np.ndarray]:
    """As `side_scales`, from the whole second moments of both sides: a matrix for each side, as in K-FAC."""
    values, bases = zip(*(linalg.eigh(each, driver="evd") for each in moments), strict=True)
    return list(map(np.multiply, bases, side_scales([each.clip(min=0) for each in values], floor)))


class Whitening(NamedTuple):
    """For gradients that have all of a network's weights in one flat vector."""

    bases: np.ndarray  # each array's two, flat and end to end
    scales: np.ndarray  # (weights,)
    shapes: Shapes

    @classmethod
    def fit(
        cls, network: "Differentiable", inputs: sparse.csr_array, targets: sparse.csr_array, weights: np.ndarray
    ) -> "Whitening":
        """For the sum of the losses of a network's training examples, at some `weights`."""
        count, random = inputs.shape[0], np.random.default_rng(0)
        sample = random.permutation(count)[:SAMPLE]
        blocks = list(
            _blocks(network.of_drawn_labels(inputs[sample], targets[sample], weights, random), network.shapes)
        )
        fishers = estimate_fishers(lambda: [blocks], [each.shape[1:] for each in blocks], _WIDEST)
        bases = np.concatenate([basis.ravel() for each in fishers for basis in each.bases if basis is not None])
        return cls(bases, np.concatenate([each.scales(_FLOOR) for each in fishers]) / math.sqrt(count), network.shapes)

    def __call__(self, gradients: np.ndarray) -> np.ndarray:
        """Whiten (n, weights) in place, and return them."""
        for first in range(0, len(gradients), _IN_CACHE):
            rows = gradients[first : first + _IN_CACHE]
            np.multiply(self._rotated(rows), self.scales, out=rows)
        return gradients

    def steps(self, whitened: np.ndarray) -> np.ndarray:
        """F⁻¹ g, as changes of the weights, for some `whitened` gradients."""
        return self._rotated(whitened * self.scales, back=True)

    def _rotated(self, rows: np.ndarray, *, back: bool = False) -> np.ndarray:
        parts, end = [], 0
        for block in _blocks(rows, self.shapes):
            bases = []
            for size in block.shape[1:]:
                first, end = end, end + size * size * (size <= _WIDEST)
                bases.append(self.bases[first:end].reshape(size, size) if size <= _WIDEST else None)
            parts.append(rotated(block, bases, back=back).reshape(len(rows), -1))
        return np.concatenate(parts, axis=1)


def _blocks(rows: np.ndarray, shapes: Shapes) -> Iterator[np.ndarray]:
    """Views (n, inputs, outputs) of each array of weights in some flat rows."""
    end = 0
    for shape in shapes:
        first, end = end, end + math.prod(shape)
        yield rows[:, first:end].reshape(len(rows), -1, shape[-1] if shape else 1)
