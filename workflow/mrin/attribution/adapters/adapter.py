"""All that attribution asks of a model and its loss. keras_adapter.py and torch_adapter.py answer it."""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import h5py
import msgspec
import numpy as np

from mrin.attribution.adapters.taps import Tap
from mrin.errors import InputError


class Dense(NamedTuple):
    """A fully connected layer. It is known by the first of its weights' `places`."""

    layer: Any
    places: list[int]
    inputs: int
    units: int
    use_bias: bool
    activation: str  # its name


class Call(NamedTuple):
    """One call of a layer."""

    inputs: Any
    sums: Any  # before the activation
    outputs: Any


class Declared(NamedTuple):
    """An input, as a model states it."""

    name: str
    shape: tuple[int | None, ...]  # of one example
    dtype: str


class Interface(msgspec.Struct):
    """What calling a model has shown of its outputs. It is stored with a run, whose loss needs it when it reopens."""

    heads: list[str] = msgspec.field(default_factory=lambda: ["0"])
    layout: Any = None  # of a torch model: the text of each head's shape, nested as the model nests its outputs
    own_loss: str = ""  # of a Hugging Face model: the name of the usual loss that is its own


class Loss(ABC):
    """The loss that a model was trained with. What it does is found out by calling it, never from its name."""

    name: str  # for messages, and to recognise it when a run is reopened
    ignored: float | None = None  # a label that it declares to leave out
    weighs = True  # whether it takes a weight for each example

    @abstractmethod
    def __call__(self, labels: Any, outputs: Any, weights: Any = None) -> Any:
        """One number, from tensors of a batch. `outputs` are (examples, units), or a list with each of the heads'."""

    def arrange(self, labels: np.ndarray, given: np.ndarray) -> np.ndarray:
        """(examples, values) of `labels` in the shape and type that it takes. The user's own are `given`."""
        return labels.astype(np.float32)

    def not_separable(self) -> InputError:
        return InputError(f"the loss {self.name} is not a sum over examples, so it cannot be attributed to single ones")


class Adapter(ABC):
    """A model as a function of its weights, which are known by their places in `variables`. It is never changed."""

    backend: Any  # backends.py or torch_backend.py
    model: Any
    name: str
    variables: list[Any]
    trainable: list[int]
    dense: dict[int, Dense]
    taps: list[Tap]
    narrow: bool  # whether any of it computes with 16 bits
    declared_inputs: Any = None  # a `Declared` for each input, in a list or dict, if the model states them
    integers = "int32"  # the type of inputs that are whole numbers, where it does not
    label_key: str | None = None  # under which a batch may hold its labels among its inputs
    interface: Interface

    @property
    def sizes(self) -> list[int]:
        return [math.prod(each.shape) for each in self.variables]

    def weights(self) -> list[np.ndarray]:
        return self.backend.to_arrays(self.variables)

    def checksum(self) -> int:
        sums = [zlib.crc32(self.backend.to_arrays(each).tobytes()) for each in self.variables]
        return zlib.crc32(np.array(sums, "<u4").tobytes())

    @abstractmethod
    def tensors(self, changed: dict[int, np.ndarray]) -> list[Any]:
        """The model's weights as tensors, with the `changed` ones substituted."""

    @abstractmethod
    def call(self, weights: Sequence[Any] | None, batch: Any) -> list[Any]:
        """Each head's outputs as in prediction, at some `weights` or else straight from the model's variables."""

    def mask(self, outputs: Any) -> Any:
        """Given one head's outputs as `call` gave them, 0 where the loss leaves them out and 1 elsewhere."""
        return self.backend.ops.cast(outputs == outputs, "float32")

    @abstractmethod
    def hooked(
        self, layer: Any, recorded: list[tuple[Any, Call]], change: Callable[[Any], Any] | None = None
    ) -> AbstractContextManager[Any]:
        """A context in which the layer's calls are added to `recorded`, and its sums are passed through `change`."""

    def activate(self, dense: Dense, sums: Any) -> Any:
        return sums

    def as_kernel(self, weight: np.ndarray) -> np.ndarray:
        """A Dense layer's first weight, or its gradient, as (inputs, units)."""
        return weight

    @abstractmethod
    def stack(self, layers: list[Dense]) -> "Adapter":
        """A new model of copies of these layers, one after the other, without the last one's activation."""

    @abstractmethod
    def choose(self, layers: Any) -> list[int]:
        """The trainable weights of the layers that a user names or passes, or for None all of them."""

    @abstractmethod
    def loss(self, given: Any, batch: Any = None, labels: Any = None) -> Loss:
        """The `given` loss, or for None the model's own. At first it needs a `batch` and its `labels` to try it on."""

    def prepare(self, x: Any, y: Any, weights: Any) -> tuple[Any, Any, Any]:
        """A batch's inputs, labels and weights after whatever its framework does to them before it calls the model."""
        return x, y, weights

    @abstractmethod
    def label_tensors(self, labels: Any) -> Any:
        """A batch's labels as the loss takes them with a list of heads."""

    @abstractmethod
    def checkpoint(self, source: Any) -> list[np.ndarray]:
        """All weights, from a file or from what the framework keeps of them in memory."""

    @abstractmethod
    def save(self, group: h5py.Group) -> None:
        """Store the model as `model`, which is empty if it cannot be stored."""


def by_head(given: Any, heads: list[str], name: str) -> list[Any]:
    """What is `given` for each head, in a dict or a list, or once for all. A dict may leave heads out."""
    if isinstance(given, Mapping):
        if len(heads) == len(given) == 1:
            return list(given.values())
        if unknown := [key for key in given if str(key) not in heads]:
            raise InputError(f"{name} names the head {unknown[0]!r}, but the model has {', '.join(heads)}")
        return [{str(key): each for key, each in given.items()}.get(head) for head in heads]
    if not isinstance(given, list | tuple):
        return [given] * len(heads)
    if len(given) != len(heads):
        raise InputError(f"the model has {len(heads)} heads, but {name} has {len(given)}")
    return list(given)
