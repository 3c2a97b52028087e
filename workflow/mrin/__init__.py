"""Which training examples taught a model to do what it did?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrin.attribution.library.api import load, track

__version__ = "0.1.0"
__all__ = ["load", "track"]


def __getattr__(name: str) -> Any:
    """The library needs TensorFlow, which takes seconds to import, so it waits until it is asked for."""
    if name in __all__:
        return getattr(import_module("mrin.attribution.library.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
