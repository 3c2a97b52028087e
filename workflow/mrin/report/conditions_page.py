"""All files of the analysis of conditions. Its page stands alone, and the report of a run has the same section."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from markupsafe import Markup

from mrin.evaluation.conditions.sessions import RecordedSession, read_session
from mrin.evaluation.conditions.tables import name_of, write_tables
from mrin.game.definition import using_game
from mrin.logs.folder import LogFile
from mrin.logs.recording import recorded_game
from mrin.report.charts import inline_svg, stacked, to_svg
from mrin.report.conditions import Analysed, difference_cell, is_clear, mean_cell, read_analyses
from mrin.report.conditions_chart import conditions_chart
from mrin.report.pages import render
from mrin.report.pdf import to_pdf


def write_analysis(studies: Mapping[str, Sequence[LogFile]], folder: Path) -> list[Analysed]:
    """Analyse each study's logs, and write the tables, the page and the figure to `folder`, which is a job's own."""
    write_tables({name: list(map(_in_its_game, logs)) for name, logs in studies.items()}, folder)
    analyses = read_analyses(folder.joinpath)
    charts = [to_svg(conditions_chart(each)) for each in analyses]
    page = render("conditions.html", conditions=_section(analyses, charts))
    (folder / "conditions.html").write_text(page, encoding="utf-8")
    (folder / "conditions.svg").write_text(stacked(charts), encoding="utf-8")
    (folder / "conditions.pdf").write_bytes(to_pdf(*charts))
    return analyses


def _in_its_game(log: LogFile) -> RecordedSession:
    with using_game(recorded_game(Path(log.path))):
        return read_session(log)


def _section(analyses: Sequence[Analysed], charts: Sequence[str]) -> Markup:
    cells = {"mean_cell": mean_cell, "difference_cell": difference_cell, "is_clear": is_clear, "name_of": name_of}
    studies = list(zip(analyses, map(inline_svg, charts), strict=True))
    return Markup(render("report_conditions.html", studies=studies, **cells))
