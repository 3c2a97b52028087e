"""What users can call describes its arguments, and so does all that it returns."""

import dataclasses
import inspect
import re
import typing

import pytest

import mrin
from mrin import blackbox
from mrin.blackbox.results import Effect, Surface


def _own_classes(hint):
    if inspect.isclass(hint) and hint.__module__.startswith("mrin."):
        yield hint
    for inner in (*typing.get_args(hint), *(getattr(hint, "__orig_bases__", ()))):
        yield from _own_classes(inner)


def _reachable():
    """The public names, their classes' methods, and the classes that any of those return or hold."""
    waiting = [getattr(module, name) for module in (mrin, blackbox) for name in module.__all__] + [Effect, Surface]
    found = []
    while waiting:
        if (each := waiting.pop()) in found:
            continue
        found.append(each)
        hints = typing.get_type_hints(each, localns={"Figure": object})
        if inspect.isclass(each):
            members = (getattr(member, "fget", member) for name, member in vars(each).items() if name[0] != "_")
            overrides = {name for base in each.__mro__[1:] for name in vars(base)}
            waiting += [one for one in members if inspect.isfunction(one) and one.__name__ not in overrides]
        held = (
            [each, *(hint for name, hint in hints.items() if name[0] != "_")]
            if inspect.isclass(each)
            else [hints["return"]]
        )
        waiting += [kind for hint in held for kind in _own_classes(hint) if kind.__name__[0] != "_"]
    return found


def _to_describe(thing):
    if inspect.isfunction(thing) or thing in (mrin.Checkpoints, blackbox.BlackBox):
        return set(inspect.signature(thing).parameters) - {"self"}
    fields = [each.name for each in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else ()
    names = {*fields, *getattr(thing, "_fields", ()), *inspect.get_annotations(thing)}
    return {name for name in names if name[0] != "_"}


def test_the_search_reaches_what_is_returned():
    names = {each.__qualname__ for each in _reachable()}
    assert {
        "Run.by_group",
        "Curation.repair",
        "Plan.with_decisions",
        "Example",
        "Explanation.plot",
        "Counterfactual.describe",
        "Importance.mean",
    } <= names


@pytest.mark.parametrize("thing", _reachable(), ids=lambda each: each.__qualname__)
def test_each_argument_and_field_is_described(thing):
    assert thing.__doc__ and not thing.__doc__.startswith(f"{thing.__name__}(")
    described = set(re.findall(r"^    (\w+): \S", inspect.cleandoc(thing.__doc__), re.MULTILINE))
    assert described >= _to_describe(thing) if inspect.isclass(thing) else described == _to_describe(thing)
