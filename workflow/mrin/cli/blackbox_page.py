from mrin.blackbox.comparison.records import Findings
from mrin.cli.steps import step
from mrin.files import read_json
from mrin.layout import NAMES
from mrin.report.blackbox import read_agent_table, write_page
from mrin.store.work import Work


@step()
def command(work: Work, _threads: int) -> None:
    """Write the page of the model-agnostic methods, with the agent's sprites if the run has their table."""
    given = work.given
    sprites = read_agent_table(given.blackbox("sprites.tsv")) if given.has(NAMES.blackbox("sprites.tsv")) else []
    write_page(read_json(given.blackbox("findings.json"), Findings), work.made.blackbox(""), sprites=sprites)
