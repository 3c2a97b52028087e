"""Inputs encoded as short vectors, without any model.

A network remembers its training labels, also the wrong ones. The inputs themselves do not, so they give an unbiased
second opinion on a label. They also show which examples are copies of each other.
"""

import hashlib
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from mrin.attribution.devices import CPU

_WIDE, _NARROW = 1024, 256  # the most numbers for one input: to predict its label, and to find its copies
_FREQUENCIES = 10  # of an image, in each direction

Inputs = Sequence[np.ndarray]  # a batch, with an array for each of a model's inputs


class EncodedInputs(NamedTuple):
    """Each field has a row for each example."""

    digests: np.ndarray  # equal for exact copies
    signatures: np.ndarray  # close for near copies, also if an image is shifted or mirrored
    features: np.ndarray  # a linear model of these can follow any smooth function of the inputs


class InputEncoder:
    def __init__(self, sample: Sequence[Inputs], *, tokens: bool, width: int) -> None:
        """The scales are taken from a `sample` of batches. With `tokens`, rows of whole numbers are texts.

        There are at most `width` features.
        """
        self._inputs = [_Input(batches, tokens) for batches in zip(*sample, strict=True)]
        vectors, signatures = (np.concatenate(each) for each in zip(*map(self._vectors, sample), strict=True))
        self._kernel = (
            _Kernel.fit(vectors[np.random.default_rng(0).permutation(len(vectors))[:width]]) if width else None
        )
        self.is_table = all(each.kind == "table" for each in self._inputs)  # then the signatures are its columns
        self.widths = [4, signatures.shape[1], min(width, len(vectors))]

    def __call__(self, batch: Inputs) -> EncodedInputs:
        vectors, signatures = self._vectors(batch)
        digests = np.array([_digest(example) for example in zip(*(each[:, None] for each in batch), strict=True)])
        return EncodedInputs(digests, signatures, self._kernel(vectors) if self._kernel else vectors[:, :0])

    def _vectors(self, batch: Inputs) -> list[np.ndarray]:
        parts = (reader(each) for reader, each in zip(self._inputs, batch, strict=True))
        return [np.hstack(each, dtype=np.float32) for each in zip(*parts, strict=True)]


