"""results/report.html and the figures beside it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec
from markupsafe import Markup

from mrin.evaluation.cases import EXPLAINABILITY, LABELLING_ERROR
from mrin.files import atomic
from mrin.layout import Results
from mrin.logs.labelling import FALSE_NEGATIVE, FALSE_POSITIVE
from mrin.report.charts import inline_svg, to_svg
from mrin.report.contents import Contents, kind_of, read_contents
from mrin.report.example import draw_example, typical_explanation
from mrin.report.explorer import explorer_data
from mrin.report.figures import evaluation_chart, loss_chart, notice
from mrin.report.pages import render
from mrin.report.scores import Checked, paper_scores, read_checks, run_scores
from mrin.settings import Settings

_TITLES = {
    EXPLAINABILITY: "Does the responsible level hold the AI’s action?",
    LABELLING_ERROR: "Does the responsible level hold a labelling error’s D-state?",
}


def write_report(results: Results, settings: Settings, faithfulness: Sequence[Path] = ()) -> None:
    checks = read_checks(faithfulness)
    contents = read_contents(results.finished(), settings)
    figures = draw_figures(contents)
    files = {results.figures / f"{name}.svg": svg for name, svg in figures.items()}
    files[results.report] = render_report(contents, checks, loss=figures["loss"])
    for path, text in files.items():
        with atomic(path) as scratch:
            scratch.write_text(text, encoding="utf-8")


def draw_figures(contents: Contents) -> dict[str, str]:
    """Each figure's name and SVG."""
    figures = {
        name: to_svg(evaluation_chart(title, run_scores(contents, name) + paper_scores(name)))
        for name, title in _TITLES.items()
    }
    figures["loss"] = to_svg(loss_chart(contents.loss, contents.training_kind))
    if typical := typical_explanation(contents):
        figures["explanation"] = draw_example(contents, typical)
    else:
        figures["explanation"] = to_svg(notice("This run has no test instance with an explanation."))
    return figures


def render_report(contents: Contents, checks: Sequence[Checked], *, loss: str) -> str:
    # With no `<` in it, no text can end the script element that holds the JSON.
    data = msgspec.json.encode(explorer_data(contents)).decode().replace("<", "\\u003c")
    return render(
        "report.html",
        run=contents,
        kind=kind_of(list(contents.studies.values())),
        scores={name: run_scores(contents, name) for name in _TITLES},
        paper={name: paper_scores(name) for name in _TITLES},
        by_kind={k: run_scores(contents, k, table="by_kind") for k in (FALSE_POSITIVE, FALSE_NEGATIVE)},
        activated=Counter(each.mrin.filter for each in contents.explanations),
        checks=checks,
        loss=inline_svg(loss),
        data=Markup(data),
    )
