"""What an agent is. kinds.py lists those that there are."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from mrin.attribution.method import LastLayer, Subject

if TYPE_CHECKING:  # slow to import
    import keras

    from mrin.data.examples import Examples


class Forward(NamedTuple):
    """A batch of states, and all that an agent computes from them."""

    layers: dict[str, np.ndarray]  # `state`, then each tracked layer's outputs
    q: np.ndarray  # (n, outputs): a higher value is a better addition


class Agent(Protocol):
    loss: str  # its name in Keras

    def forward(self, states: np.ndarray) -> Forward:
        """For states of shape (n, 40, 15, 34)."""

    def features(self, examples: "Examples") -> np.ndarray:
        """(examples, features): its last layer's inputs."""

    def last_layer(self, examples: "Examples", *, of_loss: bool) -> LastLayer:
        """Its last layer's gradients: of minus the examples' loss, or else of each output."""

    def only(self, outputs: Sequence[int]) -> "Agent":
        """An agent with the same values for some distinct outputs, which may be much quicker."""

    def toggle_effects(self, state: np.ndarray, outputs: Sequence[int]) -> np.ndarray:
        """(x, y, channel, outputs): about how some outputs change when that one entry of a state is toggled."""

    def fingerprint(self) -> str:
        """Tells one trained agent from another."""

    def to_keras(self) -> "keras.Model":
        """A standard model that predicts the same."""

    def save(self, path: Path, **attributes: object) -> None: ...


def subject_of(agent: Agent, examples: "Examples", tracking: Path) -> Subject:
    """An agent with the `examples` that it was trained on and its `tracking` file, as a method is fitted on."""
    return Subject(tracking, lambda: examples.states, lambda: examples.targets, lambda: agent.features(examples))
