"""Arrays that are nested in lists, tuples and dicts, as a model's inputs and outputs are. None stands for no array."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def leaves(tree: Any) -> list[Any]:
    """A dict's are in the order of its sorted keys, as in Keras."""
    if isinstance(tree, Mapping):
        return leaves([tree[key] for key in sorted(tree)])
    if isinstance(tree, list | tuple):
        return [leaf for branch in tree for leaf in leaves(branch)]
    return [] if tree is None else [tree]


def map_leaves(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """As `map`, over trees of one structure. The `function` is called in the order of `leaves`."""
    if isinstance(tree, Mapping):
        found = {key: map_leaves(function, tree[key], *(each[key] for each in others)) for key in sorted(tree)}
        return {key: found[key] for key in tree}
    if isinstance(tree, list | tuple):
        branches = [map_leaves(function, *each) for each in zip(tree, *others, strict=True)]
        return branches if isinstance(tree, list) else getattr(tree, "_make", tuple)(branches)
    return None if tree is None else function(tree, *others)


def count(batch: Any) -> int:
    return leaves(batch)[0].shape[0]


def take(batch: Any, rows: Any) -> Any:
    return map_leaves(lambda each: each[rows], batch)


def joined(batches: list[Any]) -> Any:
    return map_leaves(lambda *parts: np.concatenate(parts), *batches)


def shapes(batch: Any) -> tuple[tuple[int, ...], ...]:
    """Those of one example. Batches that share them can be joined."""
    return tuple(each.shape[1:] for each in leaves(batch))
