"""All that the library asks of a user's model and loss. keras_adapter.py and torch_adapter.py answer it."""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import h5py
import msgspec
import numpy as np


class Dense(NamedTuple):
    """A fully connected layer. It is known by the first of its weights' `places`."""

    layer: Any
    places: list[int]
    inputs: int
    units: int
    use_bias: bool
    activation: str  # its name


class Call(NamedTuple):
    """One call of a `Dense` layer."""

    inputs: Any
    sums: Any  # before the activation
    outputs: Any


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


class Adapter(ABC):
    """A model as a function of its weights, which are known by their places in `variables`. It is never changed."""

    backend: Any  # backends.py or torch_backend.py
    model: Any
    name: str
    variables: list[Any]
    trainable: list[int]
    dense: dict[int, Dense]
    narrow: bool  # whether any of it computes with 16 bits
    declared_inputs: Any = None  # a `Field` for each input, in a list or dict, if the model states them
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
        """The model's weights, but for those that are `changed`."""

    @abstractmethod
    def call(self, weights: Sequence[Any] | None, batch: Any) -> list[Any]:
        """Each head's outputs as in prediction, at some `weights` or else straight from the model's variables."""

    def mask(self, outputs: Any) -> Any:
        """Given one head's outputs as `call` gave them, 0 where the loss leaves them out and 1 elsewhere."""
        return self.backend.ops.cast(outputs == outputs, "float32")

    @abstractmethod
    def listening(self, dense: Dense, calls: list[Call], shift: Any = None) -> AbstractContextManager[Any]:
        """While it lasts, the layer's calls are noted, and any `shift` is added to its sums."""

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

    def arrange_inputs(self, batch: Any, labels: Any) -> Any:
        """The inputs, with any that the model makes from its labels."""
        return batch

    @abstractmethod
    def label_tensors(self, labels: Any) -> Any:
        """A batch's labels as the loss takes them with a list of heads."""

    @abstractmethod
    def checkpoint(self, source: Any) -> list[np.ndarray]:
        """All weights, from a file or from what the framework keeps of them in memory."""

    @abstractmethod
    def save(self, group: h5py.Group) -> None:
        """Store the model as `model`, which is empty if it cannot be stored."""
