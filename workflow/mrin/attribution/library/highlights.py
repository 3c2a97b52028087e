"""An example's tokens or pixels in colour: orange where they raise its score, and blue where they lower it."""

from html import escape
from typing import Any, NamedTuple

import numpy as np

_RAISES, _LOWERS = np.array([1.0, 0.55, 0.0]), np.array([0.2, 0.55, 1.0])


class Highlighted(NamedTuple):
    words: list[str]
    colours: list[str]
    strongest: int  # its place among them

    def html(self) -> str:
        pairs = zip(self.words, self.colours, strict=True)
        return " ".join(
            f'<span style="background:{colour};color:black">{escape(word)}</span>' for word, colour in pairs
        )


def highlighted(sources: list[Any], parts: np.ndarray) -> Highlighted | None:
    """The first of some `sources` that has a token for each of the `parts`. A list of words may lack the padding."""
    parts = parts.sum(axis=-1) if parts.ndim == 2 else parts
    for source in sources if parts.ndim == 1 else []:
        tokens = np.array(source.split() if isinstance(source, str) else source)
        unpadded = tokens.dtype.kind in "OSU" and not isinstance(source, str) and tokens.size < len(parts)
        if tokens.ndim == 1 and tokens.dtype.kind != "f" and len(tokens) and (len(tokens) == len(parts) or unpadded):
            words = [each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in tokens]
            return _coloured([" ".join(each.split()) for each in words], parts[: len(words)])
    return None


def tinted(image: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """An image of values from 0 to 1, pale and in colour. The `parts` may be of a coarser grid, or have channels."""
    parts = parts.sum(axis=0 if parts.shape[0] < parts.shape[-1] else -1) if parts.ndim == 3 else parts
    if parts.ndim != 2:
        return image
    rows, columns = (np.arange(size) * own // size for size, own in zip(image.shape, parts.shape, strict=False))
    grey = 1 - image if image.ndim == 2 else image.mean(axis=-1)
    return _blend(0.45 + 0.55 * grey[..., None], parts[np.ix_(rows, columns)])


def _coloured(words: list[str], parts: np.ndarray) -> Highlighted:
    colours = ["#" + bytes((255 * each).round().astype(np.uint8)).hex() for each in _blend(np.ones(3), parts)]
    return Highlighted(words, colours, int(np.abs(parts).argmax()))


def _blend(ground: np.ndarray, parts: np.ndarray) -> np.ndarray:
    shares = (np.abs(parts) / (np.abs(parts).max() or 1))[..., None]
    return (1 - shares) * ground + shares * np.where(parts[..., None] > 0, _RAISES, _LOWERS)
