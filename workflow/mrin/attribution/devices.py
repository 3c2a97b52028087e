"""Where the solver's three heavy steps run: on the CPU, or on the GPU that the model's framework uses."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import linalg

_BAND = 256  # rows of a triangular matrix


class Cpu:
    def gram(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        """XᵀX, from one or more blocks of the rows of X."""
        return sum(each.T @ each for each in blocks)  # type: ignore[return-value]

    def inverse_factor(self, gram: np.ndarray, damping: float) -> np.ndarray:
        """The lower triangular F with FᵀF = (gram + damping × I)⁻¹. `gram` is used up."""
        if not len(gram):
            return gram
        gram.flat[:: len(gram) + 1] += damping
        lower = linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
        return linalg.get_lapack_funcs("trtri", [lower])(lower, lower=True, overwrite_c=True)[0]

    def squared_lengths(self, factor: np.ndarray, blocks: Iterable[np.ndarray]) -> np.ndarray:
        """Of each row times a lower triangular `factor`."""
        # In bands, which skips most of the zeros. SciPy's triangular product would hold Python's lock.
        bands = [slice(first, first + _BAND) for first in range(0, len(factor), _BAND)]
        lengths = []
        for rows in blocks:
            products = (rows[:, : band.stop] @ factor[band, : band.stop].T for band in bands)
            lengths.append(sum(np.einsum("ij,ij->i", each, each) for each in products))
        return np.concatenate(lengths)


class Gpu(Cpu):
    """A `backend` is backends.py or torch_backend.py. Only one block of rows is on the GPU at a time."""

    def __init__(self, backend: Any) -> None:
        self._ops, self._send, self._fetch = backend.ops, backend.to_tensors, backend.to_arrays

    def gram(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        products = (self._ops.einsum("ri,rj->ij", each, each) for each in map(self._send, blocks))
        return np.array(self._fetch(sum(products)))

    def inverse_factor(self, gram: np.ndarray, damping: float) -> np.ndarray:
        identity = np.eye(len(gram), dtype=gram.dtype)
        try:
            lower = self._ops.cholesky(self._send(gram + gram.dtype.type(damping) * identity))
            found = self._fetch(self._ops.solve_triangular(lower, self._send(identity), lower=True))
        except (ValueError, RuntimeError):
            found = np.array(np.nan)
        # A GPU may multiply with fewer bits, which can be too few for a matrix that is nearly singular.
        return np.asfortranarray(found) if np.isfinite(found).all() else super().inverse_factor(gram, damping)

    def squared_lengths(self, factor: np.ndarray, blocks: Iterable[np.ndarray]) -> np.ndarray:
        sent = self._send(factor)
        products = (self._ops.einsum("ij,rj->ri", sent, each) for each in map(self._send, blocks))
        return np.concatenate([self._fetch(self._ops.sum(each * each, axis=1)) for each in products])


CPU = Cpu()


def device_of(backend: Any) -> Cpu:
    return Gpu(backend) if backend.has_gpu() else CPU
