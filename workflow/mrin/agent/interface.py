"""What an agent is. kinds.py lists those that there are."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from mrin.agent.suggestions import Suggestion
from mrin.attribution.method import Queries, Subject
from mrin.levels.level import Level, Object
from mrin.settings import Suggestions

if TYPE_CHECKING:  # slow to import
    import keras

    from mrin.data.examples import Examples


class Forward(NamedTuple):
    """A batch of states, and all that an agent computes from them."""

    layers: dict[str, np.ndarray]  # `state`, then each tracked layer's outputs, right after its inputs
    q: np.ndarray  # (n, outputs): a higher value is a better addition
    added: np.ndarray | None = None  # like `q`: the turns that were taken, where an explanation is to allow for them


class Agent(Protocol):
    def forward(self, states: np.ndarray) -> Forward:
        """For states of shape (n, x, y, sprites)."""

    def suggest(
        self,
        q: np.ndarray,
        level: Level,
        start: int,
        settings: Suggestions,
        *,
        never: Collection[Object] = (),
        seed: int | None = None,
        nudges: np.ndarray | None = None,
    ) -> list[Suggestion]:
        """Its turn, from its values `q` for the window at `start`. It makes none of the additions `never`.

        An agent that samples does so with the `seed`, and adds the `nudges` to its log-odds.
        """

    def values(self, forward: Forward) -> np.ndarray:
        """What `queries` ask about. It is `q`, unless a placement's value depends on what was `added` before it."""

    def subject(self, examples: Callable[[], "Examples"], tracking: Path) -> Subject:
        """Itself with its training `examples` and its `tracking` file, for a method to be fitted on."""

    def queries(self, forward: Forward, outputs: Sequence[Sequence[int]]) -> Queries:
        """About the sum of some outputs for each state, or about each such sum for one state."""

    def snapshot(self, training: "Examples", queries: "Examples") -> tuple[Any, Any]:
        """What TracIn needs to know of it now, for the `epochs` of a `Subject` and of some `Queries`."""

    def only(self, outputs: Sequence[int]) -> "Agent":
        """An agent with the same values for some distinct outputs, which may be much quicker."""

    def toggle_effects(self, state: np.ndarray, outputs: Sequence[int]) -> np.ndarray:
        """(x, y, channel, outputs): about how some outputs change when that one entry of a state is toggled."""

    def fingerprint(self) -> str:
        """Tells one trained agent from another."""

    def to_keras(self) -> "keras.Model":
        """A standard model that predicts the same."""

    def save(self, path: Path, **attributes: object) -> None: ...


def subject_of(examples: Callable[[], "Examples"], tracking: Path) -> Subject:
    """What every agent's `subject` has."""
    return Subject(tracking, lambda: examples().states, lambda: examples().targets)
