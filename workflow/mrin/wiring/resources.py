"""Each job's threads, memory in MB and time in minutes, scaled to its input, with room for a slower machine."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from mrin.agent.paper.needs import trained_rows, training_memory
from mrin.data.size import TrainingSize
from mrin.files import read_json
from mrin.game.definition import MARIO
from mrin.layout import Results
from mrin.logs.folder import LogFile
from mrin.memory import spare_memory
from mrin.settings import Settings
from mrin.store.folders import Store
from mrin.store.jobs import JobSpec
from mrin.wiring.runs import Run, Subject

MAX_THREADS = 8
LOCAL_THREADS = 2  # of the local agent's training: one for its network, and one for the head
_SNAKEMAKE_MB = 300  # on a cluster, a job runs inside up to two Snakemakes
_SECONDS_PER_ROW = {"fused": 4e-5, "keras": 2e-4}  # of a step; about three times what one core takes
_SECONDS_PER_LOCAL_STEP = 0.03
_LOCAL_WEIGHTS = 120_000
_MOST_LOCAL_NUMBERS = 80_000_000  # of `influence`, which sketches larger gradients
_EXCERPT_MB = 5  # what each named run adds to the main report's job
_SIMULATED_LOG_MB = 0.04
_LEVEL_AS_LOG = 20  # a level's file takes as much memory as a log that is this many times as long


class Resources(NamedTuple):
    mem_mb: int
    runtime: int
    threads: int = 1


class _Scale(NamedTuple):
    """What a job's needs grow with."""

    settings: Settings
    mb: float  # of the logs behind it
    size: TrainingSize

    @property
    def outputs(self) -> int:
        """Of the agent. The paper's has as many features."""
        return math.prod((self.settings.game or MARIO).action_shape)


def hints_for(job: str, subject: Subject, inputs: Sequence[JobSpec]) -> dict[str, Any]:
    """What `resources_of` needs to know beyond a job itself."""
    run, sizes = subject.run, [each.hints["size"] for each in inputs] + [job * job.startswith("training-set/")]
    studies = [subject.study] if subject.study else run.splits
    mb = _log_mb(run, subject.study, subject.log_file) if subject.log else sum(_study_mb(run, name) for name in studies)
    settings = {} if subject.log else run.settings.some("training", "local")
    return {"mb": mb, "size": next(filter(None, sizes), ""), "settings": settings}


@cache
def _study_mb(run: Run, study: str) -> float:
    return sum(_log_mb(run, study, log) for log in run.splits[study].logs)


def _log_mb(run: Run, study: str, log: LogFile) -> float:
    if run.settings.study(study).simulate:
        return _SIMULATED_LOG_MB
    return Path(log.path).stat().st_size / 1e6 * (_LEVEL_AS_LOG if run.splits[study].of_levels else 1)


def resources_of(spec: JobSpec, store: Store) -> Resources:
    """The training set's size is read when a job is about to start, by which time it is there."""
    path = Results(store.files(spec.hints["size"] or "none")).training_size()
    size = read_json(path, TrainingSize) if path.exists() else TrainingSize(1000, 5000)
    settings = msgspec.convert(spec.hints["settings"] | spec.job.settings, Settings)
    own = _STEPS.get(spec.job.step, _reading)(_Scale(settings, spec.hints["mb"], size))
    excerpts = sum(each.startswith("excerpt/") for each in spec.job.inputs)
    return own._replace(mem_mb=own.mem_mb + excerpts * _EXCERPT_MB + _SNAKEMAKE_MB)


def instance_resources() -> Resources:
    return Resources(200 + _SNAKEMAKE_MB, 1)


