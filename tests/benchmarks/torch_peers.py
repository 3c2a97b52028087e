"""kronfluence and dattri on the very weights of a Keras model, copied into a torch one."""

from tempfile import TemporaryDirectory

import numpy as np
import torch
from dattri.algorithm.trak import TRAKAttributor
from dattri.task import AttributionTask
from keras import layers
from kronfluence.analyzer import Analyzer, prepare_model
from kronfluence.arguments import FactorArguments, ScoreArguments
from kronfluence.task import Task
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

from mrin.attribution.trees import leaves

BATCH = 500


class ChannelsLast(nn.Module):
    def forward(self, images):
        return images.permute(0, 2, 3, 1).flatten(1)


class Residual(nn.Sequential):
    def forward(self, hidden):
        return hidden + super().forward(hidden)


def _modules(layer):
    weights = [torch.tensor(each) for each in layer.get_weights()]
    if isinstance(layer, layers.Dense | layers.Conv2D):
        if isinstance(layer, layers.Dense):
            module, kernel = nn.Linear(*weights[0].shape), weights[0].T
        else:
            module = nn.Conv2d(*weights[0].shape[2:], layer.kernel_size, padding=layer.padding, bias=layer.use_bias)
            kernel = weights[0].permute(3, 2, 0, 1)
        module.load_state_dict(dict(zip(("weight", "bias"), (kernel, *weights[1:]), strict=False)))
        return [module, {"linear": nn.Identity, "relu": nn.ReLU, "tanh": nn.Tanh}[layer.activation.__name__]()]
    if isinstance(layer, layers.BatchNormalization):
        module = nn.BatchNorm2d(len(weights[0]), layer.epsilon)
        module.load_state_dict(dict(zip(("weight", "bias", "running_mean", "running_var"), weights, strict=True)))
        return [module]
    plain = {
        layers.InputLayer: [],
        layers.Dropout: [],
        layers.Flatten: [ChannelsLast()],
        layers.GlobalAveragePooling2D: [nn.AdaptiveAvgPool2d(1), nn.Flatten()],
        layers.MaxPooling2D: [nn.MaxPool2d(2)],
        layers.ReLU: [nn.ReLU()],
    }
    return plain[type(layer)]


def twin(model, x):
    """For a plain stack of layers, whose only other operation adds what five layers make of their input to it."""
    stack = []
    for step in getattr(model, "operations", model.layers):
        if isinstance(step, layers.Layer):
            stack.append(nn.Sequential(*_modules(step)))
        else:
            stack[-5:] = [Residual(*stack[-5:])]
    made = nn.Sequential(*stack).eval()
    np.testing.assert_allclose(made(_inputs(x[:8])).detach(), model(x[:8]), rtol=1e-3, atol=1e-3)
    return made


def _inputs(x):
    return torch.tensor(np.ascontiguousarray(np.moveaxis(x, -1, 1)))


def _dataset(x, y):
    return TensorDataset(_inputs(x), torch.tensor(y.astype("f4") if y.dtype.kind == "f" else y))


def _log_odds(logits, labels):
    own = functional.one_hot(labels, logits.shape[-1]) if labels.ndim else torch.arange(len(logits)) == labels
    return (logits * own).sum(-1) - (logits - 1e9 * own).logsumexp(-1)


class LogOdds(Task):
    """kronfluence scores a fall of the measurement, as of a loss, so it is minus what is asked about."""

    def compute_train_loss(self, batch, model, sample=False):
        outputs, labels = model(batch[0]), batch[1]
        if labels.is_floating_point():
            labels = outputs[:, 0].detach() + torch.randn_like(labels) if sample else labels
            return (outputs[:, 0] - labels).square().sum() / 2
        labels = torch.multinomial(outputs.detach().softmax(-1), 1)[:, 0] if sample else labels
        return functional.cross_entropy(outputs, labels, reduction="sum")

    def compute_measurement(self, batch, model):
        outputs = model(batch[0])
        return -(outputs if batch[1].is_floating_point() else _log_odds(outputs, batch[1])).sum()


def kronfluence(model, x, y, queries, answers, dampings):
    """For a Keras model with one vector of outputs."""
    yield from ekfac(twin(model, x), LogOdds(), _dataset(x, y), _dataset(queries, answers), dampings)


def ekfac(network, task, training, asked, dampings, batch=BATCH, strategy="ekfac"):
    """Yields the scores for each damping, of which the first also bears the cost of the factors."""
    torch.manual_seed(0)
    with TemporaryDirectory() as folder:
        analyzer = Analyzer("peer", prepare_model(network, task), task, cpu=True, disable_tqdm=True, output_dir=folder)
        analyzer.fit_all_factors("factors", training, batch, factor_args=FactorArguments(strategy=strategy))
        for at, damping in enumerate(dampings):
            options = {"per_device_train_batch_size": batch, "score_args": ScoreArguments(damping_factor=damping)}
            analyzer.compute_pairwise_scores(str(at), "factors", asked, training, batch, **options)
            yield analyzer.load_pairwise_scores(str(at))["all_modules"].numpy()


