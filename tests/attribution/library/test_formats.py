"""What earlier releases stored opens whole, and nothing is trained again."""

import json

import numpy as np
import pytest

import mrin
from tests.attribution.library.models import assert_alike, assert_close
from tests.running import released_python

MAKE = """
import json, keras, numpy as np, mrin
from keras.layers import Activation, Conv1D, Dense, Flatten
random = np.random.default_rng(0)
y = np.arange(60) % 3
x = 3 * np.eye(3, 4)[y] + random.normal(size=(60, 4)) / 2
y[9] = 1
keras.utils.set_random_seed(0)
said = {"x": x.tolist()}
for name, stack, loss, labels in [
    ("classes", [Conv1D(3, 2), Flatten(), Dense(3), Activation("softmax")], "sparse_categorical_crossentropy", y),
    ("binary", [Flatten(), Dense(8, "tanh"), Dense(1)], keras.losses.BinaryCrossentropy(from_logits=True), y == 1),
    ("values", [Flatten(), Dense(1)], "mse", 1.0 * (y == 1)),
]:
    model = keras.Sequential([keras.Input((4, 1)), *stack])
    model.compile(keras.optimizers.SGD(0.02), loss)
    ids = [f"e{row}" for row in range(60)]
    run = mrin.track(model, x, labels, epochs=4, ids=ids, path=f"{name}.h5", progress=False)
    why, votes = run.explain(x[9]), run.explain(x[9], method="mrin")
    said[name] = [run.ids, run.layers, run.loss.tolist(), votes.filter, votes.scores.tolist()]
    said[name] += [why.output, why.prediction, why.scores.tolist()]
print(json.dumps(said))
"""
MAKE_2 = """
import json, keras, numpy as np, mrin
from keras.layers import Conv1D, Dense, Flatten
y = np.arange(60) % 3
x = 3 * np.eye(3, 4)[y] + np.random.default_rng(0).normal(size=(60, 4)) / 2
keras.utils.set_random_seed(0)
said = {"x": x.tolist()}
for name, stack, loss in [
    ("deep", [Conv1D(3, 2), Flatten(), Dense(3, "softmax")], "sparse_categorical_crossentropy"),
    ("chain", [Flatten(), Dense(8, "tanh"), Dense(3, "softmax")], "categorical_crossentropy"),
    ("linear", [Flatten(), Dense(1)], "mse"),
]:
    model = keras.Sequential([keras.Input((4, 1)), *stack])
    model.compile("sgd", loss)
    run = mrin.attribute(model, x, y, copies=2)
    run.save(f"{name}.h5")
    damped = mrin.load(f"{name}.h5", damping=3)
    said[name] = [each.scores(x[:3]).tolist() for each in (run, damped)] + [run.mislabelled(1)[0].row]
print(json.dumps(said))
"""


@pytest.fixture(scope="module")
def released(release_1, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracked")
    return folder, json.loads(released_python(release_1, folder, "-c", MAKE))


@pytest.mark.parametrize("name", ["classes", "binary", "values"])
def test_a_file_of_release_1_answers_as_it_did_and_can_be_saved_anew(released, name, tmp_path):
    folder, said = released
    before, query = (folder / f"{name}.h5").read_bytes(), said["x"][9]
    run = mrin.load(folder / f"{name}.h5")
    why, votes = run.explain(query), run.explain(query, method="mrin")
    *same, prediction, scores = said[name]
    assert [run.ids, run.layers, run.loss.tolist(), votes.filter, votes.scores.tolist(), why.output] == same
    assert why.prediction == pytest.approx(prediction, rel=1e-4)
    assert np.abs(why.scores).argmax() == np.abs(scores).argmax() == 9 and why.scores[9] * scores[9] > 0
    assert run.mislabelled(1)[0].id == "e9"
    run.save(tmp_path / "new.h5")
    again = mrin.load(tmp_path / "new.h5")
    assert_alike(again.explain(query), why)
    assert_alike(again.explain(query, method="mrin"), votes)
    assert (folder / f"{name}.h5").read_bytes() == before


def test_files_of_release_2_answer_as_they_did(release_2, tmp_path):
    said = json.loads(released_python(release_2, tmp_path, "-c", MAKE_2))
    x = np.array(said.pop("x"))
    for name, (scores, damped, suspect) in said.items():
        run = mrin.load(tmp_path / f"{name}.h5", x=x)
        assert_close(run.scores(x[:3]), scores)
        assert_close(mrin.load(tmp_path / f"{name}.h5", damping=3).scores(x[:3]), damped, 0.01)
        assert run.mislabelled(1)[0].row == suspect
