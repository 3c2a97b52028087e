"""Outputs that are sequences, images or several heads. test_backends.py runs some of these on every backend."""

import keras
import numpy as np
import pytest
from keras import layers, losses, ops
from keras.layers import Dense
from scipy.special import log_softmax

import mrin
from mrin.attribution.library import ensemble, structured, whitened_sketches
from mrin.attribution.library.likelihoods import Output
from mrin.errors import InputError
from tests.attribution.library.models import SPARSE, X, Y, assert_close, compiled, predicted

RANDOM = np.random.default_rng(0)
WORDS = np.array(list("_abcdefghijkXY"))
# Each of 11 words is followed by the next. The last two occur only in row 7, where the one follows the other.
TEXTS = (RANDOM.integers(11, size=(30, 1)) + np.arange(7)) % 11 + 1
TEXTS[7, 2:4] = 12, 13
TEXTS[np.arange(7) > 4 + np.arange(30)[:, None] % 3] = 0
INPUTS, NEXT = TEXTS[:, :-1] * (TEXTS[:, 1:] > 0), TEXTS[:, 1:]
QUERY, ANSWER = np.array([5, 6, 7, 8, 12, 0]), np.array([6, 7, 8, 9, 13, 0])
FROM_LOGITS = losses.SparseCategoricalCrossentropy(from_logits=True)


def language_model(*last, mask=True, loss=FROM_LOGITS):
    keras.utils.set_random_seed(0)
    stack = layers.Embedding(14, 8, mask_zero=mask), Dense(14), *last
    return compiled(*stack, shape=(None,), loss=loss, optimizer=keras.optimizers.Adam(0.05))


@pytest.fixture(scope="module")
def run():
    model = language_model()
    model.fit(INPUTS, NEXT, epochs=15, verbose=0)
    return mrin.attribute(model, INPUTS, NEXT, copies=2)


@pytest.fixture(scope="module")
def alone(run):
    return mrin.attribute(run.model, INPUTS, NEXT, copies=1).scores(QUERY[None], ANSWER[None])


def test_a_fact_is_traced_to_its_text_and_to_its_very_token(run):
    why = run.explain(QUERY, output=ANSWER, positions=[4], k=3)
    assert (why.supporters[0].row, why.supporters[0].parts.argmax()) == (7, 2)
    chances = ops.convert_to_numpy(ops.softmax(run.model(QUERY[None])))
    assert why.prediction == pytest.approx(np.log(chances[0, 4, 13]), abs=1e-4)
    for example in why.supporters + why.opponents:
        assert example.parts.sum() == pytest.approx(example.score, abs=0.02 * float(np.abs(example.parts).max()))
        assert not example.parts[NEXT[example.row] == 0].any()


def test_the_token_is_highlighted(run):
    why, words = run.explain(QUERY, output=ANSWER, positions=[4], k=1), [WORDS[row[row > 0]] for row in NEXT]
    assert '<span style="background:#ff8c00;color:black">13</span>' in why._repr_html_()
    grounds = {text.get_text(): text.get_bbox_patch() for text in why.plot(show=words).texts}
    assert grounds["Y"].get_facecolor()[:3] == pytest.approx((1, 0.55, 0), abs=0.01)


def test_the_scores_of_positions_add_up_however_they_are_chosen(run):
    first = np.arange(6) < 2
    whole, rest = run.scores(INPUTS[:3], NEXT[:3]), run.scores(INPUTS[:3], NEXT[:3], positions=slice(2, None))
    for positions in [0, 1], first, np.tile(first, (3, 1)):
        assert_close(run.scores(INPUTS[:3], NEXT[:3], positions=positions) + rest, whole, 1e-3)
    harms = [each.score for each in sorted(run.harmful(INPUTS[:3], NEXT[:3], None))]
    assert_close(harms, -whole.mean(axis=0), 1e-3)


