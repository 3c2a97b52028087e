"""What a run answers with: lists of training examples, and explanations made of them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from mrin.attribution.library import views
from mrin.attribution.library.views import Card, TrainingInputs
from mrin.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Scored(NamedTuple):
    row: int
    id: str
    score: float


class Example(_Scored):
    """A training example: the tuple (row, id, score), with more attributes.

    Attributes:
        row: Its place in the training data.
        id: Its name.
        score: What the list that holds it is ranked by.
        label: As it was trained on. For sequences, images or several heads, only `mislabelled` gives it, as the class
            at each position, or −1 where that does not count.
        suspect: Whether that label is among those that look wrong.
        suggested: The label that the other examples suggest.
    """

    label: Any = None
    _verdict: Callable[[int], tuple[bool, Any]] | None = None  # from a row to its `suspect` and `suggested`
    _marked: Callable[[list[int]], dict[int, Any]] | None = None  # from rows to those examples with their parts

    def __getstate__(self) -> dict[str, Any]:
        return {"label": self.label, "suspect": self.suspect, "suggested": self.suggested}

    @cached_property
    def suspect(self) -> bool:
        return self._verdict is not None and self._verdict(self.row)[0]

    @cached_property
    def suggested(self) -> Any:
        return None if self._verdict is None else self._verdict(self.row)[1]

    @property
    def parts(self) -> Any:
        """What its score owes to each of its tokens or pixels, as an array, or a dict of them for several heads.

        It is None unless the outputs are structured and the run has its training data. In an answer of `mislabelled`,
        it is the probability that each position's label is wrong.
        """
        if self._marked is None or self.row not in (marked := self._marked([self.row])):
            return None
        parts = marked[self.row][1]
        return parts if len(parts) > 1 else next(iter(parts.values()))


class ExampleList(list[Example]):
    """Training examples, strongest first. A slice is such a list too.

    Attributes:
        title: What they are.
        estimate: From `mislabelled`, how many of all labels are wrong, or None if that cannot be told.
        confusions: From `mislabelled` for classes, the estimated `count` of each `true` class under each wrong `label`.
    """

    def __init__(
        self,
        examples: Iterable[Example],
        title: str,
        inputs: TrainingInputs,
        estimate: int | None = None,
        confusions: pd.DataFrame | None = None,
    ) -> None:
        super().__init__(examples)
        self.title, self._inputs, self.estimate, self.confusions = title, inputs, estimate, confusions

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return (
            ExampleList(found, self.title, self._inputs, self.estimate, self.confusions)
            if isinstance(at, slice)
            else found
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each example."""
        rows = [(*each, each.label, each.suspect, each.suggested) for each in self]
        return pd.DataFrame(rows, columns=["row", "id", "score", "label", "suspect", "suggested"])

    def plot(self, show: Any = None) -> "Figure":
        """Draw the examples. If there are more than 100, it draws the first 100; use a slice to see the others.

        Args:
            show: An image, text, list of tokens or row for each training example, to draw in place of its input.
        """
        return views.figure({self.title: self._cards(show)}, self._left_out())

    def _cards(self, show: Any = None) -> list[Card]:
        shown = self[: views.MOST]
        rows = [each.row for each in shown]
        marked = shown[0]._marked(rows) if shown and shown[0]._marked else {}
        return [
            Card(
                content,
                each.id,
                each.score,
                *(() if marked else (each.label, each.suggested if each.suspect else None)),
            )
            for each, content in zip(shown, self._inputs.contents(rows, show, marked), strict=True)
        ]

    def _left_out(self) -> str:
        most = views.MOST
        return f"These are the first {most} of {len(self):,}. For more, take a slice such as [{most}:{2 * most}]." * (
            len(self) > most
        )

    def _repr_html_(self) -> str:
        page = views.html({self.title: self._cards()}, self._left_out())
        if self.confusions is None or self.confusions.empty:
            return page
        return f"<p>Which class is mistaken for which</p>{self.confusions.head(10).to_html(index=False)}{page}"


