"""Take over the jobs of release 0.2, which named them in another way, in place of computing the same again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from mrin.store.parts import Job, Part

# Except for a local agent, these compute what they did in that release, as tests/workflow/test_upgrade_2.py checks.
_UNCHANGED = {"simulate", "cocreate", "replay", "tensors", "training-set", "train", "export", "retrain"}
_ID = re.compile(r"[\w-]+/(\w+-)?[0-9a-f]{20}")


def may_be_taken_over(job: str) -> bool:
    return job.partition("/")[0] in _UNCHANGED and bool(_ID.fullmatch(job))


def taken_over(
    identity: str, job: Job, inputs: Sequence[Part], earlier: Iterable[tuple[Part, Path]]
) -> Iterator[tuple[Part, Path]]:
    """Those of the `earlier` parts that were made from the same as a job is, as its own, each with its folder."""
    read = [each.digest for each in inputs]
    for part, folder in earlier if job.settings.get("agent") != "local" else ():
        if replace(part.job, inputs=job.inputs, modules=job.modules, code=job.code) == job and {*read} <= {*part.read}:
            yield Part(identity, replace(job, code=part.job.code), read, part.files), folder
