"""Plain torch modules and Hugging Face models. test_backends.py runs these in a process that cannot import Keras."""

import copy

import numpy as np
import pytest
import torch
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

import mrin
from mrin.attribution.adapters import taps
from mrin.attribution.metrics import spearman
from mrin.attribution.torch_backend import OnDevice
from mrin.errors import InputError

RANDOM = np.random.default_rng(0)
Y = torch.arange(60) % 3
X = (3 * torch.eye(3, 4)[Y] + 0.6 * torch.tensor(RANDOM.normal(size=(60, 4)))).float()
# Each of 11 words is followed by the next. The last two occur only in row 7, where the one follows the other.
TEXTS = torch.tensor((RANDOM.integers(11, size=(24, 1)) + np.arange(7)) % 11 + 1)
TEXTS[7, 2:4] = torch.tensor([12, 13])
TEXTS[torch.arange(7) > 4 + torch.arange(24)[:, None] % 3] = 0
LABELS = TEXTS.masked_fill(TEXTS == 0, -100)
QUERY = torch.tensor([5, 6, 7, 8, 12, 13])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def trained(model, loss, steps=40):
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
    return model


def perceptron(units=3, *last):
    stack = nn.Linear(4, 16), nn.BatchNorm1d(16), nn.ReLU(inplace=True), nn.Dropout(0.1), nn.Linear(16, units)
    return nn.Sequential(*stack, *last)


def assert_close(found, expected, share=0.01):
    np.testing.assert_allclose(found, expected, atol=share * np.abs(expected).max())


def test_a_logistic_regression_with_class_weights_in_its_loss_gets_its_refits():
    x, y = X.numpy() / 3 + RANDOM.normal(size=(60, 4)).astype("f4") / 2, Y.numpy()

    def solution(kept):
        return LogisticRegression(tol=1e-8, class_weight={1: 3}, solver="newton-cholesky").fit(
            x[kept].astype(float), y[kept]
        )

    def log_odds(kept):
        logits = solution(kept).decision_function(x[:5])
        return logits[:, 0] - logsumexp(logits[:, 1:], axis=1)

    model, best = nn.Linear(4, 3), solution(slice(None))
    model.load_state_dict({"weight": torch.tensor(best.coef_), "bias": torch.tensor(best.intercept_)})
    scores = mrin.attribute(model, x, y, loss=nn.CrossEntropyLoss(torch.tensor([1.0, 3, 1]))).scores(x[:5], 0)
    falls = np.transpose([log_odds(slice(None)) - log_odds(np.arange(60) != row) for row in range(60)])
    # One Newton step is rough for the few examples of great leverage.
    assert np.median(spearman(scores, falls)) > 0.99 and np.median(scores / falls) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("build", "loss", "labels", "output"),
    [
        (perceptron, nn.CrossEntropyLoss(), lambda y: y, 1),
        (lambda: perceptron(3, nn.LogSoftmax(1)), functional.nll_loss, lambda y: y, 1),
        (lambda: perceptron(1, nn.Sigmoid()), nn.BCELoss(), lambda y: (y == 1).float()[:, None], 1),
        (lambda: perceptron(1, nn.Flatten(0)), nn.BCEWithLogitsLoss(), lambda y: (y == 1).float(), 1),
        (lambda: perceptron(1), lambda out, y: functional.mse_loss(out[:, 0], y), lambda y: 5.0 * (y == 1), 0),
    ],
)
def test_a_planted_label_is_found_and_the_model_is_left_as_it_was(build, loss, labels, output):
    model, y = build(), labels(torch.where(torch.arange(60) == 30, 1, Y))
    trained(model, lambda: loss(model(X), y), steps=15)
    model[3].eval()
    before, gradient = copy.deepcopy(model.state_dict()), model[0].weight.grad.clone()
    run = mrin.attribute(model, DataLoader(TensorDataset(X, y), 16), loss=loss, copies=3)
    why = run.explain(X[30] + 0.01, output=output)
    assert why.supporters[0].row == run.mislabelled(1)[0].row == 30
    assert [each.training for each in model[:5]] == [True, True, True, False, True]
    assert all(torch.equal(each, before[name]) for name, each in model.state_dict().items())
    assert torch.equal(model[0].weight.grad, gradient) and not any(each._forward_hooks for each in model)


class Named(nn.Sequential):
    def forward(self, features):
        return super().forward(features)