def shared_threads(cores: int, trainings: int, mem_mb: int, others: int = 0) -> int:
    """For one of several trainings on one machine. They do better side by side, as far as memory allows.

    The `others`, which gain little from a second thread, get a core each.
    """
    cores = max(1, cores - others)
    at_once = max(1, min(trainings, cores, int(spare_memory() / 1e6 // mem_mb)))
    return min(MAX_THREADS, math.ceil(cores / at_once))


def _reading(scale: _Scale) -> Resources:
    """For a job that holds its inputs as Python objects."""
    return Resources(400 + math.ceil(30 * scale.mb), 2 + math.ceil(scale.mb / 10))


def _training(scale: _Scale, instances: int | None = None) -> Resources:
    training, size = scale.settings.training, scale.size
    if scale.settings.agent == "local":
        steps = min(instances or size.instances, size.instances) * scale.settings.local.epochs
        return Resources(1400, 5 + math.ceil(steps * _SECONDS_PER_LOCAL_STEP / 60), 1 if instances else LOCAL_THREADS)
    steps = min(instances or size.instances, size.instances) * training.epochs
    step = 0.01 + trained_rows(training, size.outputs, scale.outputs) * _SECONDS_PER_ROW[training.engine]
    memory = math.ceil(1.1 * training_memory(training, size.outputs, scale.outputs) / 1e6)
    return Resources(memory, 5 + math.ceil(steps * step / 60), 1 if instances else MAX_THREADS)


def _ranking(scale: _Scale) -> Resources:
    """Two short trainings, and a pass over the data."""
    return Resources(_training(scale).mem_mb, 5 + scale.size.instances // 5000)


def _retraining(scale: _Scale) -> Resources:
    return _training(scale, scale.settings.faithfulness.instances)


def _attribution(scale: _Scale) -> Resources:
    """TracIn keeps each instance's and each query's features and errors at every epoch."""
    own, settings = _retraining(scale), scale.settings
    rows = min(settings.faithfulness.instances, scale.size.instances) + 300
    width = _LOCAL_WEIGHTS // 2 if settings.agent == "local" else scale.outputs
    return own._replace(
        mem_mb=own.mem_mb + math.ceil(4 * width * rows * (4 * settings.agent_training.epochs + 6) / 1e6)
    )


def _with_agent(scale: _Scale) -> Resources:
    """For the agent, and the influence method's arrays. A small study's jobs are mostly start-up, so share no work."""
    instances, outputs = scale.size.instances, scale.size.outputs
    rows = outputs if scale.settings.training.dense_init == "zeros" else scale.outputs
    numbers = scale.outputs * (rows + 2 * instances) + instances * (3 * instances + 2 * outputs)
    if scale.settings.agent == "local":
        numbers = (
            min(_LOCAL_WEIGHTS * instances, _MOST_LOCAL_NUMBERS) + 1600 * _LOCAL_WEIGHTS + 3 * min(instances, 9000) ** 2
        )
    minutes = 5 + math.ceil((instances / 3000) ** 2)
    return Resources(1400 + math.ceil(4 * numbers / 1e6), minutes, min(MAX_THREADS, 1 + instances // 2000))


def _logs(scale: _Scale) -> int:
    return len(scale.settings.studies[0].simulated_rounds())


_STEPS: dict[str, Callable[[_Scale], Resources]] = {
    "simulate": lambda scale: Resources(400, 2 + _logs(scale) // 1000),
    "cocreate": lambda scale: Resources(_with_agent(scale).mem_mb, 5 + _logs(scale) // 20),
    "replay": lambda scale: _reading(scale)._replace(runtime=1),
    "train": _training,
    "rank": _ranking,
    "retrain": _retraining,
    "attribute": _attribution,
    **dict.fromkeys(["fit", "activations", "sprite-importance"], _with_agent),
    "export": lambda scale: Resources(8000 + 4 * scale.outputs * scale.size.outputs // 10**6, 10),
    "report": lambda scale: _reading(scale._replace(mb=scale.mb + 10)),
    "measure": lambda scale: _reading(scale._replace(mb=scale.mb + 10))._replace(runtime=15),
    "blackbox-tables": lambda scale: Resources(3300, 15 + 5 * len(scale.settings.blackbox.datasets), 4),
    "blackbox-page": lambda scale: Resources(800, 5),
}
