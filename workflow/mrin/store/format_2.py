"""Take over the jobs of release 0.2, which named them in another way, in place of computing the same again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from mrin.store.jobs import Job, JobRecord

# Except for a local agent, these compute what they did in that release, as tests/workflow/test_upgrade_2.py checks.
_UNCHANGED = {"simulate", "replay", "tensors", "training-set", "train", "export"}
_ID = re.compile(r"[\w-]+/(\w+-)?[0-9a-f]{20}")


def may_be_taken_over(job: str) -> bool:
    return job.partition("/")[0] in _UNCHANGED and bool(_ID.fullmatch(job))


def taken_over(
    identity: str, job: Job, inputs: Sequence[JobRecord], earlier: Iterable[tuple[JobRecord, Path]]
) -> Iterator[tuple[JobRecord, Path]]:
    """The `earlier` records with the same settings and inputs as `job`, under its id, each with its folder."""
    read = [each.digest for each in inputs]
    for record, folder in earlier if job.settings.get("agent") != "local" else ():
        if replace(record.job, inputs=job.inputs, modules=job.modules, code=job.code) == job and {*read} <= {
            *record.read
        }:
            yield JobRecord(identity, replace(job, code=record.job.code), read, record.files), folder
