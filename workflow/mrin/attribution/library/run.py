"""A model together with its training data, and the questions that it answers."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from mrin.attribution.input_encoding import EncodedInputs
from mrin.attribution.library.answers import Example, ExampleList, Explanation, Explanations, summed_by_group
from mrin.attribution.library.curation import Curation, check_count
from mrin.attribution.library.data import Batch, Data, split_labels
from mrin.attribution.library.encoded_inputs import encoded, encoder_of
from mrin.attribution.library.fitting import Fitted
from mrin.attribution.library.influence import Answers, Influence, Parts
from mrin.attribution.library.labelled_data import LabelledData
from mrin.attribution.library.network_data import NetworkData
from mrin.attribution.library.other_methods import OtherMethods, other_methods
from mrin.attribution.library.position_data import PositionData
from mrin.attribution.library.records import write_record
from mrin.attribution.library.structured import StructuredInfluence
from mrin.attribution.library.views import TrainingInputs, input_content
from mrin.errors import InputError
from mrin.hdf5 import create_file, text_array

LIBRARY_GROUP = "library"  # what a file holds beyond the format in tracking.py
_SIDES = {"Supporters": 1, "Opponents": -1}


class Run(Curation):
    """A model with its training data, as `mrin.attribute`, `mrin.track` and `mrin.load` return it.

    Attributes:
        model: The model that is explained.
        ids: Each training example's name, in the order of every array of scores.
        damping: The λ that was used.
        layers: The names of those that `mrin.track` recorded.
        loss: Each epoch's mean under `mrin.track`.
        path: Where it was last stored, or None. It keeps no file open.
    """

    def __init__(
        self, influence: Influence | StructuredInfluence, ids: list[str], data: Data | None, tracked: Any = None
    ) -> None:
        """`tracked` is the `Tracked` record of `mrin.track`, if there is one."""
        self._adapter = influence.network.adapter
        self.model, self.ids, self.damping = self._adapter.model, ids, influence.damping
        self.layers = list(tracked.layers) if tracked else []
        self.loss = tracked.loss if tracked else np.empty(0)
        self.path: Path | None = None
        self._influence, self._fitted, self._tracked = influence, influence.fitted, tracked
        self._inputs = TrainingInputs(data, len(ids))
        self._others = OtherMethods(influence, data) if isinstance(influence, Influence) and data is not None else None
        self._network = (
            NetworkData(influence, data, self._check_unchanged) if isinstance(influence, Influence) else None
        )
        if isinstance(influence, StructuredInfluence):
            self._positions = PositionData(influence, self._training_data, self._check_unchanged)

    def __repr__(self) -> str:
        return f"<mrin run: the model {self._adapter.name!r} and {len(self.ids):,} training examples>"

    def explain(
        self,
        x: Any,
        *,
        method: str = "influence",
        k: int = 5,
        output: Any = None,
        positions: Any = None,
        layer: Any = None,
        sign: str | None = None,
    ) -> Explanation:
        """The training examples most responsible for one prediction, for and against.

        Args:
            x: One example, in the form of the training inputs.
            method: As for `scores`, or for a run of `mrin.track` the paper's "mrin".
            k: How many supporters to list, and how many opponents.
            output: The class or unit to explain, by default the highest; or the labels, as for `scores`.
            positions: As for `scores`.
            layer: Under "mrin", a tracked layer, by name or object. By default, the first.
            sign: Under "mrin", which activations count: "absolute" (the default), "positive" or "negative".
        """
        check_choice("method", method, ["influence", "mrin", *other_methods()])
        check_count("k", k)
        if method != "mrin" and (layer is not None or sign is not None):
            raise InputError("layer and sign are settings of method='mrin'")
        if method == "mrin" and (output is not None or positions is not None):
            raise InputError("method='mrin' gives one answer for all outputs; use influence to choose one")
        form, influence = self._fitted.form, self._influence
        if isinstance(influence, StructuredInfluence):
            x, output = split_labels(self._adapter, x, output)
            output = None if output is None else form.batch_of_labels(output)
        batch = form.arrange(x, single=True)
        if method != "mrin":
            return self.explain_many(batch, output, k=k, positions=positions, method=method)[0]
        if self._tracked is None or isinstance(influence, StructuredInfluence):
            raise InputError("method='mrin' needs a run that was made by mrin.track")
        name, sign = getattr(layer, "name", layer) or self.layers[0], sign or "absolute"
        check_choice("layer", name, self.layers)
        check_choice("sign", sign, ["absolute", "positive", "negative"])
        query = self._queries(batch)
        (chosen,), (prediction,), _ = influence.directions(query)
        best, rows, scores = self._tracked.count(self.model, next(query.batches(1)).x, name, sign)
        sides = self._examples("Supporters", rows[:k], scores), self._examples("Opponents", [], scores)
        return Explanation(
            method, int(chosen), float(prediction), *sides, scores, name, best, input_content(form, batch)
        )

    def explain_many(
        self, queries: Any, outputs: Any = None, *, k: int = 5, positions: Any = None, method: str = "influence"
    ) -> Explanations:
        """An explanation for each of several examples.

        Args:
            queries: The examples, in any form that the training inputs may have.
            outputs: As for `scores`.
            k: How many supporters to list for each, and how many opponents.
            positions: As for `scores`.
            method: As for `scores`.
        """
        check_count("k", k)
        data, answers = self._answer(queries, outputs, positions, method, predict=True)
        explanations = []
        for output, prediction, scores, split, query in zip(*answers, data.examples(range(len(data))), strict=True):
            pro, contra = (self._examples(title, _highest(way * scores, k), scores) for title, way in _SIDES.items())
            if split is not None:  # worked out for all of them at once, when one is first asked for
                marked = cache(partial(self._marked, split, [each.row for each in pro + contra]))
                for each in pro + contra:
                    each._marked = lambda rows, marked=marked: marked()
            shown = input_content(data.form, query.x)
            explanations.append(Explanation(method, output, prediction, pro, contra, scores, query=shown))
        return Explanations(explanations, data.ids)

    def scores(
        self, queries: Any, outputs: Any = None, *, positions: Any = None, method: str = "influence"
    ) -> np.ndarray:
        """(queries, examples): how far each training example raises each query's log-odds, or a regression's value.

        For outputs that are sequences, images or several heads, it is the log-likelihood of the query's labels.

        Args:
            queries: The examples, in any form that the training inputs may have.
            outputs: A class or unit for each query, or one for all, by default each one's highest. For outputs that
                are sequences, images or several heads, the queries' labels, unless `queries` holds them.
            positions: For such outputs, the only ones to ask about: indices, a slice, or a boolean mask for all
                queries or for each. In a dict by head, True stands for a whole head.
            method: "influence", or for one vector of outputs another of the workflow's methods, such as "tracin".
        """
        return self._answer(queries, outputs, positions, method)[1].scores

    def by_group(self, queries: Any, groups: Any, outputs: Any = None, *, positions: Any = None) -> pd.DataFrame:
        """`scores`, summed over each group of training examples: a row for each query, a column for each group.

        Args:
            queries: As for `scores`.
            groups: One for each training example, in their order; or a dict or a Series by their ids.
            outputs: As for `scores`.
            positions: As for `scores`.
        """
        data, answers = self._answer(queries, outputs, positions)
        return summed_by_group(answers.scores, groups, self.ids).T.set_axis(pd.Index(data.ids, name="query"))

    def harmful(self, x: Any, y: Any = None, k: int | None = 20, *, sample_weight: Any = None) -> ExampleList:
        """The training examples that most raise the mean log loss, or squared error, of a validation set.

        Args:
            x: Its inputs, or a dataset of (x, y) or (x, y, weights) batches, which may shuffle.
            y: Its labels, unless `x` holds them.
            k: How many to list, or None for all.
            sample_weight: Its examples' weights in that mean, unless `x` holds them.
        """
        if k is not None:
            check_count("k", k)
        self._check_unchanged()
        harms = self._influence.harms(Data.pieces(self._adapter, x, y, sample_weight, self._fitted.form))
        return self._examples("Most harmful to the validation set", np.argsort(-harms, kind="stable")[:k], harms)

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Store the run and its model in one HDF5 file, for `mrin.load`. The training inputs are not stored.

        Args:
            path: The file.
            overwrite: Whether a file there may be replaced.
        """
        self._check_unchanged()
        place = free_path(path, overwrite)
        with create_file(place) as store:
            store["ids"] = text_array(self.ids)
            if self._tracked:
                self._tracked.save(store)
            self._store(store)
        self.path = place

    def _store(self, store: h5py.File) -> None:
        """Store the label check too, because it cannot be made later without the training inputs."""
        group, fitted = store.create_group(LIBRARY_GROUP), self._fitted
        if self._network and isinstance(fitted, Fitted):
            fitted = replace(fitted, check=self._network.check)
        write_record(group, self._influence.record, fitted)
        self._adapter.save(group)

    def _queries(self, x: Any, y: Any = None) -> Data:
        self._check_unchanged()
        return Data(self._adapter, x, y, form=self._fitted.form)

    def _answer(
        self, queries: Any, outputs: Any, positions: Any, method: str = "influence", *, predict: bool = False
    ) -> tuple[Data, Answers]:
        check_choice("method", method, ["influence", *other_methods()])
        if method != "influence" and self._others is None:
            raise InputError(f"method={method!r} needs a model with one vector of outputs, and its training data")
        if isinstance(self._influence, StructuredInfluence):
            data = self._queries(queries, outputs)
            if next(data.batches(1)).y is None:
                raise InputError(
                    "this model's outputs need labels to ask about; pass the true ones or its own predictions"
                )
            return data, self._influence.answer(data, positions, predict=predict)
        if positions is not None:
            raise InputError("this model has one vector of outputs, so it has no positions; choose a class or unit")
        data = self._queries(queries)
        if method != "influence" and self._others is not None:
            return data, self._others.answer(method, data, outputs)
        return data, self._influence.answer(data, outputs)

    def _marked(self, split: Callable[..., dict[int, Parts]], rows: list[int]) -> dict[int, tuple[Batch, Parts]]:
        """Some training examples with their parts, read only once, because augmentation may change them."""
        self._check_unchanged()
        if self._inputs.data is None:
            return {}
        given = self._inputs.data.examples(rows)
        converted = list(map(self._inputs.data.converted, given))
        parts = split(converted)
        return {
            row: (own._replace(y=each.y), parts[row]) for row, own, each in zip(rows, given, converted, strict=True)
        }

    def _check_unchanged(self) -> None:
        if self._adapter.checksum() != self._fitted.checksum:
            stored = self.path is not None and self.path.exists()
            advice = f"get the old ones with mrin.load({str(self.path)!r})" if stored else "restore them"
            raise InputError(f"the model's weights have changed; {advice}, or explain the new ones with mrin.attribute")

    def _examples(self, title: str, rows: Iterable[int], scores: np.ndarray) -> ExampleList:
        examples = [Example(int(row), self.ids[row], float(scores[row])) for row in rows]
        if self._network and examples:
            labels = self._network.labels(self._network.targets[[each.row for each in examples]]).tolist()
            for each, label in zip(examples, labels, strict=True):  # the labels are checked only if someone looks
                each.label, each._verdict = label, lambda row: self._suspects.verdict(row)
        return ExampleList(examples, title, self._inputs)

    def _labelled(self) -> LabelledData:
        assert self._network is not None
        return self._network

    def _encoded(self, others: Any) -> list[tuple[EncodedInputs, list[str]]]:
        sets = [
            self._training_data(),
            *([] if others is None else [Data(self._adapter, others, form=self._fitted.form)]),
        ]
        sets[-1].holds_labels &= self._network is not None
        encoder = encoder_of(self._adapter, sets[0])
        return [(encoded(each, encoder), each.ids) for each in sets]

    def _training_data(self) -> Data:
        if self._inputs.data is None:
            raise InputError("this needs the training data, which is not stored; pass it to mrin.load")
        return self._inputs.data


def check_choice(name: str, value: object, choices: list[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def free_path(path: Path | str, overwrite: bool) -> Path:
    place = Path(path).expanduser().absolute()
    if place.is_dir():
        raise InputError("this is a folder; name a file", path)
    if place.exists() and not overwrite:
        raise InputError("the file exists; reopen it with mrin.load, or pass overwrite=True", path)
    return place


def _highest(scores: np.ndarray, k: int) -> np.ndarray:
    """The rows of the `k` highest scores above 0."""
    rows = np.sort(np.argpartition(-scores, min(k, len(scores)) - 1)[:k])
    return rows[np.argsort(-scores[rows], kind="stable")][: (scores > 0).sum()]