@pytest.mark.parametrize("spelling", ["ignore_class", "sample_weight", "one-hot probabilities", "sum", "unpadded"])
def test_every_way_to_leave_out_padding_gives_the_same_scores(run, alone, spelling):
    given, labels = {"x": INPUTS, "y": NEXT}, ANSWER[None, :5]
    if spelling == "ignore_class":
        model = language_model(mask=False, loss=losses.SparseCategoricalCrossentropy(True, ignore_class=0))
    elif spelling == "sample_weight":
        model, given = language_model(mask=False), given | {"sample_weight": NEXT > 0}
    elif spelling == "sum":
        model = language_model(loss=losses.SparseCategoricalCrossentropy(True, reduction="sum"))
    elif spelling == "unpadded":
        model, given = language_model(mask=False), {"x": Unpadded()}
    else:
        model = language_model(layers.Activation("softmax"), loss="categorical_crossentropy")
        given, labels = {"x": INPUTS, "y": np.eye(14)[NEXT]}, np.eye(14)[labels]
    model.set_weights(run.model.get_weights())
    assert_close(mrin.attribute(model, **given, copies=1).scores(QUERY[None, :5], labels), alone, 0.01)


class Unpadded(keras.utils.PyDataset):
    def __len__(self):
        return len(NEXT)

    def __getitem__(self, row):
        return INPUTS[[row]][:, NEXT[row] > 0], NEXT[[row]][:, NEXT[row] > 0]


@pytest.mark.parametrize("whitened", [True, False])
def test_without_noise_the_scores_are_those_of_the_formula(whitened, monkeypatch):
    monkeypatch.setattr(ensemble, "tolerated_noise", lambda *_: 0)
    monkeypatch.setattr(whitened_sketches, "_WIDEST", 4 if whitened else 3)
    x, y = RANDOM.normal(size=(20, 5, 4)).astype("f4"), RANDOM.integers(3, size=(20, 5))
    model = compiled(Dense(3, "softmax", use_bias=False), shape=(5, 4))
    run, chances = mrin.attribute(model, x[:16], y[:16], copies=1), predicted(model, x)
    gradients = np.einsum("nti,ntc->nic", x, np.eye(3)[y] - chances).reshape(20, -1)
    (pulls,) = run._influence.passes.likelihoods.sampled([chances[:16]], [1], next(run._inputs.data.batches(16)))
    pulls = pulls * chances[:16]  # from the probabilities back to the logits
    drawn = np.einsum("nti,ntc->nic", x[:16], pulls - chances[:16] * pulls.sum(axis=-1, keepdims=True))
    sides = (drawn @ drawn.mT).sum(axis=0), (drawn.mT @ drawn).sum(axis=0)
    basis = np.kron(*(np.linalg.eigh(each)[1] for each in sides)) if whitened else np.eye(12)
    squares = np.square(drawn.reshape(16, -1) @ basis).mean(axis=0)
    root = basis / np.sqrt(squares + whitened_sketches.FLOOR * squares.mean())
    features, asked = np.split(gradients @ root, [16])
    hessian = features.T @ features + structured.DAMPING * np.square(features).sum(axis=1).mean() * np.eye(12)
    left_out = [asked @ np.linalg.solve(hessian - np.outer(own, own), own) for own in features]
    added = asked @ np.linalg.solve(hessian, features.T)
    assert_close(run.scores(x[16:], y[16:]), np.sign(added) * np.sqrt(added * np.transpose(left_out)), 0.01)


@pytest.mark.parametrize("kind", ["softmax", "sigmoid"])
def test_sampled_gradients_have_the_covariance_of_labels_that_the_model_draws(kind):
    head, logits = Output("head", kind), np.tile(np.float32([2, 0, -1]), (20_000, 1))
    drawn = head.sampled(logits, np.random.default_rng(0).standard_normal(logits.shape, np.float32))
    chances = head.chances(logits)[0]
    shared = np.outer(chances, chances) if kind == "softmax" else np.diag(chances**2)
    assert_close(np.cov(drawn.T), np.diag(chances) - shared, 0.03)


