"""What an attribution method is. It is fitted on a `Subject`, and scores every example for some `Queries`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import h5py
import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from mrin.attribution.gradients import Differentiable


class LastLayer(NamedTuple):
    """A gradient through a linear last layer, which is the outer product of these two, for some inputs."""

    features: np.ndarray  # (n, features)
    deltas: np.ndarray  # (n, outputs)


# A model's last layer, for a few of its outputs: from (n, features) to those outputs and their (n, few) values.
Readout = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def _not_offered(*_: object) -> Any:
    raise TypeError("this model does not offer what the method asks for")


class Subject(NamedTuple):
    """A trained model and its training data. A method asks for only what it needs."""

    tracking: Path  # what each example did to the weights: see tracking.py
    inputs: Callable[[], "csr_array"]  # (examples, inputs)
    targets: Callable[[], "csr_array"]  # (examples, outputs)
    features: Callable[[], np.ndarray] = _not_offered  # (examples, features): the last layer's inputs, in a new array
    epochs: Sequence[Any] = ()  # after each, if that was kept: the `LastLayer` of minus each loss, or else all weights
    seed: int = 0
    head: Readout = _not_offered
    network: Callable[[], "Differentiable"] = _not_offered
    mean_weights: Callable[[], np.ndarray] = _not_offered  # the network's, over the ends of its epochs


class Queries(NamedTuple):
    """Each asks what raised the sum of some outputs for one input. One input may serve them all."""

    layers: dict[str, np.ndarray]  # the inputs, then each tracked layer's outputs; the last feeds the last layer
    chosen: np.ndarray  # (queries, outputs) of bool; for a user's model, each logit's weight in what is asked about
    epochs: Sequence[Any] = ()  # as in `Subject`; a `LastLayer` is of every output
    network: Callable[[], "Differentiable"] = _not_offered
    given: np.ndarray | None = None  # for a model that samples: what it drew for each input, like `chosen`

    @classmethod
    def about(cls, layers: dict[str, np.ndarray], outputs: Sequence[Sequence[int]], size: int) -> "Queries":
        """From each query's `outputs`, as indices among `size`."""
        chosen = np.zeros((len(outputs), size), bool)
        for row, columns in zip(chosen, outputs, strict=True):
            row[list(columns)] = True
        return cls(layers, chosen)

    def inputs(self) -> np.ndarray:
        return _flat(next(iter(self.layers.values())))

    def features(self) -> np.ndarray:
        return _flat(next(reversed(self.layers.values())))


@dataclass(frozen=True)
class Method(ABC):
    """A fitted method. Its fields are arrays, numbers or text, and are all that is saved."""

    @classmethod
    @abstractmethod
    def fit(cls, subject: Subject, **options: Any) -> Self: ...

    @abstractmethod
    def scores(self, queries: Queries) -> np.ndarray:
        """(queries, examples): how far each example is responsible. Below 0, it works against the outputs."""

    def variants(self, queries: Queries) -> dict[str, np.ndarray]:
        """Other scores for the tests of faithfulness to store, by name. If there are any, `all` is its `scores`."""
        return {}

    def save(self, group: h5py.Group) -> None:
        for field in fields(self):
            group[field.name] = getattr(self, field.name)

    @classmethod
    def load(cls, group: h5py.Group) -> Self:
        values = {field.name: group[field.name][()] for field in fields(cls)}
        return cls(**{name: each.decode() if isinstance(each, bytes) else each for name, each in values.items()})


def _flat(batch: np.ndarray) -> np.ndarray:
    return batch.reshape(len(batch), -1)
