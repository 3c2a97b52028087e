import msgspec

from mrin.cli.steps import rule_step
from mrin.layout import run_folder
from mrin.store.folders import Store
from mrin.store.parts import Job
from mrin.store.publishing import Publication, publish
from mrin.store.work import Work


@rule_step
def command(work: Work, job: Job, store: Store) -> None:
    """For a rule: put a run's finished results in its folder, in place of those that they succeed."""
    wanted = msgspec.convert(job.details["publication"], Publication)
    parts = [store.finished_part(each) for each in job.inputs]
    publish(run_folder(store.root, wanted.run), parts, {each: store.files(each) for each in job.inputs}, wanted)