class _Input:
    """It turns one input into a vector to predict labels from and a signature, both at a spread of 1."""

    def __init__(self, sample: Sequence[np.ndarray], tokens: bool) -> None:
        first = sample[0]
        size = first[0].size if first.ndim > 1 else 1
        if first.dtype.kind in "OSU" or (tokens and first.ndim == 2 and np.array_equal(first, first.astype(int))):
            self.kind = "text"
        elif first.ndim in (3, 4) and sorted(first.shape[1:])[-2] >= 8:
            self.kind, (height, width, channels) = "image", _channels_last(first).shape[1:]
            side = max(4, int((_WIDE / channels) ** 0.5))
            self._sides, size = (min(side, height), min(side, width)), min(side, height) * min(side, width) * channels
        else:
            self.kind = "table" if first.ndim <= 2 and size <= _NARROW else "vector"
        self._width = min(size, _WIDE)
        vectors = [np.concatenate(each) for each in zip(*map(self._read, sample), strict=True)]
        self._scales = list(map(self._columns, vectors))
        self._spreads = [float(np.sqrt(each.var(axis=0).sum())) or 1.0 for each in self._scaled(vectors)]

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        return [each / spread for each, spread in zip(self._scaled(self._read(batch)), self._spreads, strict=True)]

    def _read(self, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.kind == "text":
            rows, words = _words(batch)
            within = rows[:-1] == rows[1:]
            with_pairs = np.r_[rows, rows[1:][within]], np.r_[words, (words[:-1] * 65599 + words[1:])[within]]
            return _hashed(rows, words, (len(batch), _WIDE)), _hashed(*with_pairs, (len(batch), _NARROW))
        batch = batch.astype(np.float32)
        if self.kind == "image":
            images = _channels_last(batch)
            return _folded(_shrunk(images, self._sides), self._width), _spectra(images.mean(axis=-1))
        features = _folded(batch, self._width)
        return features, _folded(features, min(self._width, _NARROW))

    def _scaled(self, vectors: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        for each, (centre, scale) in zip(vectors, self._scales, strict=True):
            each = (each - centre) / scale
            if self.kind == "table":  # one extreme value must not decide every distance
                each = 2 * np.arcsinh(each / 2)
            elif self.kind == "text":
                each /= np.linalg.norm(each, axis=1, keepdims=True).clip(1e-9)
            yield each

    def _columns(self, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's centre and scale."""
        if self.kind == "text":  # a rare word says more than a common one
            rarities = np.log1p(len(sample) / (1 + np.count_nonzero(sample, axis=0)), dtype=np.float32)
            return np.zeros(1, np.float32), rarities**-0.5
        if self.kind != "table":
            return sample.mean(axis=0), np.ones(1, np.float32)
        low, middle, high = np.quantile(sample, [0.05, 0.5, 0.95], axis=0)
        narrow, usual, wide, widest = np.quantile(sample.std(axis=0), [0.25, 0.5, 0.75, 1])
        if 0 < wide < 1.5 * narrow and widest < 3 * usual:  # they have been standardised already
            return middle, np.array([usual])
        spread = np.where(high > low, (high - low) / 3.3, sample.std(axis=0))
        return middle, np.where(spread > 0, spread, 1)


@dataclass(frozen=True)
class _Kernel:
    """Features whose dot products approximate exp(−distance), by Nyström's method."""

    landmarks: np.ndarray
    reach: float
    factor: np.ndarray
    centre: np.ndarray

    @classmethod
    def fit(cls, landmarks: np.ndarray) -> "_Kernel":
        reach = float(np.sqrt(2 * landmarks.var(axis=0).sum())) or 1.0
        among = np.exp(-distances_between(landmarks, landmarks) / reach)
        factor = CPU.inverse_factor(among.copy(), 0.01).T
        return cls(landmarks, reach, factor / float(np.sqrt(max(1 - among.mean(), 1e-3))), among.mean(axis=0))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """They are centred, and have a mean square length of about 1."""
        return (np.exp(-distances_between(vectors, self.landmarks) / self.reach) - self.centre) @ self.factor


def distances_between(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = np.square(vectors).sum(axis=1)[:, None] + np.square(others).sum(axis=1) - 2 * vectors @ others.T
    return np.sqrt(squares.clip(0))


def _digest(arrays: Inputs) -> np.ndarray:
    """Four small numbers, which floats hold exactly."""
    parts = (
        "\0".join(_texts(each)).encode() if each.dtype.kind in "OSU" else (each.astype(float) + 0).tobytes()
        for each in arrays
    )
    return np.frombuffer(hashlib.blake2b(b"\0".join(parts), digest_size=8).digest(), np.uint16).astype(np.float32)


def _texts(values: np.ndarray) -> list[str]:
    return [each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in np.ravel(values)]


def _words(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and the number of each word, in order. The token 0 is padding."""
    if batch.dtype.kind not in "OSU":
        return np.nonzero(batch)[0], batch[batch != 0].astype(np.int64)
    texts = [re.findall(r"\w+", " ".join(_texts(example)).casefold()) for example in batch]
    words = np.array([zlib.crc32(word.encode()) for text in texts for word in text], np.int64)
    return np.repeat(np.arange(len(texts)), list(map(len, texts))), words


def _hashed(rows: np.ndarray, words: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Which words each row has. Words that share a column have random signs, so that they cancel on average."""
    order = np.lexsort((words, rows))
    distinct = order[(np.diff(rows[order], prepend=-1) != 0) | (np.diff(words[order], prepend=-1) != 0)]
    bags = np.zeros(shape, np.float32)
    np.add.at(bags, (rows[distinct], words[distinct] % shape[1]), _signs(words[distinct]))
    return bags


def _signs(numbers: np.ndarray) -> np.ndarray:
    mixed = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.where(mixed >> np.uint64(63), np.float32(-1), np.float32(1))


def _folded(batch: np.ndarray, width: int) -> np.ndarray:
    """(examples, width), by a count sketch, which keeps distances about as they are."""
    flat = batch.reshape(len(batch), -1)
    padded = np.pad(flat * _signs(np.arange(flat.shape[1])), ((0, 0), (0, -flat.shape[1] % width)))
    return padded.reshape(len(flat), -1, width).sum(axis=1)


def _channels_last(images: np.ndarray) -> np.ndarray:
    if images.ndim == 3:
        return images[..., None]
    return np.moveaxis(images, 1, -1) if images.shape[1] < min(images.shape[2:]) else images


def _shrunk(images: np.ndarray, sides: tuple[int, int]) -> np.ndarray:
    for axis, side in enumerate(sides, 1):
        starts = np.arange(side) * images.shape[axis] // side
        sizes = np.diff(starts, append=images.shape[axis]).clip(1).astype(np.float32)
        images = np.add.reduceat(images, starts, axis) / sizes.reshape(-1, *[1] * (3 - axis))
    return images


def _spectra(images: np.ndarray) -> np.ndarray:
    """The strengths of the low frequencies. A shift or a mirroring leaves them as they are."""
    low = np.arange(-_FREQUENCIES, _FREQUENCIES + 1)
    sizes = np.abs(fft.fft2(images, norm="forward")[:, low[:, None] % images.shape[1], low[low >= 0] % images.shape[2]])
    return np.sqrt(sizes + sizes[:, ::-1])[:, _FREQUENCIES:].reshape(len(images), -1)
