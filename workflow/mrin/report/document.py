"""results/report.html, and the figures and tables for a paper."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import count
from pathlib import Path

from markupsafe import Markup

from mrin.attribution.methods import SHOWN
from mrin.files import atomic
from mrin.finished import FinishedRun
from mrin.game.definition import current_game
from mrin.layout import MAIN, NAMES, Results
from mrin.logs.labelling import FALSE_NEGATIVE, FALSE_POSITIVE
from mrin.report.charts import inline_svg, stacked, to_svg
from mrin.report.checks import Checked, read_checks
from mrin.report.comparison import compared_runs, compared_test_sets
from mrin.report.comparison_chart import comparison_charts
from mrin.report.contents import Contents, grouped, kind_of, read_contents
from mrin.report.example import draw_example, typical_explanation
from mrin.report.excerpt import Excerpt, excerpt_of, read_excerpts
from mrin.report.figures import evaluation_chart, loss_chart, notice
from mrin.report.finding import first_of_each_agent, method_descriptions, setting
from mrin.report.held_out import held_out_sets
from mrin.report.latex import latex_tables
from mrin.report.pages import render
from mrin.report.pdf import to_pdf
from mrin.report.ranking import DataRanking, read_rankings
from mrin.report.scores import TITLES, paper_scores, run_scores
from mrin.report.sweeps import sweep_outcomes


def write_report(run: FinishedRun, made: Results, faithfulness: Sequence[Path] = ()) -> None:
    checks, contents = read_checks(faithfulness), read_contents(run)
    others = read_excerpts(run, grouped(contents.comparison, "run"))
    report = Report(
        contents, checks, others=others, conditions=conditions_section(run.results), rankings=read_rankings(run)
    )
    files = {made.figure(name): content for name, content in report.for_a_paper().items()}
    files[made.report()] = report.page().encode()
    for path, content in files.items():
        with atomic(path) as scratch:
            scratch.write_bytes(content)


def conditions_section(results: Results) -> Markup:
    """The body of the page that the analysis of live sessions made, charts included, if the run has one."""
    if not results.has(NAMES.conditions("conditions.html")):
        return Markup()
    page = results.conditions("conditions.html").read_text(encoding="utf-8")
    return Markup(page.partition('<main class="page">')[2].rpartition("</main>")[0])


def _in_a_script(json: str) -> Markup:
    """With no `<` in the JSON, no text can end the script element that holds it."""
    return Markup(json.replace("<", "\\u003c"))


class Report:
    """A run's page and files. What they share is worked out once."""

    def __init__(
        self,
        contents: Contents,
        checks: Sequence[Checked] = (),
        *,
        others: Sequence[Excerpt] = (),
        conditions: str = "",
        rankings: Sequence[DataRanking] = (),
    ) -> None:
        self._contents, self._conditions, self._rankings = contents, conditions, rankings
        self._excerpts = [excerpt_of(contents, checks), *others]
        self._comparison = compared_test_sets(contents)

    def for_a_paper(self) -> dict[str, bytes]:
        """Each file of `figures/`, by its name."""
        files: dict[str, bytes] = {}
        for name, svg in self._figures().items():
            files |= {f"{name}.svg": svg.encode(), f"{name}.pdf": to_pdf(svg)}
        if parts := [part for each in self._comparison_charts.values() for part in each]:
            whole, fits_a_page = stacked(parts), len(parts) <= len(self._comparison)
            files |= {"comparison.svg": whole.encode(), "comparison.pdf": to_pdf(*([whole] if fits_a_page else parts))}
        tables = latex_tables(self._contents, self._excerpts[0].checks, self._comparison)
        return files | {f"{name}.tex": text.encode() for name, text in tables.items()}

    def page(self) -> str:
        """The HTML."""
        contents = self._contents
        told = first_of_each_agent((each.finding.agent, each) for each in self._excerpts)
        showcases = {each.showcase.swap_win_rate: each for each in reversed(told) if each.showcase}
        levels = dict(zip(dict.fromkeys(text for each in self._excerpts for text in each.levels), count()))
        return render(
            "report.html",
            run=contents,
            main_run=MAIN,
            setting=setting(current_game()),
            methods=method_descriptions(contents.methods),
            shown=SHOWN,
            study_kinds={name: kind_of([study]) for name, study in contents.studies.items()},
            kind=kind_of(list(contents.studies.values())),
            excerpts={each.run: each for each in self._excerpts},
            told=told,
            pictured=showcases[max(showcases)] if showcases else None,
            test_sets=held_out_sets(contents),
            scores={name: run_scores(contents, name) for name in TITLES},
            paper={name: paper_scores(name) for name in TITLES},
            by_kind={k: run_scores(contents, k, table="by_kind") for k in (FALSE_POSITIVE, FALSE_NEGATIVE)},
            comparison=self._comparison,
            charts={study: list(map(inline_svg, parts)) for study, parts in self._comparison_charts.items()},
            sweeps={each.study: sweep_outcomes(each) for each in self._comparison},
            compared_runs=compared_runs(contents),
            activated=Counter(each.mrin.filter for each in contents.explanations),
            conditions=self._conditions,
            rankings=self._rankings,
            loss=inline_svg(self._loss_chart),
            levels=levels,  # each once, with its position
            all_levels=_in_a_script(f"[{','.join(levels)}]"),
            in_a_script=_in_a_script,
        )

    def _figures(self) -> dict[str, str]:
        figures = {
            name: to_svg(evaluation_chart(title, run_scores(self._contents, name) + paper_scores(name)))
            for name, title in TITLES.items()
        }
        figures["loss"] = self._loss_chart
        if typical := typical_explanation(self._contents):
            figures["explanation"] = draw_example(self._contents, typical.explanation)
        else:
            figures["explanation"] = to_svg(notice("This run has no test instance with an explanation."))
        return figures

    @cached_property
    def _loss_chart(self) -> str:
        measure = "Mean cross-entropy" if self._contents.settings.hindsight else "Mean squared error"
        return to_svg(loss_chart(self._contents.loss, self._contents.training_kind, measure))

    @cached_property
    def _comparison_charts(self) -> dict[str, list[str]]:
        return {each.study: list(map(to_svg, comparison_charts(each))) for each in self._comparison}
