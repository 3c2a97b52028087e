import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from mrin.attribution.method import Queries
from mrin.attribution.ridge import RidgeInfluence


@pytest.fixture(params=[50, 20])  # the solver's dual form, and its primal one
def data(request):
    random = np.random.default_rng(0)
    features = random.normal(size=(30, request.param)).astype("f4")
    targets = features @ random.normal(size=(request.param, 4)) + 9 * random.normal(size=(30, 4))
    targets[:, 1] = 0
    return features, targets.astype("f4"), random.normal(size=(1, request.param)).astype("f4")


def test_scores_are_what_refitting_without_each_instance_changes(data):
    features, targets, query = data
    influence = RidgeInfluence.solve(features.copy(), sparse.csr_array(targets), damping=2)
    ridge = Ridge(alpha=2 * np.square(features).sum(axis=1).mean(), fit_intercept=False)

    def total(rows):
        return ridge.fit(features[rows], targets[rows]).predict(query)[0, :3].sum()

    expected = [total(slice(None)) - total(np.arange(30) != left_out) for left_out in range(30)]
    scores = influence.scores(Queries.about({"h": query}, [[0, 1, 2]], 4))
    assert scores[0] == pytest.approx(expected, abs=1e-4)
    assert not influence.scores(Queries.about({"h": query}, [[1]], 4)).any()


@pytest.mark.parametrize("damping", [0.5, 4, 64, 1024])
def test_the_damping_is_that_of_a_model_which_is_a_ridge_regression(damping):
    random = np.random.default_rng(0)
    features = (random.normal(size=(300, 400)) / np.arange(1, 401)).astype("f4")
    targets = (random.random((300, 9)) < 0.1).astype("f4")
    model = Ridge(alpha=damping * np.square(features).sum(axis=1).mean(), fit_intercept=False).fit(features, targets)
    some = np.array([7, 2, 3])
    influence = RidgeInfluence.solve(features, sparse.csr_array(targets), lambda h: (some, model.predict(h)[:, some]))
    assert influence.damping == pytest.approx(damping)
