"""The rankings of the training data, as the report shows them."""

import json
from typing import NamedTuple

from mrin.finished import FinishedRun
from mrin.layout import NAMES
from mrin.report.contents import grouped
from mrin.tables import TextRow, read_table


class DataRanking(NamedTuple):
    run: str
    kinds: dict[str, list[TextRow]]  # participants and levels, each with the worst fit first. Too few give none.
    suspects: list[str]  # as `exclude:` takes them
    simulated: bool

    def exclusion(self) -> str:
        """The suspects in YAML."""
        return json.dumps(self.suspects, ensure_ascii=False)


def read_rankings(run: FinishedRun) -> list[DataRanking]:
    """The run's own, or else those of the runs that it is compared with."""
    results, rows = run.results, []
    if results.has(NAMES.ranking()):
        rows = [row | {"run": run.name} for row in read_table(results.ranking())]
    elif results.has(NAMES.rankings()):
        rows = read_table(results.rankings())
    if not rows and results.has(NAMES.ranking()):
        return [DataRanking(run.name, {}, [], simulated=False)]
    return [
        DataRanking(name, grouped(own[::-1], "kind"), suspects(own), own[0]["simulated"] == "True")
        for name, own in grouped(rows, "run").items()
    ]


def suspects(rows: list[TextRow]) -> list[str]:
    """The levels that fit worse than chance, or their participant where all of theirs do."""
    levels = [row for row in reversed(rows) if row["kind"] == "level"]
    odd = [row for row in levels if float(row["fit"] or 0) < 0]
    sound = {(row["study"], row["participant"]) for row in levels if float(row["fit"] or 0) >= 0}
    whole = [row["participant"] and (row["study"], row["participant"]) not in sound for row in odd]
    names = (f"{row['study']}/{row['participant' if each else 'id']}" for row, each in zip(odd, whole, strict=True))
    return list(dict.fromkeys(names))
