import msgspec
from msgspec.structs import replace

from mrin.cli.steps import rule_step
from mrin.logs.folder import LogFile
from mrin.report.conditions_page import write_analysis
from mrin.store.work import Work


@rule_step
def command(work: Work) -> None:
    """For a rule: compare the conditions of each study whose logs have records."""
    assert work.order
    paths, planned = iter(work.order.paths), msgspec.convert(work.details["studies"], list[tuple[str, list[LogFile]]])
    studies = {name: [replace(log, path=next(paths)) for log in logs] for name, logs in planned}
    write_analysis(studies, work.made.conditions().parent)