class Likelihood(Task):
    """For a network with a list of heads. A batch has the inputs, and then each head's labels."""

    def compute_train_loss(self, batch, model, sample=False):
        total = 0
        for outputs, labels in zip(model(batch[0]), batch[1:], strict=True):
            if labels.is_floating_point():  # the mean squared error is minus a Gaussian's log-likelihood
                width = outputs.shape[1]
                labels = outputs.detach() + torch.randn_like(labels) * (width / 2) ** 0.5 if sample else labels
                total += (outputs - labels).square().sum() / width
            else:
                logits = outputs.movedim(1, -1).flatten(0, -2)
                labels = torch.multinomial(logits.detach().softmax(-1), 1) if sample else labels
                total += functional.cross_entropy(logits, labels.flatten().long(), reduction="sum")
        return total

    def compute_measurement(self, batch, model):
        return self.compute_train_loss(batch, model)


class Heads(nn.Module):
    """For a plain stack of Keras layers that ends in one layer for each head."""

    def __init__(self, model):
        super().__init__()
        stack = [nn.Sequential(*_modules(layer)) for layer in model.layers]
        self.body, self.heads = (
            nn.Sequential(*stack[: -len(model.outputs)]),
            nn.ModuleList(stack[-len(model.outputs) :]),
        )

    def forward(self, inputs):
        hidden = self.body(inputs)
        return [head(hidden) for head in self.heads]


class Transformer(nn.Module):
    """For `recipes.transformer`. Its one head has the classes on the second axis, as an image's have."""

    def __init__(self, model):
        super().__init__()
        words, places, *rest = map(torch.tensor, model.get_weights())
        pairs = list(zip(rest[::2], rest[1::2], strict=True))
        self.words, self.places = (nn.Embedding.from_pretrained(each, freeze=False) for each in (words, places))
        self.steps = nn.ModuleList()
        for weight, bias in pairs:
            is_norm = weight.ndim == 1
            weight = weight if is_norm else weight.reshape(-1, bias.numel()).T
            self.steps.append(nn.LayerNorm(len(weight), 1e-3) if is_norm else nn.Linear(*weight.T.shape))
            self.steps[-1].load_state_dict({"weight": weight, "bias": bias.flatten()})

    def forward(self, tokens):
        first, query, key, value, mixed, second, widen, narrow, third, last = self.steps
        hidden = self.words(tokens) + self.places(torch.arange(tokens.shape[1]).expand_as(tokens))
        heads = (each(first(hidden)).unflatten(-1, (2, -1)).transpose(1, 2) for each in (query, key, value))
        attended = functional.scaled_dot_product_attention(*heads, is_causal=True)
        hidden = hidden + mixed(attended.transpose(1, 2).flatten(2))
        return [last(third(hidden + narrow(widen(second(hidden)).relu()))).transpose(1, 2)]


def kronfluence_of_heads(model, x, y, queries, answers, dampings):
    attends = any(isinstance(layer, layers.MultiHeadAttention) for layer in model.layers)
    network = (Transformer if attends else Heads)(model).eval()
    for ours, theirs in zip(network(_inputs(x[:8])), leaves(model(x[:8])), strict=True):
        np.testing.assert_allclose(ours.detach().movedim(1, -1), theirs, rtol=1e-3, atol=1e-3)
    sets = (TensorDataset(_inputs(a), *map(torch.tensor, leaves(b))) for a, b in ((x, y), (queries, answers)))
    yield from ekfac(network, Likelihood(), *sets, dampings)


class NextToken(Task):
    """As in kronfluence's example for GPT-2, it goes through the blocks' linear layers."""

    def __init__(self, tracked):
        self.tracked = tracked

    def compute_train_loss(self, batch, model, sample=False):
        tokens, mask, labels = batch
        counts = labels[:, 1:] != -100
        logits, labels = model(input_ids=tokens, attention_mask=mask).logits[:, :-1][counts], labels[:, 1:][counts]
        labels = torch.multinomial(logits.detach().softmax(-1), 1)[:, 0] if sample else labels
        return functional.cross_entropy(logits, labels, reduction="sum")

    def compute_measurement(self, batch, model):
        return self.compute_train_loss(batch, model)

    def get_influence_tracked_modules(self):
        return self.tracked

    def get_attention_mask(self, batch):
        return batch[1]


def kronfluence_of_text(model, training, queries, dampings):
    """For a GPT-2, whose `Conv1D` layers it replaces with linear ones.

    It uses K-FAC, because EK-FAC's correction takes about 300 billion operations for each example of distilgpt2.
    """
    tracked = [name for name, each in model.named_modules() if type(each).__name__ == "Conv1D"]
    for name in tracked:
        own = model.get_submodule(name)
        linear = nn.Linear(*own.weight.shape)
        linear.load_state_dict({"weight": own.weight.T, "bias": own.bias})
        model.set_submodule(name, linear)
    sets = (TensorDataset(*map(each.get, ("input_ids", "attention_mask", "labels"))) for each in (training, queries))
    yield from ekfac(model, NextToken(tracked), *sets, dampings, batch=20, strategy="kfac")


def trak(models, x, y, queries, answers, width, damping):
    """dattri's TRAK, as a mean over some `models`, such as the checkpoints of one training."""
    *earlier, network = (twin(model, x) for model in models)

    def log_odds(weights, example):
        return _log_odds(torch.func.functional_call(network, weights, example[0][None])[0], example[1])

    task = AttributionTask(log_odds, network, [each.state_dict() for each in (*earlier, network)])
    attributor = TRAKAttributor(
        task, lambda *given: log_odds(*given).sigmoid(), {"proj_dim": width}, regularization=damping
    )
    attributor.cache(DataLoader(_dataset(x, y), BATCH))
    return attributor.attribute(DataLoader(_dataset(queries, answers), BATCH)).T.detach().numpy()
