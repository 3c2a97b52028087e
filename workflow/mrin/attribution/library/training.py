"""Training a user's model at batch size 1, for `mrin.track`, and undoing it if it fails."""

import math
import shutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import keras
import numpy as np

from mrin.attribution import backends
from mrin.attribution.adapters.keras_adapter import KerasAdapter, archive
from mrin.attribution.backends import to_arrays, to_tensors
from mrin.attribution.keras_learner import KerasLearner
from mrin.attribution.layers import (
    LayerChoice,
    all_layers,
    chosen_layers,
    is_quantised,
    restoring,
    weight_places,
    wrapped,
)
from mrin.attribution.library.data import Data
from mrin.attribution.library.fitting import FitSettings
from mrin.attribution.library.influence import Influence
from mrin.attribution.library.losses import VectorLoss
from mrin.attribution.library.model_structure import as_vectors, try_out
from mrin.attribution.library.passes import predict, vector_network
from mrin.attribution.library.run import LIBRARY_GROUP, Run, free_path
from mrin.attribution.library.tracked import Tracked
from mrin.attribution.loop import DivergedError, Learner, shuffled_order, tracked_steps
from mrin.attribution.tracking import Tracker, lay_out
from mrin.attribution.trees import take
from mrin.errors import InputError
from mrin.hdf5 import create_file

TRACKABLE = (keras.layers.Conv1D, keras.layers.Conv2D, keras.layers.Conv3D, keras.layers.Dense)
_RESERVED = {"ids", "layers", "loss", "step_instances", LIBRARY_GROUP}


def tracked_run(
    model: keras.Model,
    x: Any,
    y: Any,
    ids: Any,
    layers: LayerChoice,
    path: Path | str | None,
    overwrite: bool,
    settings: FitSettings,
    *,
    epochs: int,
    seed: int,
    keep_steps: bool,
) -> Run:
    """The arguments are those of `mrin.track`."""
    adapter = KerasAdapter(model)
    data = Data(adapter, x, y, ids=ids)
    if not model.built:
        model(next(data.batches(1)).x)
        adapter = KerasAdapter(model)
        data = Data(adapter, x, y, ids=ids)
    monitor, tracked = TrainingMonitor(adapter, data), choose_tracked(model, layers)
    order = shuffled_order(len(data), epochs, seed)
    if not model.optimizer.built:
        model.optimizer.build(model.trainable_variables)
    with TemporaryDirectory() as scratch, restoring(model) as undo:
        place = Path(scratch, "run.h5") if path is None else free_path(path, overwrite)
        _check_room(place, tracked, len(data) + keep_steps * len(order))
        if path is not None:
            archive(model)  # a model that cannot be saved fails now, not after its training
        with create_file(place) as store:
            with _learner(model, tracked, monitor.loss) as learner:
                lay_out(store, data.ids, learner.kernels(), order, keep_steps=keep_steps)
                tracker, losses = Tracker(store, learner.kernels()), np.zeros(len(order))
                for _ in tracked_steps(learner, monitor.example, tracker, losses, progress=settings.workspace.progress):
                    pass
            monitor.check_outcome(losses)
            for layer in tracked:  # under weight decay, the tracker saw the examples' share alone
                store[layer.name]["final"][...] = np.moveaxis(to_arrays(layer.kernel), -1, 0)
            batch = next(data.batches(4))
            influence = Influence.fit(adapter, data, batch, try_out(adapter, batch.x), settings)
            run = Run(influence, data.ids, data, Tracked.load(store))
            if path is not None:
                run._store(store)
                run.path = free_path(path, overwrite)
        undo.pop_all()
    return run


def check_optimizer(model: keras.Model) -> None:
    if not model.compiled or model.optimizer is None or model.loss is None:
        raise InputError("compile the model first, with an optimizer and a loss")
    for option in "gradient_accumulation_steps", "use_ema":
        if getattr(_optimizer(model), option):
            raise InputError(f"the optimizer's {option} mixes several examples in one change; turn it off")


def choose_tracked(model: keras.Model, choice: LayerChoice) -> list[keras.Layer]:
    """By default it is the first layer that can be tracked, as the paper explains by its first."""
    places, layers = weight_places(model), all_layers(model)
    names = [layer.name for layer in layers]
    usable = [
        layer
        for layer in layers
        if isinstance(layer, TRACKABLE)
        and layer.weights
        and not is_quantised(layer)
        and any(layer.kernel is weight for weight in layer.trainable_weights)
        and names.count(layer.name) == 1
    ]
    usable.sort(key=lambda layer: places[id(layer.kernel)])
    if not usable:
        raise InputError("the model has no unfrozen Conv1D, Conv2D, Conv3D or Dense layer to track")
    description = "the model's unfrozen Conv1D, Conv2D, Conv3D or Dense layers"
    return usable[:1] if choice is None else chosen_layers(choice, usable, description)