def test_ids_in_a_shuffling_loader_checkpoints_and_a_reopened_run(tmp_path):
    model, loss = Named(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 3)), nn.CrossEntropyLoss()
    torch.save(first := copy.deepcopy(model.state_dict()), tmp_path / "first.pt")
    trained(model, lambda: loss(model(X), Y), steps=5)
    loader = DataLoader([({"features": X[row], "id": 100 + row}, Y[row]) for row in range(60)], 16, shuffle=True)
    run = mrin.attribute(model, loader, ids="id", loss=loss, checkpoints=[tmp_path / "first.pt"], copies=2)
    plain = mrin.attribute(model, X, Y, loss=loss, checkpoints=[first], copies=2).scores(X[:3])
    assert_close(run.scores({"features": X[:3]}), plain[:, [int(each) - 100 for each in run.ids]], 0.03)
    run.save(tmp_path / "run.h5")
    again = mrin.load(tmp_path / "run.h5", model=model, loss=loss, damping=run.damping)
    assert_close(again.scores({"features": X[:3]}), run.scores({"features": X[:3]}))
    with pytest.raises(InputError, match="pass it as model="):
        mrin.load(tmp_path / "run.h5")


class Speaker(nn.Module):
    """Its last layer shares the embedding's weights."""

    def __init__(self, kind):
        super().__init__()
        self.embedding, self.last = nn.Embedding(14, 8), nn.Linear(8, 14)
        self.middle = nn.LSTM(8, 8, batch_first=True) if kind == "lstm" else nn.Linear(8, 8)
        self.last.weight = self.embedding.weight

    def forward(self, tokens):
        hidden = self.middle(self.embedding(tokens))
        return self.last(hidden[0] if isinstance(hidden, tuple) else hidden)


def shifted(logits, labels):
    return functional.cross_entropy(logits[:, :-1].transpose(1, 2), labels[:, 1:])


@pytest.mark.parametrize("kind", ["lstm", "linear"])
def test_a_fact_is_traced_to_its_token_through_a_loss_that_shifts_and_ignores_labels(kind):
    model = Speaker(kind)
    trained(model, lambda: shifted(model(TEXTS), LABELS))
    run = mrin.attribute(model, TEXTS, LABELS, loss=shifted, copies=2)
    why = run.explain(QUERY, output=QUERY, positions=[4])
    assert (why.supporters[0].row, why.supporters[0].parts.argmax()) == (7, 2)
    assert why.prediction == pytest.approx(model(QUERY[None]).log_softmax(-1)[0, 4, 13].item(), abs=1e-4)


def test_class_weights_of_a_segmentation_loss_are_weights_on_its_pixels():
    images, weights = torch.randn(70, 2, 4, 5), torch.tensor([1.0, 4, 0.5])
    masks, model = torch.randint(3, (70, 4, 5)), nn.Conv2d(2, 3, 3, padding=1)
    masks[::3] = 1
    by_class = mrin.attribute(model, images, masks, loss=nn.CrossEntropyLoss(weights), copies=1)
    by_pixel = mrin.attribute(model, images, masks, loss=nn.CrossEntropyLoss(), sample_weight=weights[masks], copies=1)
    first, second = (each.scores(images[:3], masks[:3]) for each in (by_class, by_pixel))
    assert_close(first / first.std(), second / second.std())
    assert by_class.explain(images[0], output=masks[0]).supporters[0].parts.shape == (4, 5)


class Mixed(nn.Module):
    """The layers that have taps, and two whose calls have the examples on their second axis."""

    def __init__(self):
        super().__init__()
        self.words, self.norm, self.late = nn.Embedding(14, 6, padding_idx=0), nn.LayerNorm(6), nn.Linear(6, 6)
        stack = nn.Conv1d(6, 4, 2, padding="same"), nn.GroupNorm(2, 4), nn.ReLU(inplace=True), nn.Unflatten(2, (2, 4))
        self.stack = nn.Sequential(*stack, nn.Conv2d(4, 5, (2, 3), (1, 2), (1, 2), (1, 2)), nn.BatchNorm2d(5))

    def forward(self, tokens):
        return self.stack(self.late(self.norm(self.words(tokens)).transpose(0, 1)).permute(1, 2, 0))


def test_taps_are_kept_where_they_are_right_and_parts_add_up_through_projected_matrices(monkeypatch):
    monkeypatch.setattr(taps, "LARGEST", 50)
    model, tokens, masks = Mixed(), functional.pad(TEXTS, (0, 1)), torch.randint(5, (24, 3, 2))
    run = mrin.attribute(model, tokens, masks, loss=nn.CrossEntropyLoss(), copies=1)
    names, network = list(dict(model.named_parameters())), run._influence.network
    assert [names[at] for at in network.others if at not in network.structure.tapped] == ["late.weight", "late.bias"]
    assert [names[at] for at in network.large] == ["words.weight", "stack.4.weight"]
    (top,) = run.explain(tokens[3], output=masks[3], k=1).supporters
    assert top.row == 3 and top.parts.sum() == pytest.approx(top.score, rel=0.03)


