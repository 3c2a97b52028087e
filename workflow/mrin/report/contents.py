"""A finished run, as the report reads it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mrin.attribution.methods import SHOWN
from mrin.attribution.voting import count_votes
from mrin.evaluation.columns import PREDICTION, SWAP_WIN_RATE, TABLES
from mrin.explain.explanation import InstanceExplanation, read_explanation
from mrin.finished import FinishedRun
from mrin.hdf5 import open_file, read_texts
from mrin.layout import MAIN, NAMES
from mrin.logs.instances import Instance
from mrin.logs.study import Study
from mrin.settings import Settings
from mrin.tables import TextRow, read_table

Key = tuple[str, str]  # a study, and an id in it


class Filter(NamedTuple):
    """Who is responsible for one filter."""

    source: Key | None  # None if none of its weights changed
    votes: int
    voters: int


@dataclass(frozen=True)
class Contents:
    settings: Settings
    studies: dict[str, Study]
    explanations: list[InstanceExplanation]
    tables: dict[str, list[TextRow]]  # those of results/evaluation
    loss: np.ndarray  # of each epoch
    filters: dict[str, list[Filter]]  # of each layer
    comparison: list[TextRow] = field(default_factory=list)  # results/comparison.tsv
    name: str = MAIN  # of the run

    @cached_property
    def instances(self) -> dict[Key, Instance]:
        return {(name, each.id): each for name, study in self.studies.items() for each in study.instances}

    @cached_property
    def trained_on(self) -> list[Study]:
        return list(filter(Study.is_trained_on, self.studies.values()))

    @cached_property
    def methods(self) -> list[str]:
        return shown_in(self.tables["summary"]) or list(SHOWN)

    @property
    def has_swap_test(self) -> bool:
        """Results of formats 1 and 2 have neither that nor the stand-in, until they are evaluated again."""
        return all(SWAP_WIN_RATE in row for row in self.tables["summary"])

    @property
    def has_levels(self) -> bool:
        return any(study.of_levels for study in self.studies.values())

    @property
    def training_kind(self) -> str:
        return kind_of(self.trained_on)

    def origin(self, study: str) -> str:
        """What a test set's results rest on."""
        test, training = kind_of([self.studies[study]]), self.training_kind
        return test if test == training else f"{test} test set, {training} training data"


def grouped(rows: Iterable[TextRow], column: str) -> dict[str, list[TextRow]]:
    """The rows that have each value of a column, in the order in which the values first appear."""
    groups: dict[str, list[TextRow]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


def shown_in(rows: Iterable[TextRow]) -> list[str]:
    """The methods of a table of scores, without its controls. It has none that was listed after it was made."""
    return [name for name in grouped(rows, "method") if name in SHOWN]


def kind_of(studies: list[Study]) -> str:
    """Whether some studies are `simulated`, `partly simulated`, `real` logs, or `supplied`.

    The last is for level files, which do not say whether a person or a program made them.
    """
    if not any(study.simulated for study in studies):
        return "supplied" if any(study.of_levels for study in studies) else "real"
    wholly = all(study.simulated and not study.is_partly_simulated() for study in studies)
    return "simulated" if wholly else "partly simulated"


def read_contents(run: FinishedRun) -> Contents:
    results, studies = run.results, run.used_studies
    comparison = read_table(results.comparison()) if results.has(NAMES.comparison()) else []
    explanations = [
        read_explanation(results.explanation(name, each.id))
        for name, study in studies.items()
        for each in study.instances
        if each.test
    ]
    stored = (name for name in TABLES if name != PREDICTION or results.has(NAMES.evaluation(name)))
    tables = {name: read_table(results.evaluation(name)) for name in stored}
    tables.setdefault(PREDICTION, [])
    with open_file(results.tracking()) as file:
        keys = list(zip(read_texts(file["studies"]), read_texts(file["ids"]), strict=True))
        filters = {
            name: _filters(file[name]["mrin"][:], file[name]["totals"][:], keys) for name in read_texts(file["layers"])
        }
        return Contents(
            run.settings, studies, explanations, tables, file["loss"][:], filters, comparison=comparison, name=run.name
        )


def _filters(mrin: np.ndarray, totals: np.ndarray, keys: list[Key]) -> list[Filter]:
    counts = (count_votes(entries, totals[:, number]) for number, entries in enumerate(mrin))
    return [
        Filter(keys[ranking[0]] if len(ranking) else None, int(votes.max(initial=0)), int(votes.sum()))
        for ranking, votes in counts
    ]