@pytest.mark.parametrize("last", [None, "sigmoid"])
def test_a_wrongly_marked_patch_of_a_mask_is_found_and_tinted(last):
    images = np.random.default_rng(1).random((20, 6, 6, 3)).astype("f4") * np.float32([1, 1, 0])
    masks = images[..., :1] > 0.5
    images[5, 1:3, 3:5], masks[5, 1:3, 3:5] = (0, 0, 1), True  # the only blue in the data
    loss = losses.BinaryCrossentropy(from_logits=last is None)
    model = compiled(layers.Conv2D(1, 1, activation=last), shape=(6, 6, 3), loss=loss)
    query = np.zeros((6, 6, 3), "f4") + np.float32([0, 0, 1])
    why = mrin.attribute(model, images, masks, copies=2).explain(query, output=np.ones((6, 6, 1)), k=1)
    (top,) = why.supporters
    assert top.row == 5 and (top.parts > top.parts.max() / 2).tolist() == (images[5, ..., 2] == 1).tolist()
    chance = predicted(model, query[None])[0, 0, 0, 0]
    assert why.prediction == pytest.approx(36 * (np.log(chance) if last else -np.logaddexp(0, -chance)), rel=1e-4)
    assert why.supporters.plot().axes[0].images[0].get_array()[1, 3].tolist() == pytest.approx([1, 0.55, 0], abs=0.01)


def two_heads(as_dict=True, **options):
    keras.utils.set_random_seed(0)
    given = keras.Input((4,))
    hidden = Dense(8, "tanh")(given)
    heads = {"kind": Dense(3, "softmax", name="kind")(hidden), "size": Dense(1, name="size")(hidden)}
    model = keras.Model(given, heads if as_dict else list(heads.values())[::-1])
    model.compile("sgd", {"kind": SPARSE, "size": "mse"}, **options)
    return model


def test_heads_are_matched_by_name_or_by_place_and_asked_about_one_by_one():
    labels = {"size": X[:, :1] + 5 * (np.arange(12) == 4)[:, None], "kind": Y}
    run = mrin.attribute(two_heads(), X, labels, copies=1)
    kind, size = (run.scores(X, labels, positions={head: True}) for head in ("kind", "size"))
    assert_close(kind + size, run.scores(X, labels), 1e-3)
    assert_close(run.scores(X, {"kind": Y}), kind)
    (top,) = run.explain(X[4], output={"size": [6.0], "kind": Y[4]}, k=1).supporters
    assert top.row == 4 and sum(top.parts.values()) == pytest.approx(top.score, rel=0.03)

    listed = mrin.attribute(two_heads(as_dict=False), X, [labels["size"], Y], copies=1)
    assert_close(listed.scores(X[:2], [labels["size"][:2], Y[:2]]), listed.scores(X, labels)[:2], 1e-3)


def test_loss_weights_are_a_factor_on_a_heads_loss():
    labels = {"kind": Y, "size": X[:, :1]}
    tripled = {"kind": SPARSE, "size": lambda y, outputs: 3 * losses.mean_squared_error(y, outputs)}
    weighted = mrin.attribute(two_heads(loss_weights={"kind": 2, "size": 6}), X, labels, copies=1).scores(X, labels)
    assert_close(weighted, mrin.attribute(two_heads(), X, labels, loss=tripled, copies=1).scores(X, labels), 0.01)
    assert np.abs(weighted - mrin.attribute(two_heads(), X, labels, copies=1).scores(X, labels)).max() > 0.01


def test_tuned_members_differ_from_the_model_and_fit_its_data_better_than_noisy_ones(run):
    passes, held = run._influence.passes, run._inputs.data.examples(range(30), converted=True)

    def likelihood(changed):
        logits = passes.network.logits(passes.network.adapter.tensors(changed), INPUTS)[0]
        return np.take_along_axis(log_softmax(logits, axis=-1), NEXT[..., None], -1)[NEXT > 0].mean()

    noisy, tuned = (ensemble._member(passes, each, {}, 0, 0.8) for each in ([], held))
    assert likelihood(tuned) > likelihood(noisy) / 2
    assert np.corrcoef(tuned[0].ravel(), run.model.get_weights()[0].ravel())[0, 1] < 0.95


class Task(keras.Model):
    """As a task of KerasHub, it turns texts into inputs, labels and weights in `fit`, and not when it is called."""

    preprocessor = "words"

    def preprocess_samples(self, x, y=None, sample_weight=None):
        tokens = np.array([[WORDS.tolist().index(each) for each in text.ljust(7, "_")] for text in x])
        return tokens[:, :-1] * (tokens[:, 1:] > 0), tokens[:, 1:], tokens[:, 1:] > 0


