"""The kinds of agent. Each is imported when it is needed, since it brings TensorFlow."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from mrin.agent.interface import Agent


class Kind(NamedTuple):
    model: str  # a module with `load(path)` and `limit_threads(threads)`
    training: str  # a module with `train`, `use_threads` and `check_resources`, as in paper/training.py
    settings: tuple[str, ...]  # the sections that its training depends on

    def load(self, path: Path, threads: int | None = None) -> "Agent":
        """`threads` can be given only before TensorFlow's first operation."""
        model = import_module(f"mrin.{self.model}")
        if threads:
            model.limit_threads(threads)
        return model.load(path)

    def trainer(self, function: str) -> Callable:
        return getattr(import_module(f"mrin.{self.training}"), function)


AGENTS = {"paper": Kind("agent.paper.model", "agent.paper.training", ("training",))}