@dataclass(frozen=True)
class Explanation:
    """The training examples behind one prediction.

    Attributes:
        method: Its name, such as "influence" or "mrin".
        output: The class or unit that is explained, or None where it is the likelihood of a query's labels.
        prediction: Its probability or value; or the log-likelihood of those labels that are classes, if any are.
        supporters: The examples that raise it most.
        opponents: Those that lower it most. There are none under "mrin", whose votes have no sign.
        scores: Every training example's.
        layer: Under "mrin", the layer whose weights voted.
        filter: Under "mrin", that layer's most activated filter, if any is activated.
        query: The example that was asked about, as `plot` draws it.
    """

    method: str
    output: int | None
    prediction: float | None
    supporters: ExampleList
    opponents: ExampleList
    scores: np.ndarray = field(repr=False, compare=False)
    layer: str | None = None
    filter: int | None = None
    query: Any = field(default=None, repr=False, compare=False)

    def to_frame(self) -> pd.DataFrame:
        """A row for each supporter and opponent."""
        sides = {"supporter": self.supporters, "opponent": self.opponents}
        frames = [each.to_frame().assign(role=role) for role, each in sides.items() if each or role == "supporter"]
        return pd.concat(frames, ignore_index=True)

    def plot(self, show: Any = None, query: Any = None) -> "Figure":
        """Draw the query and its examples.

        Args:
            show: An image, text, list of tokens or row for each training example, to draw in place of its input.
            query: Likewise, for the query.
        """
        return views.figure(self._sections(show, query), self._left_out())

    def _repr_html_(self) -> str:
        return views.html(self._sections(None, None), self._left_out())

    def _left_out(self) -> str:
        return self.supporters._left_out() or self.opponents._left_out()

    def _sections(self, show: Any, query: Any) -> dict[str, list[Card]]:
        content = views.as_content(query) if query is not None else self.query if show is None else None
        name = "Log-likelihood" if self.output is None else f"Output {self.output}"
        asked = {"Query" if self.prediction is None else f"{name}: {self.prediction:.3g}": [Card(content)]}
        return asked | {each.title: each._cards(show) for each in (self.supporters, self.opponents) if each}


class Explanations(list[Explanation]):
    """One for each query. A slice is such a list too.

    Attributes:
        queries: Their ids.
    """

    def __init__(self, explanations: Iterable[Explanation], queries: list[str]) -> None:
        super().__init__(explanations)
        self.queries = queries

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return Explanations(found, self.queries[at]) if isinstance(at, slice) else found

    def to_frame(self) -> pd.DataFrame:
        """A row for each supporter and opponent of each query."""
        frames = [each.to_frame().assign(output=each.output, prediction=each.prediction) for each in self]
        return pd.concat(frames, keys=self.queries, names=["query", None]).reset_index("query").reset_index(drop=True)

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()


def summed_by_group(scores: np.ndarray, groups: Any, ids: list[str]) -> pd.DataFrame:
    """(groups, queries) from scores (queries, examples). A dict or a Series of groups is matched by id."""
    by_id = isinstance(groups, pd.Series) and groups.index.is_unique and set(ids) <= set(map(str, groups.index))
    # A shuffled table leaves its old row numbers in the index, and they look just like the default ids.
    if by_id and ids == list(map(str, range(len(ids)))) and list(map(str, groups.index[: len(ids)])) != ids:
        raise InputError(
            "the index of groups holds row numbers in another order, which is ambiguous; pass groups.to_numpy() if "
            "it is in the order of the training examples, or groups.to_dict() if its index holds their ids"
        )
    if by_id or isinstance(groups, Mapping):
        known = {str(name): group for name, group in groups.items()}
        if missing := [name for name in ids if name not in known]:
            raise InputError(f"groups has no entry for the id {missing[0]!r}")
        groups = [known[name] for name in ids]
    if len(groups) != len(ids):
        raise InputError(f"there are {len(ids)} training examples, but groups has {len(groups)}")
    keys = pd.Index(list(groups), name="group", tupleize_cols=False)
    return pd.DataFrame(scores.T.astype(float)).groupby(keys, dropna=False).sum()