def test_a_model_with_a_preprocessor_takes_texts(run):
    model, texts = Task(run.model.inputs[0], run.model.outputs[0]), ["".join(WORDS[row[row > 0]]) for row in TEXTS]
    made = mrin.attribute(model, texts, loss=FROM_LOGITS, copies=1)
    why = made.explain("efghXY")
    assert_close(
        why.scores,
        mrin.attribute(run.model, INPUTS, NEXT, copies=1).scores([[5, 6, 7, 8, 12]], [[6, 7, 8, 12, 13]])[0],
        0.01,
    )
    assert why.supporters[0].row == 7 and "efghXY" in why._repr_html_()


def test_one_vector_over_a_large_vocabulary():
    run = mrin.attribute(compiled(Dense(5000, "softmax")), X, 400 * np.arange(12), copies=1)
    assert run.explain(X[9], output=3600).supporters[0].row == 9


def test_a_reopened_run_answers_alike_and_has_parts_once_it_has_its_data(run, tmp_path):
    run.save(tmp_path / "run.h5")
    runs = run, mrin.load(tmp_path / "run.h5", x=INPUTS, y=NEXT), mrin.load(tmp_path / "run.h5")
    first, again, bare = (each.explain(QUERY, output=ANSWER) for each in runs)
    assert_close(bare.scores, first.scores)
    assert_close(again.supporters[0].parts, first.supporters[0].parts, 0.01)
    assert bare.supporters[0].parts is None
    made = mrin.attribute(run.model, INPUTS, NEXT, copies=2, damping=5).scores(INPUTS[:2], NEXT[:2])
    assert_close(mrin.load(tmp_path / "run.h5", damping=5).scores(INPUTS[:2], NEXT[:2]), made)
    with pytest.raises(InputError, match="must be those that this run was made from"):
        mrin.load(tmp_path / "run.h5", x=INPUTS, y=NEXT[::-1])
    with pytest.raises(InputError, match="made with the loss sparse_categorical_crossentropy"):
        mrin.load(tmp_path / "run.h5", loss="mse")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda run: run.explain(QUERY), "need labels to ask about"),
        (lambda run: run.explain(QUERY, output=ANSWER, positions=[9]), r"valid indices for the shape \(6,\)"),
        (lambda run: run.explain(QUERY, output=ANSWER, positions=[5]), "no label that counts at the chosen positions"),
        (lambda run: run.explain(QUERY, output=ANSWER, positions={"tags": True, "more": 1}), "names the head 'tags'"),
        (lambda run: run.scores(INPUTS, NEXT, positions=NEXT[:, :4] > 0), r"shape \(4,\) per example"),
        (lambda run: run.scores(INPUTS, NEXT[:, :4]), "does not take these labels"),
        (lambda run: run.repair(INPUTS, NEXT), "cannot use a validation set"),
        (lambda run: mrin.attribute(run.model, INPUTS, NEXT, class_weight={1: 2}), "sample_weight for each position"),
        (lambda run: mrin.track(run.model, INPUTS, NEXT), "one vector of outputs"),
        (lambda run: mrin.attribute(compiled(), X, Y).scores(X, positions=[0]), "has no positions"),
    ],
)
def test_bad_questions_are_refused(run, ask, message):
    with pytest.raises(InputError, match=message):
        ask(run)


def test_dice_is_refused_over_the_batch_and_taken_for_each_example():
    images = np.random.default_rng(2).random((8, 4, 4, 1)).astype("f4")
    model = compiled(layers.Conv2D(1, 3, padding="same", activation="sigmoid"), shape=(4, 4, 1), loss=losses.Dice())
    with pytest.raises(InputError, match="not a sum over examples"):
        mrin.attribute(model, images, images > 0.5)
    run = mrin.attribute(model, images, images > 0.5, loss=losses.Dice(axis=(1, 2, 3)), copies=1)
    assert (np.diag(run.scores(images, images > 0.5)) > 0).all()
