"""Short random vectors whose dot products are, on average, those of a Dense layer's per-example gradients.

An example's gradient is the outer product of the layer's input and the gradient at its output. The count sketch of
that product is the circular convolution of theirs (Pagh 2013), so the product is never formed.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg, sparse

FLATTENED = 32  # the leading directions of a layer's inputs that are turned down
_KNEE = 3  # in mean eigenvalues: weaker directions are left nearly as they are


@dataclass(frozen=True)
class DenseSketch:
    leading: np.ndarray  # (inputs, directions), orthonormal
    cuts: np.ndarray  # the share of each of them that is taken away
    input_buckets: np.ndarray
    input_factors: np.ndarray  # a random sign, times the layer's weight in the sketch
    output_buckets: np.ndarray
    output_factors: np.ndarray

    @classmethod
    def draw(
        cls, inputs: np.ndarray, outputs: int, width: int, weight: float, random: np.random.Generator
    ) -> "DenseSketch":
        """A sketch for a layer with `outputs` units, given a sample of its `inputs`, scaled by `weight`.

        What all examples share would drown what tells them apart, so the inputs are partly whitened.
        """
        squares, vectors = linalg.eigh(inputs.astype(float) @ inputs.T, driver="evd")
        total = squares.sum() or 1.0
        kept = np.flatnonzero(squares > 1e-6 * total)[-FLATTENED:]
        squares, knee = squares[kept], _KNEE * total / inputs.shape[1]
        gains = ((squares + knee) / (squares[:1] + knee)) ** -0.25
        weight /= np.sqrt(1 - (squares * (1 - gains**2)).sum() / total)
        return cls(
            (inputs.T @ (vectors[:, kept] / np.sqrt(squares))).astype(np.float32),
            (1 - gains).astype(np.float32),
            random.permutation(max(width, inputs.shape[1]))[: inputs.shape[1]] % width,
            np.float32(weight) * random_signs(inputs.shape[1], random),
            random.permutation(max(width, outputs))[:outputs] % width,
            random_signs(outputs, random),
        )

    def __call__(self, inputs: np.ndarray, slopes: np.ndarray, width: int) -> np.ndarray:
        """(examples, width), from the layer's `inputs` and the gradients at its output, `slopes`."""
        whitened = inputs - (inputs @ self.leading * self.cuts) @ self.leading.T
        first = fft.rfft(_count_sketch(whitened, self.input_buckets, self.input_factors, width))
        first *= fft.rfft(_count_sketch(slopes, self.output_buckets, self.output_factors, width))
        return fft.irfft(first, width)


def random_signs(count: int, random: np.random.Generator) -> np.ndarray:
    return 2 * random.integers(2, size=count, dtype=np.int8).astype(np.float32) - 1


def random_sides(shapes: Iterable[tuple[int, int]], random: np.random.Generator) -> list[list[np.ndarray]]:
    """For matrices of some `shapes`: a sign for each row, and one for each column."""
    return [[random_signs(size, random) for size in shape] for shape in shapes]


def _count_sketch(rows: np.ndarray, buckets: np.ndarray, factors: np.ndarray, width: int) -> np.ndarray:
    return rows @ sparse.csr_array((factors, buckets, np.arange(len(buckets) + 1)), shape=(len(buckets), width))
