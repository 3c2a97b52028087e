from mrin.cli.steps import rule_step
from mrin.files import write_json
from mrin.finished import FinishedRun
from mrin.report.checks import read_checks, tables_in
from mrin.report.contents import read_contents
from mrin.report.excerpt import excerpt_of
from mrin.store.work import Work


@rule_step
def command(work: Work) -> None:
    """For a rule: gather a named run's finding and explanations for the main report."""
    contents = read_contents(FinishedRun(work.given, work.settings, name=work.details["run"]))
    write_json(work.made.excerpt(contents.name), excerpt_of(contents, read_checks(tables_in(work.given))))
