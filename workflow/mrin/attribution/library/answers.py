"""What a run answers with: lists of training examples, and explanations made of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from mrin.attribution.library import views
from mrin.attribution.library.views import Card, Source
from mrin.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Scored(NamedTuple):
    row: int  # in the training data
    id: str
    score: float


class Example(_Scored):
    """The tuple (row, id, score), with three more attributes."""

    label: Any  # as it was trained on
    suspect: bool  # whether that label is among those that look wrong
    suggested: Any  # the label that the other examples suggest


class Examples(list[Example]):
    """Training examples, strongest first."""

    def __init__(self, examples: Iterable[Example], title: str, source: Source, estimate: int | None = None) -> None:
        super().__init__(examples)
        self.title, self._source = title, source
        self.estimate = estimate  # from `mislabelled`: how many of all labels are wrong

    def to_frame(self) -> pd.DataFrame:
        """A row for each example."""
        rows = [(*each, each.label, each.suspect, each.suggested) for each in self]
        return pd.DataFrame(rows, columns=["row", "id", "score", "label", "suspect", "suggested"])

    def plot(self, show: Any = None) -> "Figure":
        """Draw them. `show` has an image, text or row for each training example, to draw in place of its input."""
        return views.figure({self.title: self.cards(show)})

    def cards(self, show: Any = None) -> list[Card]:
        shown = self[: views.MOST]
        contents = self._source.contents([each.row for each in shown], show)
        return [
            Card(content, each.id, each.score, each.label, each.suggested if each.suspect else None)
            for each, content in zip(shown, contents, strict=True)
        ]

    def _repr_html_(self) -> str:
        return views.html({self.title: self.cards()}, max(0, len(self) - views.MOST))


@dataclass(frozen=True)
class Explanation:
    method: str
    output: int  # the class or unit
    prediction: float  # its probability or value
    supporters: Examples
    opponents: Examples  # none under `mrin`, whose votes have no sign
    scores: np.ndarray = field(repr=False, compare=False)  # of every training example
    layer: str | None = None  # under `mrin`, where the most activated filter is
    filter: int | None = None
    query: Any = field(default=None, repr=False, compare=False)  # as `plot` draws it

    def to_frame(self) -> pd.DataFrame:
        """A row for each supporter and opponent."""
        sides = {"supporter": self.supporters, "opponent": self.opponents}
        frames = [each.to_frame().assign(role=role) for role, each in sides.items() if each or role == "supporter"]
        return pd.concat(frames, ignore_index=True)

    def plot(self, show: Any = None, query: Any = None) -> "Figure":
        """Draw the query and its examples. `show` and `query` are drawn in place of the model's inputs."""
        return views.figure(self._sections(show, query))

    def _repr_html_(self) -> str:
        return views.html(self._sections(None, None), 0)

    def _sections(self, show: Any, query: Any) -> dict[str, list[Card]]:
        content = views.as_content(query) if query is not None else self.query if show is None else None
        asked = {f"Output {self.output}: {self.prediction:.3g}": [Card(content)]}
        return asked | {each.title: each.cards(show) for each in (self.supporters, self.opponents) if each}


class Explanations(list[Explanation]):
    """One for each query."""

    def __init__(self, explanations: Iterable[Explanation], queries: list[str]) -> None:
        super().__init__(explanations)
        self.queries = queries  # their ids

    def to_frame(self) -> pd.DataFrame:
        """A row for each supporter and opponent of each query."""
        frames = [each.to_frame().assign(output=each.output, prediction=each.prediction) for each in self]
        return pd.concat(frames, keys=self.queries, names=["query", None]).reset_index("query").reset_index(drop=True)

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()


def summed_by_group(scores: np.ndarray, groups: Any, ids: list[str]) -> pd.DataFrame:
    """(groups, queries) from scores (queries, examples). A dict or a Series of groups is matched by id."""
    by_id = isinstance(groups, pd.Series) and groups.index.is_unique and set(ids) <= set(map(str, groups.index))
    if by_id or isinstance(groups, Mapping):
        known = {str(name): group for name, group in groups.items()}
        if missing := [name for name in ids if name not in known]:
            raise InputError(f"groups has no entry for the id {missing[0]!r}")
        groups = [known[name] for name in ids]
    if len(groups) != len(ids):
        raise InputError(f"there are {len(ids)} training examples, but groups has {len(groups)}")
    keys = pd.Index(list(groups), name="group", tupleize_cols=False)
    return pd.DataFrame(scores.T.astype(float)).groupby(keys, dropna=False).sum()
