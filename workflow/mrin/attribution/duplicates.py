"""Groups of examples that are copies or near copies of each other.

No fixed distance makes two examples near copies, since data can be dense in one place and sparse in another. So a pair
counts if it is far closer than chance would put it, given how far away their other neighbours are.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mrin.attribution.input_encoding import distances_between
from mrin.attribution.solver import blocks

_NEIGHBOURS = 24
_LEAF, _TREES = 1024, 4  # in larger data, examples are compared only within the leaves of some random trees
_CLOSE = 0.5  # the largest share that a near copy's distance may be of the other neighbours'
_THINNED, _VERY_CLOSE = 4, 0.1  # a sample has at most one in so many examples; that share for neighbours in it


def copy_groups(digests: np.ndarray, signatures: np.ndarray, *, chance: float) -> tuple[np.ndarray, np.ndarray]:
    """For each example, the first row of its exact copies, and the first of those and its near copies.

    Exact copies have equal `digests`. `chance` is how many unrelated near copies an example may be expected to get.
    """
    _, firsts, places = np.unique(digests, axis=0, return_index=True, return_inverse=True)
    components = connected_components(_near_pairs(signatures[firsts], chance), directed=False)[1][places]
    return firsts[places], np.unique(components, return_index=True)[1][components]


def _near_pairs(vectors: np.ndarray, chance: float) -> sparse.coo_array:
    count = len(vectors)
    if count <= _NEIGHBOURS:
        return sparse.coo_array((count, count))
    rows, distances = _neighbours(vectors)
    far = distances[:, -1]
    # In m dimensions, the number of neighbours within a distance grows as its m-th power. This is 1 / m.
    exponent = np.median(np.log2(far.clip(1e-30) / distances[:, _NEIGHBOURS // 2 - 1].clip(1e-30)))
    share = min(_CLOSE, (chance / _NEIGHBOURS) ** exponent)
    reach = share * far
    if count > _THINNED * (_NEIGHBOURS + 1):  # in a large group of copies, the neighbours are all copies too
        sample = vectors[np.random.default_rng(0).permutation(count)[: min(_LEAF, count // _THINNED)]]
        wider = min(_VERY_CLOSE, share) * (len(sample) / count) ** exponent
        reach = np.maximum(reach, wider * _distance_to_neighbours(vectors, sample))
    first, at = np.nonzero(distances < np.minimum(reach[:, None], reach[rows]))
    return sparse.coo_array((np.ones(len(first)), (first, rows[first, at])), (count, count))


def _distance_to_neighbours(vectors: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """From each example to the last of its neighbours in a sample."""
    found = (distances_between(vectors[rows], sample) for rows in blocks(len(vectors), len(sample)))
    return np.concatenate([np.partition(each, _NEIGHBOURS, axis=1)[:, _NEIGHBOURS] for each in found])


def _neighbours(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each example's nearest others, and their distances in rising order."""
    random, trees = np.random.default_rng(0), 1 if len(vectors) <= _TREES * _LEAF else _TREES
    rows, squares = np.empty((len(vectors), trees, _NEIGHBOURS), int), np.empty((len(vectors), trees, _NEIGHBOURS))
    for tree in range(trees):
        everyone = np.arange(len(vectors))
        for leaf in _leaves(vectors, everyone, random) if trees > 1 else [everyone]:
            own = vectors[leaf].astype(float)
            lengths = np.einsum("ij,ij->i", own, own)
            between = own @ (-2 * own.T)
            between += lengths
            np.fill_diagonal(between, np.inf)
            nearest = np.argpartition(between, _NEIGHBOURS - 1, axis=1)[:, :_NEIGHBOURS]
            rows[leaf, tree], squares[leaf, tree] = (
                leaf[nearest],
                np.take_along_axis(between, nearest, 1) + lengths[:, None],
            )
    return _nearest(rows.reshape(len(rows), -1), squares.reshape(len(rows), -1))


def _nearest(rows: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    by_row = rows.argsort(axis=1)
    rows, squares = (np.take_along_axis(each, by_row, 1) for each in (rows, squares))
    squares[:, 1:][rows[:, 1:] == rows[:, :-1]] = np.inf  # several trees found the same one
    order = squares.argsort(axis=1)[:, :_NEIGHBOURS]
    return np.take_along_axis(rows, order, 1), np.sqrt(np.take_along_axis(squares, order, 1).clip(0))


def _leaves(vectors: np.ndarray, rows: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    if len(rows) <= _LEAF:
        yield rows
        return
    first, second = vectors[random.choice(rows, 2, replace=False)]
    for half in np.array_split(rows[np.argsort(vectors[rows] @ (first - second))], 2):
        yield from _leaves(vectors, half, random)
