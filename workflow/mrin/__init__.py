"""Which training examples taught a model to do what it did?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrin.attribution.library.api import attribute, track
    from mrin.attribution.library.callback import Checkpoints
    from mrin.attribution.library.from_features import from_features
    from mrin.loading import load

__version__ = "0.3.0"
__all__ = ["Checkpoints", "attribute", "from_features", "load", "track"]
_MODULES = ("blackbox", "errors")


def __getattr__(name: str) -> Any:
    """The library takes seconds to import, so it waits until it is asked for."""
    if name == "load":
        return import_module("mrin.loading").load
    if name in __all__:
        module = {"Checkpoints": "callback", "from_features": "from_features"}.get(name, "api")
        return getattr(import_module(f"mrin.attribution.library.{module}"), name)
    if name in _MODULES:
        return import_module(f"mrin.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__, *_MODULES]
