"""The one table of methods, for both agents and for the library. A further one takes a `Method` and a line here.

A job's digest holds the lines that it uses, and not this file, so a new line makes no other method's result stale.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # planning a run reads this table, and needs no NumPy
    from mrin.attribution.method import Method, Subject


class Listed(NamedTuple):
    """A line of the table. Every method is tested for faithfulness."""

    place: str  # module:class, imported when it is needed
    options: Mapping[str, Any] = {}  # for its `fit`, in every job; JSON must be able to hold them
    title: str = ""  # with one, it answers for every run: it is shown, evaluated and served
    about: str = ""  # a sentence for the report and the editor
    deep_place: str = ""  # for a model that is explained through all its layers, if the first is not
    library_places: tuple[str, ...] = ()  # for users' models, in place of the first; each takes some kinds of output

    @property
    def module(self) -> str:
        return "attribution." + self.place.partition(":")[0]

    def kind(self) -> "type[Method]":
        return getattr(import_module(f"mrin.{self.module}"), self.place.partition(":")[2])

    def library_kinds(self) -> list[Any]:
        return [Listed(place).kind() for place in self.library_places]

    def through_all_layers(self) -> "Listed":
        return self._replace(place=self.deep_place or self.place)

    def fit(self, subject: "Subject") -> "Method":
        return self.kind().fit(subject, **self.options)


METHODS = {
    "influence": Listed(
        "ridge:RidgeInfluence",
        title="Influence",
        about="The examples that did most to raise the value of the addition.",
        deep_place="whitened:WhitenedInfluence",
        library_places=("library.influence:Influence", "library.structured:StructuredInfluence"),
    ),
    "tracin": Listed("tracin:TracIn", deep_place="tracin:DeepTracIn"),
    "mrin": Listed(
        "voting:Votes",
        title="The paper’s method",
        about="The paper’s method. It looks only at the level, so a turn’s additions share one answer.",
    ),
    "mrin_conv2": Listed("voting:Votes", {"layer": "conv2"}),
    "mrin_conv3": Listed("voting:Votes", {"layer": "conv3"}),
    "mrin_neuron": Listed("voting:Votes", {"unit": "neuron"}),
    "mrin_positive": Listed("voting:Votes", {"sign": "positive"}),
    "mrin_negative": Listed("voting:Votes", {"sign": "negative"}),
    "nearest_state": Listed("controls:NearestInput"),
    "random": Listed("controls:RandomScores"),
}
SHOWN = tuple(name for name, each in METHODS.items() if each.title)
# Each is fitted once for a run, and answers with signed scores. The paper's method has votes, from training itself.
FITTED = tuple(name for name in SHOWN if name != "mrin")