def test_the_solve_through_torch_is_that_of_numpy(monkeypatch):
    model, loss = perceptron(), nn.CrossEntropyLoss()
    expected = mrin.attribute(model, X, Y, loss=loss, copies=1).scores(X)
    monkeypatch.setattr(OnDevice, "has_gpu", lambda _: True)
    assert_close(mrin.attribute(model, X, Y, loss=loss, copies=1).scores(X), expected)


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.kind, self.size = nn.Linear(4, 8), nn.Linear(8, 3), nn.Linear(8, 1)

    def forward(self, x):
        return self.kind(hidden := self.body(x).tanh()), self.size(hidden)[:, 0]


def test_two_heads_from_a_loader():
    def loss(outputs, labels):
        return functional.cross_entropy(outputs[0], labels[0]) + functional.mse_loss(outputs[1], labels[1])

    sizes = X[:, 3] + 9 * (torch.arange(60) == 4)
    loader = DataLoader([(X[row], (Y[row], sizes[row])) for row in range(60)], 2)
    run = mrin.attribute(TwoHeads(), loader, loss=loss, copies=1)
    (top,) = run.explain(X[4], output=(Y[4], sizes[4]), positions={1: True}, k=1).supporters
    assert top.row == 4 and top.parts["1"] > 5 * abs(top.parts["0"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": None}, "pass the loss that the model was trained with"),
        ({"loss": nn.CrossEntropyLoss}, "pass the loss"),
        ({"class_weight": {0: 2}}, "give class weights to the loss itself"),
        ({"layers": "typo"}, "choose from 0, 1, 4"),
        ({"x": X[:, :3]}, "does not take these inputs"),
        ({"x": TensorDataset(X, Y), "y": None}, "such as a DataLoader"),
        ({"x": DataLoader(TensorDataset(X, Y), 8, shuffle=True), "y": None}, "without shuffling"),
        ({"checkpoints": [{"other": X}]}, "lacks '0.weight'"),
        ({"loss": nn.BCELoss(), "y": functional.one_hot(Y).float()}, "takes probabilities"),
    ],
)
def test_what_is_wrong_is_named(options, message):
    with pytest.raises(InputError, match=message):
        mrin.attribute(perceptron(), **{"x": X, "y": Y, "loss": nn.CrossEntropyLoss()} | options)


@pytest.fixture(scope="module")
def transformers():
    return pytest.importorskip("transformers", reason="transformers is not installed; `make test` installs it")


def padded(rows):
    """As a collator pads them: to the longest in the batch."""
    length = (TEXTS[rows] > 0).sum(1).max()
    tokens = TEXTS[rows, :length]
    return {"input_ids": tokens, "attention_mask": (tokens > 0).long(), "labels": LABELS[rows, :length]}


def test_a_causal_model_of_hugging_face_with_its_usual_batches(transformers, tmp_path):
    sizes = {"vocab_size": 14, "n_positions": 8, "n_embd": 16, "n_layer": 1, "n_head": 2}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))
    trained(model, lambda: model(**padded(slice(None))).loss)
    run = mrin.attribute(model, DataLoader(range(24), 2, collate_fn=padded), copies=2)
    assert run._fitted.structure.tapped == run._fitted.structure.chosen
    query = {"input_ids": QUERY, "attention_mask": QUERY > 0, "labels": QUERY}
    why = run.explain(query, positions=[5])
    assert (why.supporters[0].row, why.supporters[0].parts.argmax()) == (7, 3)  # the places of the tokens themselves
    assert_close(mrin.attribute(model, padded(slice(None)), copies=2).explain(query, positions=[5]).scores, why.scores)
    run.save(tmp_path / "run.h5")
    whole = mrin.load(tmp_path / "run.h5", model=model).explain(query)
    assert whole.prediction == pytest.approx(-5 * model.eval()(QUERY[None], labels=QUERY[None]).loss.item(), rel=1e-4)


@pytest.mark.parametrize("task", ["SequenceClassification", "TokenClassification", "Seq2SeqLM"])
def test_other_tasks_of_hugging_face_are_explained_by_their_own_loss(transformers, task):
    if task == "Seq2SeqLM":
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
        config = transformers.T5Config(vocab_size=14, **sizes)
    else:
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
        config = transformers.BertConfig(vocab_size=14, num_labels=14, **sizes)
    model = getattr(transformers, f"AutoModelFor{task}").from_config(config).eval()
    data = padded(slice(8)) | ({"labels": TEXTS[:8, 2]} if task == "SequenceClassification" else {})
    before = model.config.to_dict()
    run = mrin.attribute(model, data, copies=1)
    assert model.config.to_dict() == before
    own = {name: each[7:] for name, each in data.items()}
    why = run.explain(own, output=12) if task == "SequenceClassification" else run.explain(own)
    likelihood = np.log(why.prediction) if task == "SequenceClassification" else why.prediction
    assert why.supporters[0].row == 7
    assert likelihood == pytest.approx(-(model(**own).loss * (own["labels"] >= 0).sum()).item(), rel=1e-3)
