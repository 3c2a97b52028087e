import msgspec

from mrin.cli.steps import step
from mrin.finished import FinishedRun
from mrin.game.definition import Game, using_game
from mrin.report.checks import tables_in
from mrin.report.document import write_report
from mrin.store.manifest import Published
from mrin.store.work import Work


@step(files="FAITHFULNESS")
def command(work: Work, _threads: int) -> None:
    """Write report.html and the figures, with some tables of the FAITHFULNESS target, or else all that the run has."""
    given = work.given
    tables = work.files or tables_in(given)
    name = given.manifest.run if isinstance(given, Published) else work.details["run"]
    with using_game(msgspec.convert(work.details.get("game"), Game | None) or work.settings.game):
        write_report(FinishedRun(given, work.settings, name=name), work.made, tables)