class TrainingMonitor:
    """Gives the training examples as the loss takes them, and compares the loss before and after training."""

    def __init__(self, adapter: KerasAdapter, data: Data) -> None:
        self._data, batch = data, next(data.batches(4))
        if not (trial := try_out(adapter, batch.x)).is_vector:
            raise InputError("track needs a model with one vector of outputs; mrin.attribute takes any other")
        self._network, self.loss = vector_network(adapter, batch, trial, None, None)
        head = self.loss.head(self._network.structure.link, data.labels())
        targets, self._labels, _ = self.loss.read(head, data.labels())
        self._before = self._measure()
        guess = self._network.link(to_tensors(np.zeros_like(targets)))
        guess = to_tensors(np.zeros_like(targets) + targets.mean(axis=0)) if head.kind == "linear" else guess
        self._guessing = float(self.loss(to_tensors(self._labels), guess))

    def example(self, row: int) -> tuple[Any, np.ndarray]:
        return take(self._data.examples([row], converted=True)[0].x, 0), self._labels[row]

    def check_outcome(self, losses: np.ndarray) -> None:
        """Refuse a training that diverged, which it can do without reaching NaN. `losses` has each step's loss."""
        finite = all(np.isfinite(each).all() for each in self._network.adapter.weights())
        before, after = self._before, self._measure() if finite else np.inf
        worst, learned = max(before, self._guessing), self._guessing - before
        lost = (after - before) / learned if learned > abs(self._guessing) / 4 else 0
        change = f"training at batch size 1 took the loss from {before:.3g} to {after:.3g}"
        if not after <= worst + abs(worst) or lost > 0.5 or losses.mean() > 100 * abs(worst):
            raise DivergedError(f"{change}, so it diverged and was undone; lower the learning rate")
        if lost > 0.1:
            warnings.warn(
                f"{change}; lower the learning rate, or use mrin.attribute, which does not train", stacklevel=4
            )

    def _measure(self) -> float:
        return float(self.loss(*to_tensors([self._labels, predict(self._network, self._data).outputs])))


@contextmanager
def _learner(model: keras.Model, layers: list[keras.Layer], loss: VectorLoss) -> Iterator[Learner]:
    """One example has no statistics of its own, so batch normalisation keeps and uses its stored ones."""

    def stored(real: Any, *arguments: Any, **options: Any) -> Any:
        return real(*arguments, **options | {"training": False})

    with ExitStack() as stack:
        for layer in all_layers(model):
            if isinstance(layer, keras.layers.BatchNormalization):
                stack.enter_context(wrapped(layer, "call", stored))
        # Keras keeps a traced step, and that of `fit` normalises in the other way.
        stack.callback(setattr, model, "train_function", model.train_function)
        model.train_function = None
        plain = KerasLearner(model, layers)
        decays = _optimizer(model).weight_decay or any(layer.kernel.regularizer for layer in layers)
        yield _Undecayed(plain, layers, loss) if decays else plain


class _Undecayed:
    """Weight decay and regularisers move every weight at every step, which is no example's doing.

    So the model trains as usual, but what is recorded are the steps of a second optimizer without decay, which is
    given the gradients of the example's own loss.
    """

    def __init__(self, learner: KerasLearner, layers: list[keras.Layer], loss: VectorLoss) -> None:
        model = learner.model
        self._learner, self._real = learner, _optimizer(model)
        self._kernels = {name: keras.Variable(each, dtype="float32") for name, each in learner.kernels().items()}
        self._twin = type(self._real).from_config(self._real.get_config() | {"weight_decay": 0.0, "learning_rate": 0.0})
        self._twin.build(list(self._kernels.values()))
        self._apply = backends.stateful(self._twin.apply)
        places = [next(at for at, each in enumerate(model.variables) if each is layer.kernel) for layer in layers]

        def own_gradients(values: list[Any], x: Any, y: Any) -> list[Any]:
            def own_loss(kernels: list[Any]) -> tuple[Any, Any]:
                varied = dict(enumerate(values)) | dict(zip(places, kernels, strict=True))
                # The seeds are left as they were, so the real step has the same dropout.
                with keras.StatelessScope(list(zip(model.variables, varied.values(), strict=True))):
                    return (loss(y, as_vectors(keras.ops, keras.tree.flatten(model(x, training=True))[0])),) * 2

            found, _ = backends.gradients(own_loss, [keras.ops.copy(values[place]) for place in places])
            return [keras.ops.cast(each, "float32") for each in found]

        self._gradients = backends.compiled(own_gradients)

    def kernels(self) -> dict[str, np.ndarray]:
        return {name: to_arrays(each) for name, each in self._kernels.items()}

    def step(self, inputs: Any, target: Any) -> tuple[float, Sequence[np.ndarray]]:
        example = to_tensors(keras.tree.map_structure(lambda each: each[None], (inputs, target)))
        self._twin.learning_rate = self._real.learning_rate
        self._apply(self._gradients([each.value for each in self._learner.model.variables], *example))
        return self._learner.step(inputs, target)[0], list(self.kernels().values())


def _check_room(path: Path, layers: list[keras.Layer], rows: int) -> None:
    if taken := _RESERVED & {layer.name for layer in layers}:
        raise InputError(f"the layer name {min(taken)!r} is reserved in mrin's files; rename that layer")
    needed = 4 * rows * sum(math.prod(layer.kernel.shape) for layer in layers)
    free = shutil.disk_usage(next(folder for folder in path.absolute().parents if folder.exists())).free
    if needed > free:
        raise InputError(
            f"the record needs {needed / 2**30:.1f} GiB of disk, but {free / 2**30:.1f} is free; track smaller layers",
            path,
        )


def _optimizer(model: keras.Model) -> keras.Optimizer:
    return getattr(model.optimizer, "inner_optimizer", model.optimizer)
