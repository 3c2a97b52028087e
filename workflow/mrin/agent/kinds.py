"""The kinds of agent. Each is imported when it is needed, since it brings TensorFlow."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from mrin.attribution.methods import METHODS, Listed

if TYPE_CHECKING:
    from mrin.agent.interface import Agent


class AgentKind(NamedTuple):
    model: str  # a module with `load(path, network)`
    training: str  # a module with `engine`, `use_threads` and `check_resources`, as in paper/training.py
    section: str  # of the settings, for its training
    deep: bool = False  # whether methods go through all its layers, and not its last alone

    def load(self, path: Path, threads: int | None = None, *, network: str | None = None) -> "Agent":
        """`threads` can be given only before TensorFlow's first operation.

        `network`, such as my_net.py:build, is run if the agent has custom layers, so the user must have named it.
        """
        if threads:
            import_module("mrin.agent.threads").limit_threads(1, at_once=threads)  # its operations are small
        return import_module(f"mrin.{self.model}").load(path, network)

    def trainer(self) -> ModuleType:
        return import_module(f"mrin.{self.training}")

    def method(self, name: str) -> Listed:
        """One of `METHODS`, in the form that suits it."""
        return METHODS[name].through_all_layers() if self.deep else METHODS[name]


AGENTS = {
    "paper": AgentKind("agent.paper.model", "agent.paper.training", "training"),
    "local": AgentKind("agent.local.model", "agent.local.training", "local", deep=True),
}
