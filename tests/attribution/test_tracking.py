from itertools import permutations

import numpy as np
import pytest

from mrin.attribution import tracking
from mrin.attribution.metrics import linear_datamodeling_scores, shapley_values
from mrin.attribution.tracking import Tracker, lay_out
from mrin.attribution.voting import Votes, count_votes, filter_vote, neuron_vote
from mrin.errors import InputError
from mrin.hdf5 import open_file


@pytest.mark.parametrize("buffer", [1, 24, 2**20])
def test_signed_changes_cancel_before_their_size_is_taken(tmp_path, monkeypatch, buffer):
    monkeypatch.setattr(tracking, "BUFFER_BYTES", buffer)
    monkeypatch.setattr("mrin.hdf5.BUFFER_BYTES", buffer)
    order = np.array([0, 1, 0, 1])
    changes = np.array([[5, -3, 0], [1, 1, 0], [-5, 0, 0], [1, 1, 0]], "f4")[..., None]  # one filter of 3 weights
    first = {"layer": np.ones((3, 1), "f4")}
    with open_file(tmp_path / "store.h5", "w") as file:
        lay_out(file, ["a", "b"], first, order, keep_steps=True)
        tracker = Tracker(file, first)
        for weights in 1 + changes.cumsum(axis=0):
            tracker.record([weights])
        tracker.finish()
        assert file["layer/sums"][:].tolist() == [[[0, -3, 0]], [[2, 2, 0]]]
        assert file["layer/mrin"][:].tolist() == [[1, 0, -1]]
        assert file["layer/totals"][:].tolist() == [[3], [4]]
        assert file["layer/steps"][:, 0].tolist() == changes[..., 0].tolist()
        assert file["layer/final"][:].tolist() == [[3, 0, 1]]


def test_a_weight_that_never_changed_does_not_vote():
    instances, votes = count_votes(np.array([-1, -1, -1, 2, 2, 0]), np.ones(3))
    assert (instances.tolist(), votes.tolist()) == ([2, 0], [2, 1])
    assert not len(count_votes(np.array([-1, -1]), np.ones(3))[0])


def test_ties_go_to_the_larger_total_change_and_then_the_earlier_instance():
    assert count_votes(np.array([2, 1, 0]), np.array([1.0, 3.0, 3.0]))[0].tolist() == [1, 2, 0]


@pytest.mark.parametrize(("sign", "best", "strength"), [("absolute", 0, 6), ("positive", 1, 5), ("negative", 2, 4)])
def test_the_most_activated_filter(sign, best, strength):
    outputs = np.array([[[3, 5, -4]], [[-3, 0, 0]]])
    vote = filter_vote(outputs, np.array([[7], [8], [9]]), np.ones((10, 3)), sign=sign)
    assert (vote.filter, vote.activation, vote.instances.tolist()) == (best, strength, [7 + best])


def test_only_the_weights_that_fed_the_most_activated_neuron_vote():
    inputs, outputs = np.zeros((6, 6, 1)), np.zeros((6, 6, 2))
    inputs[1, 4] = inputs[0, 0] = 1
    outputs[..., 0], outputs[2, 2, 1] = 1, -2
    vote = neuron_vote(inputs, outputs, np.arange(32).reshape(2, 4, 4, 1), np.ones((32, 2)))
    # Same padding puts a 4×4 kernel's corner one cell before its output, so (1, 4) meets weight (0, 3).
    assert (vote.filter, vote.position, vote.instances.tolist()) == (1, (2, 2), [16 + 3])


def test_lds_of_an_additive_outcome():
    random = np.random.default_rng(0)
    scores, subsets = random.normal(size=(1, 20)), random.random((30, 20)) < 0.5
    outcomes = np.exp(subsets @ scores.T)
    found = linear_datamodeling_scores(np.vstack([scores, -scores, 0 * scores]), subsets, np.tile(outcomes, 3))
    assert found == pytest.approx([1, -1, 0])


def test_shapley_values_of_the_glove_game():
    orders = np.array(list(permutations(range(3))))
    outcomes = [[[0 in order[:n] and n > 1] for n in range(4)] for order in orders.tolist()]
    assert shapley_values(orders, np.array(outcomes, float)).ravel() == pytest.approx([2 / 3, 1 / 6, 1 / 6])


def test_a_later_format_is_refused(tmp_path):
    with open_file(tmp_path / "store.h5", "w") as file:
        file.attrs["format_version"] = 4
    with pytest.raises(InputError, match="format 4 needs a newer mrin"):
        open_file(tmp_path / "store.h5")


@pytest.mark.parametrize(("outputs", "sign"), [(0.0, "absolute"), (-1.0, "positive"), (1.0, "negative")])
@pytest.mark.parametrize("unit", ["filter", "neuron"])
def test_with_no_activation_nobody_is_responsible(outputs, sign, unit):
    votes = Votes("layer", unit, sign, np.zeros((2, 1, 1), int), np.ones((1, 2)))
    vote = votes.vote(np.ones((3, 1)), np.full((3, 2), outputs))
    assert (vote.filter, len(vote.instances)) == (None, 0)
