"""What a report shows of one run beyond its scores. A named run stores its excerpt for the main run's report."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from mrin.files import read_json
from mrin.finished import FinishedRun
from mrin.layout import NAMES
from mrin.report.checks import Checked
from mrin.report.contents import Contents
from mrin.report.example import typical_explanation
from mrin.report.explorer import explorer_data
from mrin.report.finding import Finding, finding
from mrin.report.held_out import actions_in, leading_set
from mrin.report.scores import Predictions, run_predictions


class Showcase(Struct):
    """How to introduce a run's typical explanation."""

    study: str
    origin: str
    among: int
    actions: str
    swap_win_rate: float  # of influence on that test set, or 0 if it is unknown


class Excerpt(Struct):
    run: str
    finding: Finding
    showcase: Showcase | None
    predictions: list[Predictions]
    checks: list[Checked]
    # The explorer's data stays JSON text, which takes a tenth of the memory. Runs have most levels in common.
    levels: list[str]
    records: str


def excerpt_of(contents: Contents, checks: Sequence[Checked]) -> Excerpt:
    checks = [each._replace(of_levels=contents.has_levels) for each in checks]
    typical, lead, showcase = typical_explanation(contents), leading_set(contents), None
    if typical:
        study = typical.explanation.study
        rates = (each.swap_win_rate.value for each in (lead.methods if lead else ()) if each.method == "influence")
        origin, actions = contents.origin(study), actions_in(contents, study)
        showcase = Showcase(study, origin, typical.among, actions, next(rates, None) or 0)
    explorer = explorer_data(contents, typical.explanation if typical else None)
    *levels, records = (msgspec.json.encode(each).decode() for each in (*explorer.pop("levels"), explorer))
    found, predictions = finding(contents, checks), run_predictions(contents)
    return Excerpt(contents.name, found, showcase, predictions, checks, levels, records)


def read_excerpts(run: FinishedRun, names: Iterable[str]) -> list[Excerpt]:
    """Those that `run` holds of the runs with these names. Results of an earlier release hold none."""
    return [read_json(run.results.excerpt(name), Excerpt) for name in names if run.results.has(NAMES.excerpt(name))]
