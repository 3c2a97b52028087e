import h5py
import numpy as np
import pytest
from scipy import sparse

from mrin.attribution.controls import jaccard
from mrin.attribution.method import LastLayer, Queries, Subject
from mrin.attribution.methods import METHODS
from mrin.hdf5 import open_file, text_array

LAYERS = "conv1", "conv2", "conv3"


@pytest.mark.parametrize("name", METHODS)
def test_every_method_scores_the_same_once_saved_and_loaded(tmp_path, name):
    random = np.random.default_rng(0)
    with open_file(tmp_path / "tracking.h5", "w") as file:
        file["layers"] = text_array(LAYERS)
        for layer in LAYERS:
            file.update({f"{layer}/mrin": random.integers(7, size=(2, 3, 2)), f"{layer}/totals": random.random((7, 2))})
    inputs, targets = (sparse.csr_array(random.random((7, size)) < 0.5, dtype="f4") for size in (8, 5))
    features = random.normal(size=(7, 8)).astype("f4")
    epochs = [LastLayer(features, targets.toarray())]
    subject = Subject(tmp_path / "tracking.h5", lambda: inputs, lambda: targets, features.copy, epochs)
    subject = subject._replace(head=lambda h: (np.arange(2), h[:, :2]))
    layers = {"input": np.ones((3, 4, 2))} | {layer: random.normal(size=(3, 4, 2)) for layer in LAYERS}
    queries = Queries.about(layers, [[0], [1, 2], [4]], 5)._replace(epochs=[LastLayer(features[:3], np.ones((3, 5)))])

    method = METHODS[name].fit(subject)
    with h5py.File(tmp_path / "method.h5", "w") as file:
        method.save(file)
        loaded = METHODS[name].kind().load(file)
    scores = method.scores(queries)
    assert (scores.shape, scores.any()) == ((3, 7), True)
    np.testing.assert_allclose(loaded.scores(queries), scores, atol=1e-5 * np.abs(scores).max())


def test_jaccard():
    first, second = sparse.csr_array([[1, 1, 0], [0, 0, 0]]), sparse.csr_array([[0, 1, 1], [1, 1, 0]])
    assert jaccard(first, second).tolist() == [[1 / 3, 1], [0, 0]]
