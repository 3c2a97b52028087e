"""Each job's memory in MB and time in minutes, scaled to its input, with room for a slower machine."""

import math
from pathlib import Path

from msgspec import Struct

from mrin.agent.paper.needs import OUTPUTS, memory_needed, trained_rows
from mrin.files import read_json
from mrin.settings import Training

_SECONDS_PER_ROW = {"fused": 4e-5, "keras": 2e-4}  # of a step; about three times what one core takes


class TrainingSize(Struct):
    instances: int
    outputs: int  # ever targeted


class Needs:
    """`checked` is read only when a job is about to start, by which time it is up to date."""

    def __init__(self, checked: Path, training: Training) -> None:
        self._checked = checked
        self._training = training

    def _size(self) -> TrainingSize:
        return read_json(self._checked, TrainingSize) if self._checked.exists() else TrainingSize(1000, 5000)

    def training_memory(self) -> int:
        return math.ceil(1.1 * memory_needed(self._training, self._size().outputs) / 1e6)

    def training_time(self, instances: int | None = None) -> int:
        size = self._size()
        steps = min(instances or size.instances, size.instances) * self._training.epochs
        step = 0.01 + trained_rows(self._training, size.outputs) * _SECONDS_PER_ROW[self._training.engine]
        return 5 + math.ceil(steps * step / 60)

    def attribution_memory(self, instances: int) -> int:
        """TracIn keeps each instance's and each query's errors at every epoch."""
        rows = min(instances, self._size().instances) + 300
        return self.training_memory() + math.ceil(4 * OUTPUTS * rows * (self._training.epochs + 6) / 1e6)

    def agent_memory(self) -> int:
        """For the agent, and the influence method's arrays."""
        size = self._size()
        rows = size.outputs if self._training.dense_init == "zeros" else OUTPUTS
        numbers = OUTPUTS * (rows + 2 * size.instances) + size.instances * (3 * size.instances + 2 * size.outputs)
        return 1400 + math.ceil(4 * numbers / 1e6)

    def agent_threads(self) -> int:
        """A small study's jobs are mostly start-up, and do better side by side."""
        return min(8, 1 + self._size().instances // 2000)

    def agent_time(self) -> int:
        return 5 + math.ceil((self._size().instances / 3000) ** 2)


def reading_memory(input_mb: float) -> int:
    """For a job that holds its inputs as Python objects."""
    return 400 + math.ceil(30 * input_mb)


def reading_time(input_mb: float) -> int:
    return 2 + math.ceil(input_mb / 10)
