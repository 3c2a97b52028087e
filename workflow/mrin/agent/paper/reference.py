"""The reference engine: the whole network in plain Keras, with Keras's own Adam."""

import numpy as np

from mrin.agent.paper.model import PaperAgent
from mrin.agent.paper.network import CONVOLUTIONS, LOSS, build_convolutions, build_network, build_optimizer, normal_rows
from mrin.attribution.keras_learner import KerasLearner
from mrin.data.examples import Examples
from mrin.settings import Training


class KerasEngine(KerasLearner):
    def __init__(self, examples: Examples, settings: Training, seed: int, *, xla: bool | str = "auto") -> None:
        self.settings = settings
        self.convolutions = build_convolutions(examples.width, settings.slope, seed)
        model = build_network(self.convolutions, settings.slope)
        if settings.dense_init == "normal":
            size = examples.targets.shape[1]
            rows = np.fromiter(normal_rows(size, seed), np.dtype((np.float32, size)), size)
            model.get_layer("dense").kernel.assign(rows.T)
            del rows
        model.compile(build_optimizer(settings), LOSS, jit_compile=xla)
        super().__init__(model, [model.get_layer(name) for name in CONVOLUTIONS])

    def state(self) -> list:
        """All that changes in training."""
        return [*self.model.trainable_variables, *self.model.optimizer.variables]

    def agent(self) -> PaperAgent:
        kernel, bias = self.model.get_layer("dense").get_weights()
        used = np.flatnonzero(kernel.any(axis=0) | (bias != 0))
        return PaperAgent(self.convolutions, used, kernel.T[used], bias[used], self.settings.slope)
